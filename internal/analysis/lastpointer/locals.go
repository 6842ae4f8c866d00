package lastpointer

import (
	"cmp"
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// variables waits for the end of holders that the debug information describes.
type variables struct{ *pursuit }

// locals returns a thread's variables that have the pointer. The outermost come first, and among those the pointers to
// the start.
func (v *variables) locals(thread *debugger.Thread) []frames.Local {
	if thread.IsExiting() {
		return nil
	}
	stack := v.unwind(thread)
	// Between two steps, only a store or a call changes the outer frames.
	flight, hasCalled := &v.stepper.flight, stack[0].SP+arch.CallPush == stack[0].CFA
	if flight.steps > 0 && flight.thread == thread && !flight.hasSpilled && !hasCalled {
		stack = stack[:1]
	}
	found := slices.DeleteFunc(v.frames.Locals(stack, v.subject.has), func(l frames.Local) bool {
		return isRuntime(stack[l.Frame].Module)
	})
	rank := func(l *frames.Local) (rank int) {
		if !v.subject.isStart(l.Value) {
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
func (v *variables) mayOwn(thread *debugger.Thread, l *frames.Local) bool {
	stack := v.unwind(thread)
	f := &stack[l.Frame]
	if l.InLibrary || v.ownership.hasLeft(thread, f, l.Inlined) || v.notes.isStartGone && !v.subject.isStart(l.Value) {
		return false
	}
	if l.Register < 0 && slices.Contains(v.ownership.leftovers, l.Address) {
		return false
	}
	binding := v.frames.Bind(stack, l)
	if binding != nil && binding.IsBorrowed() && v.notes.loss != nil {
		// Whatever the function calls only borrows the block too.
		v.ownership.leaving = &owner{activation: activation{thread, *f}, inlined: l.Inlined}
		return false
	}
	return binding == nil || l.Register >= 0 || !binding.IsUnset(f, l.Address)
}

// holdVariable waits for the end of the outermost variable that has the pointer. One in a scratch register becomes the
// owner too, but is soon gone, and so is left to [stepper.fly].
func (v *variables) holdVariable(thread *debugger.Thread) bool {
	locals := v.locals(thread)
	for i := range locals {
		l, f := &locals[i], &v.unwind(thread)[locals[i].Frame]
		if !v.mayOwn(thread, l) || !v.ownership.adopt(thread, l) {
			continue
		}
		// gcc describes a variable for as long as its register is left alone, which may be long after its scope.
		home := l.Home.Within(l.Scope)
		isLasting := l.Register < 0 && l.Address != 0 ||
			l.Register >= 0 && (l.Frame > 0 || arch.PreservedRegisters.Has(l.Register))
		if !isLasting || !home.Contains(f.Site()) {
			continue
		}
		var until []uint64
		v.stepper.flight.wakes++
		if v.stepper.flight.wakes <= maxWakes || l.Register < 0 {
			until = v.frames.Code(f).Leaving(home)
		}
		if l.Register < 0 {
			v.holdSlot(thread, l.Frame, l.Address, until)
		} else {
			v.holdRegister(thread, l.Frame, l.Register, until)
		}
		return true
	}
	// A template of C++'s library that has the pointer hands it on or drops it for its caller, so it is left to finish.
	for i := range locals {
		if l, stack := &locals[i], v.unwind(thread); l.InLibrary && l.Inlined == 0 && l.Frame+1 < len(stack) {
			v.stepper.returnFrom(thread, l.Frame)
			return true
		}
	}
	return false
}

// holdSlot waits until a word of a frame loses the pointer, or the frame ends or reaches one of some instructions.
func (v *variables) holdSlot(thread *debugger.Thread, frame int, address uint64, until []uint64) {
	v.runIn(thread, frame, append(until, v.frames.Code(&v.unwind(thread)[frame]).Ends()...)...)
	hasReached := v.wait.isOver
	v.wait.slot = address
	v.watch(address)
	v.wait.isOver = func(s *stop) bool {
		return v.wait.isHit(s) && !v.subject.has(v.word(address)) || hasReached(s)
	}
}

// holdRegister waits until a frame is about to change a register, or ends or reaches one of some instructions.
func (v *variables) holdRegister(thread *debugger.Thread, frame, register int, until []uint64) {
	f := &v.unwind(thread)[frame]
	until = slices.Concat(until, v.frames.Writers(f, register), v.frames.Code(f).Ends())
	if frame == 0 && slices.Contains(until, f.PC) {
		v.stepper.step(thread)
		return
	}
	v.runIn(thread, frame, until...)
}
