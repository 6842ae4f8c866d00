package view

import "memtrack/internal/model"

// Marked returns the frame that stands for a leak: where its last pointer went if that is known, and else the marked
// frame of its allocation. It is blank for a leak without a stack.
func Marked(leak *model.Leak) model.Frame {
	if leak.LostAt.IsPlaced() {
		return leak.LostAt.Stack[leak.LostAt.Blamed(nil)]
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
