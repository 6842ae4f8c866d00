package policy

import (
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// Maker returns the one frame that says best what a stack's blocks are: the user's innermost, or failing that the
// executable's, or failing that any. It passes over wrappers such as xmalloc, which would give all blocks one name.
func (p *Policy) Maker(stack []model.Frame, exe string) model.Frame {
	owns := func(frame *model.Frame) bool { return p.OwnsModule(frame.Module) && !isSystemCode(frame) }
	for _, counts := range []func(*model.Frame) bool{
		owns,
		func(frame *model.Frame) bool { return frame.Module == exe && !isSystemCode(frame) },
		func(frame *model.Frame) bool { return !isMemtrack(frame.Module) },
	} {
		if at := slices.IndexFunc(stack, func(frame model.Frame) bool { return counts(&frame) && !wrapsAllocator(frame.Function) }); at >= 0 {
			frame := stack[at]
			frame.Own = owns(&frame)
			return frame
		}
	}
	return stack[len(stack)-1]
}

func wrapsAllocator(function string) bool {
	name := strings.ToLower(funcname.Plain(function))
	return strings.HasSuffix(name, "alloc") || slices.ContainsFunc([]string{"malloc", "calloc", "realloc", "zalloc", "strdup", "strndup", "memdup", "operator new"},
		func(word string) bool { return strings.Contains(name, word) })
}
