package symbol

import (
	"cmp"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol/dwarfinfo"
)

// maxNameBits caps a demangled name at 16 KiB: a short mangled name can expand exponentially.
const maxNameBits = 14

// inlinedNames names a function from its DWARF alone.
func inlinedNames(location dwarfinfo.Location) (function, linkageName string) {
	if isMangled(location.LinkageName) {
		return displayName(location.LinkageName), location.LinkageName
	}
	// Valgrind knows a function with no linkage name by its plain one.
	return cmp.Or(location.Signature, displayName(location.Name)), location.Name
}

// outermostNames names the function that holds the code, which may also have a symbol. It prefers the DWARF's name,
// because inlined copies get that name too, and because functions that the linker merged share their symbols.
func outermostNames(location dwarfinfo.Location, symbol string) (function, linkageName string) {
	function, linkageName = inlinedNames(location)
	fromSymbol := displayName(symbol)
	switch {
	case symbol == "":
		return function, linkageName
	case function == fromSymbol, location.Signature != "":
		return function, symbol
	case isMangled(location.LinkageName):
		return function, linkageName
	case function == "", isMangled(symbol), strings.HasPrefix(function, "_"):
		// A name that starts with an underscore is a library's internal one, such as __strdup for strdup.
		return fromSymbol, symbol
	}
	return function, linkageName
}

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// displayName returns a symbol's name as the source has it: demangled, and without the suffix of a compiler's clone.
func displayName(symbol string) string {
	name := trimCloneSuffixes(libc.WithoutInternalPrefix(symbol))
	if !isMangled(name) {
		return name
	}
	return demangle.Filter(name, demangle.NoClones, demangle.MaxLength(maxNameBits))
}

// trimCloneSuffixes removes only known suffixes, because a dot is also part of every Go function's name.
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
	case "constprop", "isra", "part", "cold", "clone", "lto_priv", "localalias",
		"llvm", "__uniq", "__part", "specialized", "argprom":
		return true
	}
	return word != "" && strings.Trim(word, "0123456789") == ""
}
