package lastpointer

import (
	"cmp"
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// locals returns a thread's variables that have the pointer. The outermost come first, and among those the pointers to
// the start.
func (t *trail) locals(thread *debugger.Thread) []frames.Local {
	if thread.IsExiting() {
		return nil
	}
	stack := t.unwind(thread)
	// Between two steps, only a store changes the outer frames.
	if t.flight.steps > 0 && t.flight.thread == thread && !t.flight.hasSpilled {
		stack = stack[:1]
	}
	found := slices.DeleteFunc(t.frames.Locals(stack, t.subject.has), func(l frames.Local) bool {
		return isRuntime(stack[l.Frame].Module)
	})
	rank := func(l *frames.Local) (rank int) {
		if !t.subject.isStart(l.Value) {
			rank += 2
		}
		if l.Register >= 0 && !arch.PreservedRegisters.Has(l.Register) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(found, func(a, b frames.Local) int {
		return cmp.Or(b.Frame-a.Frame, a.Inlined-b.Inlined, rank(&a)-rank(&b))
	})
	return found
}

// mayOwn reports whether the end of a variable says anything about the program's mistake.
func (t *trail) mayOwn(thread *debugger.Thread, l *frames.Local) bool {
	stack := t.unwind(thread)
	f := &stack[l.Frame]
	if l.InLibrary || t.hasLeft(thread, f, l.Inlined) || t.isStartGone && !t.subject.isStart(l.Value) {
		return false
	}
	binding := t.frames.Bind(stack, l)
	if binding != nil && binding.IsBorrowed() && t.loss != nil {
		// Whatever the function calls only borrows the block too.
		t.leaving = &owner{activation: activation{thread, *f}, inlined: l.Inlined}
		return false
	}
	return binding == nil || l.Register >= 0 || !binding.IsUnset(f, l.Address)
}

// holdVariable waits for the end of the outermost variable that has the pointer. One in a scratch register becomes the
// owner too, but is soon gone, and so is left to [trail.fly].
func (t *trail) holdVariable(thread *debugger.Thread) bool {
	locals := t.locals(thread)
	for i := range locals {
		l, f := &locals[i], &t.unwind(thread)[locals[i].Frame]
		if !t.mayOwn(thread, l) || !t.adopt(thread, l) {
			continue
		}
		// gcc describes a variable for as long as its register is left alone, which may be long after its scope.
		home := l.Home.Within(l.Scope)
		isLasting := l.Register < 0 && l.Address != 0 || l.Register >= 0 && (l.Frame > 0 || arch.PreservedRegisters.Has(l.Register))
		if !isLasting || !home.Contains(f.Site()) {
			continue
		}
		var until []uint64
		t.flight.wakes++
		if t.flight.wakes <= maxWakes || l.Register < 0 {
			until = t.frames.Code(f).Leaving(home)
		}
		if l.Register < 0 {
			t.holdSlot(thread, l.Frame, l.Address, until)
		} else {
			t.holdRegister(thread, l.Frame, l.Register, until)
		}
		return true
	}
	// A template of C++'s library that has the pointer hands it on or drops it for its caller, so it is left to finish.
	for i := range locals {
		if l, stack := &locals[i], t.unwind(thread); l.InLibrary && l.Inlined == 0 && l.Frame+1 < len(stack) {
			t.returnFrom(thread, l.Frame)
			return true
		}
	}
	return false
}

// holdSlot waits until a word of a frame loses the pointer, or the frame ends or reaches one of some instructions.
func (t *trail) holdSlot(thread *debugger.Thread, frame int, address uint64, until []uint64) {
	t.runIn(thread, frame, append(until, t.frames.Code(&t.unwind(thread)[frame]).Ends()...)...)
	hasReached := t.wait.isOver
	t.wait.slot = address
	t.watch(address)
	t.wait.isOver = func(s *stop) bool {
		return t.wait.isHit(s) && !t.subject.has(t.word(address)) || hasReached(s)
	}
}

// holdRegister waits until a frame is about to change a register, or ends or reaches one of some instructions.
func (t *trail) holdRegister(thread *debugger.Thread, frame, register int, until []uint64) {
	f := &t.unwind(thread)[frame]
	until = slices.Concat(until, t.frames.Writers(f, register), t.frames.Code(f).Ends())
	if frame == 0 && slices.Contains(until, f.PC) {
		t.step(thread)
		return
	}
	t.runIn(thread, frame, until...)
}
