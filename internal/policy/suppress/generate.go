package suppress

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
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

// onErrorPath is in the name of an entry that is generated after an allocation was made to fail.
const onErrorPath = " on an error path"

// IsForErrorPath reports whether an entry's name says that only a failed allocation leads to what it suppresses.
func IsForErrorPath(entry model.SuppressionRef) bool {
	return strings.Contains(entry.Name, onErrorPath)
}

// Generate returns an entry in Valgrind's grammar that suppresses a leak or a defect. It ends in a newline.
func Generate(finding model.Finding) string {
	what, stack := "leak", finding.Common().Stack
	blamed, heading, firstLines := model.Blame{}.Frame(stack), []string{"Memcheck:Leak"}, allocatorLines
	switch f := finding.(type) {
	case *model.Leak:
		if f.Kind != model.Unfreed {
			heading = append(heading, kindsPrefix+" "+string(f.Kind))
		}
	case *model.Defect:
		what, stack, blamed = string(f.Kind), f.Site(), f.Blamed(nil)
		heading, firstLines = []string{headingOf(f)}, func(frame model.Frame) []string { return callLines(f, frame) }
	}
	if blamed >= 0 && stack[blamed].Function != "" && (blamed > 0 || what != "leak") {
		what += " in " + funcname.Plain(stack[blamed].Function)
	}
	if finding.Common().Injected != nil {
		what += onErrorPath
	}
	frames := stack[:min(len(stack), max(usualFrames, blamed+ownFrames), maxFrames)]
	if len(frames) == 0 {
		frames = []model.Frame{{}}
	}
	name := literal(strings.TrimSpace(what + " " + finding.Common().Fingerprint))
	body := slices.Concat([]string{name}, heading, firstLines(frames[0]), lists.Map(frames[1:], frameLine))
	return "{\n   " + strings.Join(body, "\n   ") + "\n}\n"
}

func headingOf(d *model.Defect) string {
	if d.Check() == model.CheckAccesses {
		return accessHeading + strconv.FormatUint(max(1, accessSize(d)), 10)
	}
	return headings[d.Check()]
}

// callLines stands for the first frame of a defect. Which of its functions libc uses depends on the processor.
func callLines(d *model.Defect, frame model.Frame) []string {
	if (d.Check() == model.CheckAccesses || d.Check().IsFatal()) && libc.IsLibrary(frame.Module) {
		return []string{"fun:*"}
	}
	return []string{frameLine(frame)}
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
