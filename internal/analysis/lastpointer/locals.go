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
		t.leaving = &owner{activation: activation{thread, *f}, inlined: l.Inlined, leftAt: thread.Registers().PC}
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
			until = t.frames.Leaving(f, home)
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
	t.runIn(thread, frame, append(until, t.frames.Ends(&t.unwind(thread)[frame])...)...)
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
	until = slices.Concat(until, t.frames.Writers(f, register), t.frames.Ends(f))
	if frame == 0 && slices.Contains(until, f.PC) {
		t.step(thread)
		return
	}
	t.runIn(thread, frame, until...)
}

// holdTemporary waits for the next use of a thread's outermost copy that is no variable of the program's.
func (t *trail) holdTemporary(thread *debugger.Thread) bool {
	stack := t.unwind(thread)
	slots, locals := t.stackCopies(thread), t.locals(thread)
	for i := len(stack) - 1; i >= 0; i-- {
		f := &stack[i]
		if isRuntime(f.Module) {
			continue
		}
		if register := t.liveRegister(f); register >= 0 {
			t.holdLiveRegister(thread, i, register)
			return true
		}
		for _, address := range slots {
			if stack.Holding(address) == i && t.isTemporary(stack, address) {
				t.holdLiveSlot(thread, i, address)
				return true
			}
		}
		// An argument on the stack lies in the caller's frame, but only the callee reads it.
		if at := slices.IndexFunc(locals, func(l frames.Local) bool { return l.Frame == i && l.Address >= f.CFA }); at >= 0 {
			t.holdLiveSlot(thread, i, locals[at].Address)
			return true
		}
	}
	return false
}

// isTemporary tells a word of the stack that its function may still use from one that is left over.
func (t *trail) isTemporary(stack frames.Stack, address uint64) bool {
	l, use := t.frames.Word(stack, address)
	if use == frames.Dead || use == frames.SavedRegister || t.owner != nil && t.owner.slot == address {
		return false
	}
	return t.flight.isArgument(address, &stack[l.Frame]) || t.frames.MayLoad(&stack[stack.Holding(address)], address)
}

// standsForVariable makes a temporary the owner if its function has no debug information to tell it from a variable.
func (t *trail) standsForVariable(thread *debugger.Thread, l *frames.Local) bool {
	f := &t.unwind(thread)[l.Frame]
	isLasting := l.Register < 0 || arch.PreservedRegisters.Has(l.Register)
	return isLasting && !t.frames.HasVariables(f) && !t.hasLeft(thread, f, 0) && t.adopt(thread, l)
}

func (t *trail) holdLiveRegister(thread *debugger.Thread, frame, register int) {
	t.standsForVariable(thread, &frames.Local{Frame: frame, Register: register})
	t.flight.wakes++
	if frame == 0 || t.flight.wakes > maxWakes {
		t.holdRegister(thread, frame, register, nil)
	} else {
		t.returnTo(thread, frame)
	}
}

func (t *trail) holdLiveSlot(thread *debugger.Thread, frame int, address uint64) {
	t.flight.wakes++
	if t.standsForVariable(thread, &frames.Local{Frame: frame, Register: -1, Address: address, Value: t.word(address)}) ||
		t.flight.wakes > maxWakes {
		t.holdSlot(thread, frame, address, nil)
		return
	}
	t.awaitAccess(address)
}

// awaitAccess waits until a word is read or written.
func (t *trail) awaitAccess(address uint64) {
	t.wait.watchpoint, t.err = t.session.WatchAccess(address&^(arch.WordSize-1), arch.WordSize)
	t.run(func(*stop) bool {
		t.flight.isMidCall = true
		return true
	})
}

// rest is for a pointer that is nowhere to be found. It may yet be in a form that no search knows, or in a pipe. Any use
// of the block would show that.
func (t *trail) rest() {
	t.leaving = nil
	if o := t.owner; o != nil && o.slot != 0 && t.subject.has(t.word(o.slot)) && t.index(&o.activation) >= 0 {
		t.holdSlot(o.thread, t.index(&o.activation), o.slot, nil)
		return
	}
	const maxReturns = 3
	t.wait.watchpoint, t.err = t.session.WatchAccess(t.subject.block.Address, 1)
	t.run(func(s *stop) bool {
		// The C library's string functions read past the end of a neighbour.
		if isRuntime(t.layout.Module(s.registers.PC)) && !slices.ContainsFunc(s.registers.General[:], t.subject.has) {
			t.wait.clear()
			return false
		}
		t.loss = unexplained(errHidden.Error())
		t.flight.isMidCall = true
		t.budget.returns++
		if t.budget.returns > maxReturns {
			t.err = errHidden
		}
		return true
	})
}
