package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// An owner is the outermost variable that has had the pointer, and has neither been assigned nor ended since. Optimised
// code drops a value after its last use, but the source loses it only at the return.
type owner struct {
	activation
	traps
	inlined int
	// name, scope and binding are empty in a function that has no debug information.
	name      string
	scope     span.Set
	binding   *frames.Binding
	departure *frames.Departure
	// slot is the word of the stack in which the variable was last seen, or 0.
	slot    uint64
	isStart bool
	// suspended are the breakpoints that [trail.sitOut] has taken away.
	suspended []uint64
}

func (o *owner) concerns(s *stop) bool {
	return o.isReached(s) || s.thread == o.thread && (s.jumped || s.stepped) || o.slot != 0 && len(s.hits) > 0
}

// outlasts reports whether the owner's call contains, or is, the one at a depth of inlining in a frame.
func (o *owner) outlasts(f *frames.Frame, inlined int) bool {
	return o.frame.CFA > f.CFA || o.frame.CFA == f.CFA && o.inlined <= inlined
}

func (t *trail) dropOwner() {
	if t.owner != nil {
		t.owner.clear()
	}
	t.owner = nil
}

// adopt makes a variable the owner, unless there is one further out. It reports false if its call is ending right now.
func (t *trail) adopt(thread *debugger.Thread, l *frames.Local) bool {
	stack := t.unwind(thread)
	f := &stack[l.Frame]
	if o := t.owner; o != nil && o.thread == thread && o.outlasts(f, l.Inlined) {
		isSameCall := o.frame.CFA == f.CFA && o.inlined == l.Inlined
		// Of two variables of one call, the first is the better name, unless it is known to have been the shorter-lived.
		if isSameCall && l.Name != "" && (l.Name == o.name || !o.scope.Contains(f.Site()) || o.slot != 0) {
			t.bind(o, stack, l)
		}
		return true
	}
	departure := t.frames.Departure(stack, l.Frame, l.Inlined)
	if departure == nil {
		return true
	}
	t.dropOwner()
	t.owner = &owner{
		activation: activation{thread, *f}, traps: traps{session: t.session}, inlined: l.Inlined, departure: departure,
	}
	t.owner.breakAt(departure.Breakpoints()...)
	t.bind(t.owner, stack, l)
	return !t.checkDeparture(thread.Registers())
}

func (t *trail) bind(o *owner, stack frames.Stack, l *frames.Local) {
	o.name, o.scope, o.slot, o.isStart = l.Name, l.Scope, 0, t.subject.isStart(l.Value)
	if l.Register < 0 {
		o.slot = l.Address
	}
	o.binding = t.frames.Bind(stack, l)
	if o.binding != nil {
		o.breakAt(o.binding.Moves...)
	}
}

// checkOwner reports whether the owner has ended at a stop, and notes how.
func (t *trail) checkOwner(s *stop) bool {
	o := t.owner
	isHit := o.slot != 0 && t.wait.isHit(s) && t.wait.slot == o.slot
	if !isHit && s.thread != o.thread {
		return false
	}
	// Destructors may run after a throw has ended the call, and before it is caught.
	if s.jumped || isHit || t.jumps.isUnderWay(o.thread) {
		if t.session.StopAll() != nil {
			return false
		}
		i := t.index(&o.activation)
		if i < 0 || s.jumped && o.scope != nil && t.isLandingOutOfScope(i) {
			t.endByJump()
			return true
		}
		if isHit && t.checkSlot(s, i) {
			return true
		}
	}
	if s.thread != o.thread || s.thread.IsExiting() || !o.isReached(s) && !s.stepped {
		return false
	}
	return t.checkAssignment(s) || t.checkDeparture(s.registers)
}

// isLandingOutOfScope reports whether a jump has landed in the owner's own frame, but outside the variable's block.
func (t *trail) isLandingOutOfScope(frame int) bool {
	stack := t.unwind(t.owner.thread)
	return frame == programFrame(stack) && !t.owner.scope.Contains(stack[frame].Site()) &&
		t.wasInScope(t.jumps.origin(&t.owner.activation))
}

func (t *trail) wasInScope(stack frames.Stack) bool {
	return slices.ContainsFunc(stack, func(f frames.Frame) bool {
		return f.CFA == t.owner.frame.CFA && t.owner.scope.Contains(f.Site())
	})
}

func (t *trail) endByJump() {
	if origin := t.jumps.origin(&t.owner.activation); origin != nil {
		t.noteAt(model.OutOfScope, t.owner.name, origin)
	} else {
		t.loss = unexplained("the function that had its last pointer ended without a return that memtrack could see")
	}
	t.dropOwner()
}

// checkSlot is for a store to the owner's word of the stack, which by now may belong to another variable.
func (t *trail) checkSlot(s *stop, frame int) bool {
	o := t.owner
	if t.pointsAtSubject(t.word(o.slot)) {
		return false
	}
	stack := t.unwind(o.thread)
	if s.thread == o.thread {
		stack = stack.Stored()
	}
	o.slot = 0
	if o.binding != nil {
		if value, known := o.binding.Value(&stack[frame]); !known || t.pointsAtSubject(value) {
			return false
		}
	}
	t.endByStore(t.stackAt(s))
	return true
}

// checkAssignment sees optimised code give the owner another value, in whatever place.
func (t *trail) checkAssignment(s *stop) bool {
	o := t.owner
	if o.binding == nil || len(o.binding.Moves) == 0 {
		return false
	}
	f := t.frames.Innermost(s.registers)
	if f.CFA != o.frame.CFA {
		return false
	}
	if value, known := o.binding.Value(&f); !known || t.pointsAtSubject(value) {
		return false
	}
	stack := t.unwind(s.thread)
	if !t.frames.Code(&f).IsJumpedTo() {
		stack = stack.Stored()
	}
	t.endByStore(stack)
	return true
}

// pointsAtSubject also accepts the end of the block, where a loop leaves its cursor.
func (t *trail) pointsAtSubject(value uint64) bool {
	return t.subject.has(value) || t.subject.has(value-1)
}

func (t *trail) endByStore(stack frames.Stack) {
	t.noteAt(model.Overwritten, t.owner.name, stack)
	t.isStartGone = t.owner.isStart
	t.flight.isMidCall = true
	t.dropOwner()
}

func (t *trail) checkDeparture(registers *arch.Registers) bool {
	o := t.owner
	if !o.departure.Visit(registers) {
		return false
	}
	// An inlined call has no instruction that returns, at which its result could be seen.
	if stack := o.departure.Stack(); o.inlined > 0 && len(stack) > 1 && o.departure.Returns(o.name) {
		t.note(model.Discarded, resultName(&stack[0]), stack[1:])
	} else {
		t.note(model.OutOfScope, o.name, stack)
	}
	t.dropOwner()
	t.leaving = o
	return true
}

// hasLeft reports whether a variable belongs to the call that has just ended, or to one that took its place by a tail
// call. In the source, the former outlasts the latter.
func (t *trail) hasLeft(thread *debugger.Thread, f *frames.Frame, inlined int) bool {
	return t.leaving != nil && t.leaving.thread == thread && t.leaving.outlasts(f, inlined)
}

// forgetLeaving is for a thread that has run an instruction, which may have taken it out of the call that was ending.
func (t *trail) forgetLeaving(thread *debugger.Thread) {
	o := t.leaving
	if o != nil && o.thread == thread && (o.inlined > 0 || thread.Registers().General[arch.SP] >= o.frame.CFA) {
		t.leaving = nil
	}
}
