package lastpointer

import (
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// notes keeps a trail's answer so far.
type notes struct {
	inspector *frames.Inspector
	// loss is where the pointer was last seen to go. It is the answer unless another holder turns up.
	loss *model.Loss
	// isStartGone is set if loss is the end of a stored pointer to the block's start. A variable that is left pointing
	// into the block, such as a cursor, is then no reason to prefer a later place.
	isStartGone bool
	lastStore   store
}

// note makes a place the answer, for the time being.
func (n *notes) note(how model.How, holder string, stack []model.Frame) {
	n.loss, n.isStartGone = &model.Loss{How: how, Holder: holder, Stack: stack}, false
}

// noteAt is [notes.note] for a stack as it is now.
func (n *notes) noteAt(how model.How, holder string, stack frames.Stack) {
	functions := n.inspector.Symbolize(stack)
	// The program's own frame may follow that of a hook or a library, such as free's.
	if at := slices.IndexFunc(stack, func(f frames.Frame) bool { return !isRuntime(f.Module) }); at >= 0 {
		i := len(functions) - len(n.inspector.Symbolize(stack[at:]))
		if i >= 0 && i < len(functions) && functions[i].Line == 0 {
			n.inspector.Code(&stack[at]).GuessLine(&functions[i])
		}
	}
	// Once inlined, all that is left of a std::unique_ptr's release is the store that empties it.
	if how == model.Overwritten && slices.ContainsFunc(functions, isSmartRelease) {
		how, holder = model.Discarded, "release()"
	}
	n.note(how, holder, functions)
}

// noteJump is for a variable that a longjmp or a throw has ended. Its call is at a depth of inlining in a frame of the
// jump's stack.
func (n *notes) noteJump(holder string, origin frames.Stack, cfa uint64, inlined int) {
	n.noteAt(model.OutOfScope, holder, origin)
	frame := slices.IndexFunc(origin, func(f frames.Frame) bool { return f.CFA == cfa })
	outward := n.inspector.Symbolize(origin[frame:])
	depth := slices.IndexFunc(outward, func(f model.Frame) bool { return !f.Inlined })
	n.loss.Skipped = max(len(n.loss.Stack)-len(outward), 0) + max(depth-inlined, 0)
}

func isSmartRelease(f model.Frame) bool {
	return isInSystemHeader(&f) && funcname.Plain(f.Function) == "release"
}

// movedOn reports whether the innermost frame of a stack has gone on to another line of the program's since the place
// that was noted. inlined is the depth of the call that has.
func (n *notes) movedOn(stack frames.Stack) (inlined int, hasMoved bool) {
	if n.loss == nil {
		return 0, false
	}
	now, then := n.inspector.Symbolize(stack), n.loss.Stack
	depth := slices.IndexFunc(now, func(f model.Frame) bool { return !f.Inlined })
	for at := depth; at >= 0; at-- {
		same := len(then) - (len(now) - at)
		if same < 0 || then[same].Function != now[at].Function || isInSystemHeader(&now[at]) {
			break
		}
		if then[same].HasLine() && now[at].HasLine() && then[same].Line != now[at].Line {
			return depth - at, true
		}
	}
	return 0, false
}

func isInSystemHeader(f *model.Frame) bool { return strings.Contains(f.File, "/include/c++/") }
