package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// temporaries waits for the use of registers and stack words that are no variables.
type temporaries struct{ *pursuit }

// holdTemporary waits for the next use of a thread's outermost copy that is no variable of the program's.
func (te *temporaries) holdTemporary(thread *debugger.Thread) bool {
	stack := te.unwind(thread)
	slots, locals := te.finder.stackCopies(thread), te.variables.locals(thread)
	for i := len(stack) - 1; i >= 0; i-- {
		register, address := te.liveRegister(stack, i), te.liveSlot(stack, i, slots, locals)
		switch {
		case register < 0 && address == 0:
			continue
		case te.ownership.hasLeft(thread, &stack[i], 0) && te.ownership.leaving.inlined == 0 && stack[i].CFA != 0:
			cfa := te.ownership.leaving.frame.CFA
			te.stepper.returnFrom(thread, max(i, slices.IndexFunc(stack, func(f frames.Frame) bool { return f.CFA >= cfa })))
		case register >= 0:
			te.holdLiveRegister(thread, i, register)
		default:
			te.holdLiveSlot(thread, i, address)
		}
		return true
	}
	// A register that is only left alone is often stale, so it comes last.
	for i := 1; i < len(stack); i++ {
		if register := te.keptRegister(stack, i); register >= 0 {
			te.holdLiveRegister(thread, i, register)
			return true
		}
	}
	return false
}

// liveSlot returns a word of the stack in which a frame has the pointer and may use it, or 0.
func (te *temporaries) liveSlot(stack frames.Stack, frame int, copies []uint64, locals []frames.Local) uint64 {
	if isRuntime(stack[frame].Module) {
		return 0
	}
	for _, address := range copies {
		if stack.Holding(address) == frame && te.isTemporary(stack, address) {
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
func (te *temporaries) isTemporary(stack frames.Stack, address uint64) bool {
	if address == te.ownership.deadSlot {
		return false
	}
	l, use := te.frames.Word(stack, address)
	if o := te.ownership.owner; use == frames.Dead || use == frames.SavedRegister || o != nil && o.slot == address {
		return false
	}
	return te.stepper.flight.isArgument(address, &stack[l.Frame]) ||
		te.frames.Code(&stack[stack.Holding(address)]).MayLoad(address)
}

// standsForVariable makes a lasting temporary the owner if it may well be a variable. That is so if its function has no
// debug information. It is also so for a register that a later statement uses: optimised code may describe no place
// for a variable.
func (te *temporaries) standsForVariable(thread *debugger.Thread, l *frames.Local) bool {
	stack, isPreserved := te.unwind(thread), arch.PreservedRegisters.Has(l.Register)
	code := te.frames.Code(&stack[l.Frame])
	stands := !code.HasVariables() && (l.Register < 0 || l.Frame > 0 || isPreserved)
	if code.HasVariables() && te.ownership.owner == nil && l.Frame == 0 && isPreserved && code.Uses(l.Register) {
		l.Inlined, stands = te.notes.movedOn(stack[l.Frame:])
	}
	return stands && !te.ownership.hasLeft(thread, &stack[l.Frame], l.Inlined) && te.ownership.adopt(thread, l)
}

// adoptKept looks whether the caller of the innermost frame keeps the pointer across that call.
func (te *temporaries) adoptKept(thread *debugger.Thread) {
	stack := te.unwind(thread)
	if len(stack) == 1 || te.ownership.owner != nil {
		return
	}
	register := max(te.liveRegister(stack, 1), te.keptRegister(stack, 1))
	if register >= 0 && register != arch.ResultRegister {
		te.standsForVariable(thread, &frames.Local{Frame: 1, Register: register})
	}
}

func (te *temporaries) holdLiveRegister(thread *debugger.Thread, frame, register int) {
	te.standsForVariable(thread, &frames.Local{Frame: frame, Register: register})
	te.stepper.flight.wakes++
	if frame == 0 || te.stepper.flight.wakes > maxWakes {
		te.variables.holdRegister(thread, frame, register, nil)
	} else {
		te.returnTo(thread, frame)
	}
}

func (te *temporaries) holdLiveSlot(thread *debugger.Thread, frame int, address uint64) {
	te.stepper.flight.wakes++
	l := frames.Local{Frame: frame, Register: -1, Address: address, Value: te.word(address)}
	isVariable := te.standsForVariable(thread, &l)
	if isVariable || te.stepper.flight.wakes > maxWakes {
		te.variables.holdSlot(thread, frame, address, nil)
		return
	}
	te.awaitAccess(address)
}

// liveRegister returns a register in which a frame has the pointer and may use it, or -1.
func (te *temporaries) liveRegister(stack frames.Stack, frame int) int {
	f := &stack[frame]
	return te.findRegister(f, func(register int) bool { return f.Registers[register].Known })
}

// keptRegister is like liveRegister, for one that the frame's callees need not preserve but have no instruction to
// change. gcc knows that of the functions of one file, and makes use of it in optimised code.
func (te *temporaries) keptRegister(stack frames.Stack, frame int) int {
	f := &stack[frame]
	if isUnoptimised(f) {
		return -1
	}
	return te.findRegister(f, func(register int) bool {
		return !slices.ContainsFunc(stack[:frame], func(callee frames.Frame) bool {
			return isRuntime(callee.Module) || te.frames.Code(&callee).Writes(register)
		})
	})
}

func (te *temporaries) findRegister(f *frames.Frame, hasValue func(register int) bool) int {
	for register, r := range f.Registers {
		if register != arch.SP && te.subject.has(r.Value) && !isRuntime(f.Module) && hasValue(register) &&
			te.frames.IsLive(f, register) {
			return register
		}
	}
	return -1
}
