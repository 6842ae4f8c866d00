package symbol

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxNameBits caps a demangled name at 16 KiB: a short mangled name can expand exponentially.
const maxNameBits = 14

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// displayName returns the name that the source gave to a symbol, whichever copy of it the compiler made.
func displayName(symbol string) string {
	// glibc calls its own functions through aliases with this prefix.
	name := trimCloneSuffixes(strings.TrimPrefix(symbol, "__GI_"))
	if !isMangled(name) {
		return name
	}
	return demangle.Filter(name, demangle.NoClones, demangle.NoABITags, demangle.MaxLength(maxNameBits))
}

// trimCloneSuffixes knows the suffixes by name, because a dot is also part of every Go function's name.
func trimCloneSuffixes(name string) string {
	for {
		dot := strings.LastIndexByte(name, '.')
		if dot <= 0 || !isCloneSuffix(name[dot+1:]) {
			return name
		}
		name = name[:dot]
	}
}

func isCloneSuffix(word string) bool {
	switch word {
	case "constprop", "isra", "part", "cold", "clone", "lto_priv", "localalias", "llvm", "__uniq", "__part", "specialized", "argprom":
		return true
	}
	return word != "" && strings.Trim(word, "0123456789") == ""
}
