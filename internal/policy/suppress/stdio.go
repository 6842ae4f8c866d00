package suppress

import (
	"slices"
	"strings"

	"memtrack/internal/model"
)

// outputFunctions only read the memory that they are given, so a bad read anywhere inside one has the same cause.
var outputFunctions = strings.Fields("printf fprintf vprintf vfprintf puts fputs fwrite")

// matchesOutput matches a bad read inside a function such as printf by that function and its callers. stdio goes over
// a string several times, and Valgrind and memtrack do not notice the same passes.
func (e *defectEntry) matchesOutput(d *model.Defect) bool {
	steps := e.rule.steps
	if d.Access != "read" || !slices.Contains(stringFunctions, steps[0].bare) {
		return false
	}
	call := slices.IndexFunc(d.Stack, func(frame model.Frame) bool { return !isLibcCall(&frame) }) - 1
	if call < 0 || !slices.Contains(outputFunctions, withoutVariant(symbolOf(&d.Stack[call]))) {
		return false
	}
	views := viewsOf(d.Stack[call:])
	// The entry must name a caller too, or it would cover every call of the function.
	for at := 1; at < len(steps)-1 && steps[at].field == function; at++ {
		if outer := (&valgrindRule{steps: steps[at:]}); outer.matchesFrames(views) {
			return true
		}
		if !steps[at].isInsideStdio() {
			break
		}
	}
	return false
}

func (s step) isInsideStdio() bool {
	return strings.HasPrefix(s.bare, "__") || strings.HasPrefix(s.bare, "_IO_") ||
		s.bare == "outstring_func" || s.bare == "buffered_vfprintf"
}
