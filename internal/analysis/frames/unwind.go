package frames

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/cfi"
)

// maxFrames bounds a stack, which a runaway recursion can make very deep.
const maxFrames = 1 << 14

// A Stack is a thread's calls, innermost first.
type Stack []Frame

// A Frame is one call of a function, with all that is inlined in it.
type Frame struct {
	// PC is the next instruction that the frame will run.
	PC uint64
	// IsInterrupted is set if the frame was stopped between two instructions, by the debugger or by a signal. The other
	// frames are in a call, which PC follows.
	IsInterrupted bool
	// The frame's memory lies from SP up to CFA, the caller's stack pointer. CFA is the same for as long as the call
	// lasts. It is 0 in the last frame of a stack.
	SP, CFA uint64
	// Module is nil for generated code.
	Module    *place.Module
	Registers [arch.GeneralRegisters]Register

	// justRan is set by [Stack.Stored].
	justRan bool
}

// A Register is one of a frame's general registers.
type Register struct {
	Value uint64
	// SavedAt is the address at which a callee or a signal has saved the value. It is 0 if the value is in the
	// processor.
	SavedAt uint64
	// Known is false for a register that the frame's callee need not preserve.
	Known bool
}

// Site returns an address in the instruction that the frame is running.
func (f *Frame) Site() uint64 {
	if f.IsInterrupted && !f.justRan {
		return f.PC
	}
	return arch.CallSite(f.PC)
}

// bottom returns the lowest address that the frame may be using.
func (f *Frame) bottom() uint64 {
	if f.IsInterrupted {
		return f.SP - arch.RedZone
	}
	return f.SP
}

// Stored returns the stack of the instruction that has just run. A watchpoint stops a thread after the store.
func (s Stack) Stored() Stack {
	s = slices.Clone(s)
	if len(s) > 0 {
		s[0].justRan = true
	}
	return s
}

// Holding returns the index of the frame whose memory holds an address, or -1. The red zone is the innermost frame's.
func (s Stack) Holding(address uint64) int {
	// A signal's frame is left out if it spans the gap between an alternate stack and the thread's own.
	const maxSignalFrame = 64 << 10
	for i := range s {
		f := &s[i]
		spansStacks := i+1 < len(s) && s[i+1].IsInterrupted && f.CFA-f.SP > maxSignalFrame
		inRedZoneAbove := i+1 < len(s) && s[i+1].IsInterrupted && address >= s[i+1].bottom()
		if address >= f.bottom() && address < f.CFA && !spansStacks && !inRedZoneAbove {
			return i
		}
	}
	return -1
}

// Unwind returns the stack of a thread, which may have stopped at any instruction. The stack ends early at code that
// has no unwind table.
func (in *Inspector) Unwind(registers *arch.Registers) Stack {
	u := unwinder{in: in}
	stack := Stack{u.innermost(registers)}
	for len(stack) < maxFrames {
		caller, ok := u.caller(&stack[len(stack)-1])
		if !ok {
			break
		}
		stack = append(stack, caller)
	}
	return stack
}

// Innermost returns the first frame of what Unwind would, at less cost.
func (in *Inspector) Innermost(registers *arch.Registers) Frame {
	u := unwinder{in: in}
	f := u.innermost(registers)
	u.caller(&f)
	return f
}

// An unwinder reads a stack a page at a time, since each read is a system call.
type unwinder struct {
	in     *Inspector
	page   []byte
	pageAt uint64
}

func (u *unwinder) innermost(r *arch.Registers) Frame {
	f := Frame{PC: r.PC, IsInterrupted: true, SP: r.General[arch.SP], Module: u.in.layout.Module(r.PC)}
	for i, value := range r.General {
		f.Registers[i] = Register{Value: value, Known: true}
	}
	return f
}

func (u *unwinder) read(address uint64) (word uint64, ok bool) {
	start := address &^ (arch.PageSize - 1)
	if address%arch.WordSize != 0 {
		return 0, false
	}
	if u.page == nil || u.pageAt != start {
		u.page, u.pageAt = make([]byte, arch.PageSize), start
		if u.in.memory.Read(u.page, start) != nil {
			u.page = nil
			return 0, false
		}
	}
	return binary.LittleEndian.Uint64(u.page[address-start:]), true
}

// caller returns the frame that called f, and sets f's CFA.
func (u *unwinder) caller(f *Frame) (Frame, bool) {
	var own [cfi.Columns]uint64
	for i, r := range f.Registers {
		own[i] = r.Value
	}
	at, callers := u.in.siteAt(f.Module, f.Site()), own
	if at.hasRow && at.row.IsOutermost() {
		return Frame{}, false
	}
	if !at.hasRow || !at.row.Unwind(&callers, u.read) {
		return u.callerOfStub(f)
	}
	pc, cfa, isSignal := callers[arch.ReturnAddress], callers[arch.SP], at.row.IsSignalFrame
	if pc == 0 || cfa <= f.SP && !isSignal {
		return Frame{}, false
	}
	f.CFA = cfa
	caller := f.returnedTo(pc, u.in.layout)
	caller.IsInterrupted = isSignal
	for i := range caller.Registers {
		// An epilogue's rows still name the slots that it has popped.
		if slot := at.row.SavedAt(i, &own, cfa); slot >= f.SP && i != arch.SP {
			caller.Registers[i] = Register{Value: callers[i], SavedAt: slot, Known: true}
		}
	}
	return caller, true
}

// callerOfStub unwinds a stub in the PLT, whose rule for the CFA is one that package cfi does not evaluate.
func (u *unwinder) callerOfStub(f *Frame) (Frame, bool) {
	if !f.IsInterrupted || f.Module == nil {
		return Frame{}, false
	}
	if _, _, isFunction := f.Module.Object.Function(f.PC - f.Module.Bias); isFunction {
		return Frame{}, false
	}
	// On its way to the loader, a stub pushes a small number.
	for _, slot := range []uint64{f.SP, f.SP + arch.WordSize} {
		pc, _ := u.read(slot)
		if mapping := u.in.layout.Mapping(pc); mapping != nil && mapping.Executable {
			f.CFA = slot + arch.CallPush
			return f.returnedTo(pc, u.in.layout), true
		}
	}
	return Frame{}, false
}

// returnedTo returns f's caller, as it would be if f had saved no register.
func (f *Frame) returnedTo(pc uint64, layout *place.Map) Frame {
	caller := Frame{PC: pc, SP: f.CFA, Module: layout.Module(pc), Registers: f.Registers}
	for i := range caller.Registers {
		caller.Registers[i].Known = caller.Registers[i].Known && arch.PreservedRegisters.Has(i)
	}
	caller.Registers[arch.SP] = Register{Value: f.CFA, Known: true}
	return caller
}
