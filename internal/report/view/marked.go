package view

import (
	"slices"

	"memtrack/internal/model"
)

// Marked returns the frame that stands for a leak: where its last pointer went if that is known, and else the marked
// frame of its allocation. It is blank for a leak without a stack.
func Marked(leak *model.Leak) model.Frame {
	if leak.LostAt.IsPlaced() {
		return leak.LostAt.Stack[PlaceIn(leak.LostAt.Stack)]
	}
	return MarkedAllocation(leak)
}

// MarkedAllocation returns the frame to blame in a leak's allocation stack.
func MarkedAllocation(leak *model.Leak) model.Frame {
	if len(leak.Stack) == 0 {
		return model.Frame{}
	}
	return leak.Stack[model.Blame{}.Frame(leak.Stack)]
}

// PlaceIn returns the index of the frame at which something happened, such as the loss of a pointer or a change to a
// reference count. That is the user's innermost one, if possible with a source line.
func PlaceIn(stack []model.Frame) int {
	if at := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own && f.HasLine() }); at >= 0 {
		return at
	}
	return max(0, slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own }))
}
