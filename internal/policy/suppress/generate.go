package suppress

import (
	"cmp"
	"path/filepath"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

const (
	// usualFrames and maxFrames are Valgrind's default and largest --num-callers.
	usualFrames = 12
	maxFrames   = 499
	// ownFrames is how many frames an entry includes from the one to blame on, even if that one is beyond usualFrames.
	ownFrames = 3
	// maxName keeps a line short enough for a person, and for every version of Valgrind.
	maxName = 400
)

// Generate returns an entry in Valgrind's grammar that suppresses leak. It ends in a newline.
func Generate(leak model.Leak) string {
	blamed := model.Blame{}.Frame(leak.Stack)
	frames := leak.Stack[:min(len(leak.Stack), max(usualFrames, blamed+ownFrames), maxFrames)]
	body := []string{entryName(leak, blamed), "Memcheck:Leak"}
	if leak.Kind != model.Unfreed {
		body = append(body, kindsPrefix+" "+string(leak.Kind))
	}
	if len(frames) == 0 {
		frames = []model.Frame{{}}
	}
	body = append(body, allocatorLines(frames[0])...)
	body = append(body, lists.Map(frames[1:], frameLine)...)
	return "{\n   " + strings.Join(body, "\n   ") + "\n}\n"
}

func entryName(leak model.Leak, blamed int) string {
	name := "leak"
	if blamed > 0 && leak.Stack[blamed].Function != "" {
		name += " in " + funcname.Plain(leak.Stack[blamed].Function)
	}
	return literal(strings.TrimSpace(name + " " + leak.Fingerprint))
}

// allocatorLines covers the different frames that Valgrind shows for one allocation function.
func allocatorLines(frame model.Frame) []string {
	switch frame.Function {
	case "realloc", "reallocarray":
		return []string{"fun:*alloc*"}
	case "posix_memalign":
		return []string{"...", "fun:posix_memalign"}
	case "aligned_alloc", "valloc", "pvalloc":
		return []string{"fun:*align*"}
	}
	return []string{"fun:" + literal(symbolOf(&frame))}
}

func frameLine(frame model.Frame) string {
	symbol := cmp.Or(frame.LinkageName, frame.Function)
	switch plain := funcname.Plain(frame.Function); {
	case symbol == "" && strings.Contains(frame.Module, "/") && !strings.HasSuffix(frame.Module, "/"):
		return "obj:*/" + literal(filepath.Base(frame.Module))
	case symbol == "":
		return "obj:*"
	case frame.Inlined && plain != frame.Function && plain != "":
		// Valgrind gives an inlined frame its plain name, and the same function out of line its mangled one.
		return "fun:*" + literal(plain) + "*"
	case funcname.WithoutClone(symbol) != symbol:
		return "fun:" + literal(funcname.WithoutClone(symbol)) + "*"
	}
	return "fun:" + literal(symbol)
}

// literal returns a printable pattern that matches text. The grammar has no quoting, so a wildcard replaces each
// character that cannot be written.
func literal(text string) string {
	runes := []rune(strings.ReplaceAll(lines.Printable(text), "*", "?"))
	if len(runes) > maxName {
		runes = append(runes[:maxName], '*')
	}
	if last := len(runes) - 1; last >= 0 && runes[last] == ' ' {
		runes[last] = '?'
	}
	return string(runes)
}
