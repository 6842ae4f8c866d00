package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// holdTemporary waits for the next use of a thread's outermost copy that is no variable of the program's.
func (t *trail) holdTemporary(thread *debugger.Thread) bool {
	stack := t.unwind(thread)
	slots, locals := t.stackCopies(thread), t.locals(thread)
	for i := len(stack) - 1; i >= 0; i-- {
		register, address := t.liveRegister(stack, i), t.liveSlot(stack, i, slots, locals)
		switch {
		case register < 0 && address == 0:
			continue
		case t.hasLeft(thread, &stack[i], 0) && t.leaving.inlined == 0 && stack[i].CFA != 0:
			t.returnFrom(thread, slices.IndexFunc(stack, func(f frames.Frame) bool { return f.CFA >= t.leaving.frame.CFA }))
		case register >= 0:
			t.holdLiveRegister(thread, i, register)
		default:
			t.holdLiveSlot(thread, i, address)
		}
		return true
	}
	return false
}

// liveSlot returns a word of the stack in which a frame has the pointer and may use it, or 0.
func (t *trail) liveSlot(stack frames.Stack, frame int, copies []uint64, locals []frames.Local) uint64 {
	if isRuntime(stack[frame].Module) {
		return 0
	}
	for _, address := range copies {
		if stack.Holding(address) == frame && t.isTemporary(stack, address) {
			return address
		}
	}
	// An argument on the stack lies in the caller's frame, but only the callee reads it.
	for _, l := range locals {
		if l.Frame == frame && l.Register < 0 && l.Address >= stack[frame].CFA {
			return l.Address
		}
	}
	return 0
}

// isTemporary tells a word of the stack that its function may still use from one that is left over.
func (t *trail) isTemporary(stack frames.Stack, address uint64) bool {
	l, use := t.frames.Word(stack, address)
	if use == frames.Dead || use == frames.SavedRegister || t.owner != nil && t.owner.slot == address {
		return false
	}
	return t.flight.isArgument(address, &stack[l.Frame]) || t.frames.Code(&stack[stack.Holding(address)]).MayLoad(address)
}

// standsForVariable makes a lasting temporary the owner if it may well be a variable. That is so if its function has no
// debug information, or has kept a result beyond the line of the call: optimised code may describe no place for it.
func (t *trail) standsForVariable(thread *debugger.Thread, l *frames.Local) bool {
	f, receiver := &t.unwind(thread)[l.Frame], &t.flight.receiver
	code := t.frames.Code(f)
	isLasting := l.Register < 0 || l.Frame > 0 || arch.PreservedRegisters.Has(l.Register)
	isKept := t.owner == nil && l.Register >= 0 && l.Frame > 0 && f.CFA == receiver.CFA && code.IsAlsoOf(receiver) &&
		code.Line() > t.frames.Code(receiver).Line()
	return isLasting && (isKept || !code.HasVariables()) && !t.hasLeft(thread, f, 0) && t.adopt(thread, l)
}

// adoptKept looks whether the caller of the innermost frame keeps the pointer across that call.
func (t *trail) adoptKept(thread *debugger.Thread) {
	stack := t.unwind(thread)
	if len(stack) == 1 || t.owner != nil {
		return
	}
	if register := t.liveRegister(stack, 1); register >= 0 && register != arch.ResultRegister {
		t.standsForVariable(thread, &frames.Local{Frame: 1, Register: register})
	}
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
