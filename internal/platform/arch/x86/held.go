package x86

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// Functions is the code of a module, by ELF virtual address.
type Functions struct {
	arch.Text
	// IsFrameless reports whether the stack pointer is at the return address as that instruction begins.
	IsFrameless func(address uint64) bool
}

// Held says where a function may keep the values that it needs after one of Valgrind's client requests. A request is
// no call, so those may be in any register and in the red zone. But so may stale pointers, which would hide leaks.
type Held struct {
	Registers RegisterSet
	// Vectors has a bit for each of the first 16 vector registers.
	Vectors uint16
	// Slots are the parts of the stack below Rest that count. From Rest upward, all of it does.
	Slots span.Set
	Rest  uint64
	// CallerMayHold is set if the function's caller may have left values in the registers too. A compiler does so if it
	// sees all the code that a call leads to.
	CallerMayHold bool
}

// A state is a RegisterSet, then a set of vector registers, and then a bit that every reached instruction has.
type state uint64

const (
	vectorShift       = 16
	allVectors  state = 0xffff << vectorShift
	reached     state = 1 << 32
)

// A function is a decoded one.
type function struct {
	module       Functions
	code         []byte
	instructions []instruction
}

func (f *function) bytesOf(i *instruction) []byte { return f.code[i.PC-f.instructions[0].PC:] }

// HoldsAll is the answer for a function of which nothing is known.
func HoldsAll(r *arch.Registers) Held {
	return Held{Registers: anyRegister, Vectors: 0xffff, Rest: r.General[RSP] - arch.RedZone}
}

// HeldAfter describes the function whose request or call ends at the ELF virtual address pc. r has its registers there.
func HeldAfter(module Functions, pc uint64, r *arch.Registers) Held {
	held, f := HoldsAll(r), decodeFunction(module, pc)
	request := slices.IndexFunc(f.instructions, func(i instruction) bool { return i.PC < pc && pc <= i.End() })
	if request < 0 {
		return held
	}
	if slices.ContainsFunc(f.instructions, isCall) {
		held.Rest = r.General[RSP]
	}
	needed, repeats := f.neededAfter(request)
	if !module.IsFrameless(f.instructions[0].PC) {
		return held
	}
	held.Registers, held.CallerMayHold = needed, !f.callsOut(pc-1, map[uint64]bool{})
	written := f.written()
	if written[request] != 0 {
		held.Registers &= RegisterSet(written[request])
		held.Vectors = uint16(written[request] >> vectorShift)
	}
	// Code that no jump leads to, such as a handler of exceptions, may have run at any time.
	for at, s := range written {
		repeats = repeats || s == 0 && f.instructions[at].Op != x86asm.NOP
	}
	if slots, top, isKnown := f.storedBefore(request, r); isKnown && !repeats {
		held.Slots, held.Rest = slots, top
	}
	return held
}

// LowestUsed returns the lowest address of the stack that a function may use, which has been interrupted at the ELF
// virtual address pc. What lies in the rest of the red zone is left over from earlier calls.
func LowestUsed(module Functions, pc uint64, r *arch.Registers) uint64 {
	f, lowest, redZone := decodeFunction(module, pc), r.General[RSP], r.General[RSP]-arch.RedZone
	if len(f.instructions) == 0 || !module.IsFrameless(f.instructions[0].PC) {
		return redZone
	}
	if slices.ContainsFunc(f.instructions, isCall) {
		return lowest
	}
	for at := range f.instructions {
		i := &f.instructions[at]
		use, hasUse := SlotUseOf(f.bytesOf(i))
		if hasUse && i.Op != x86asm.PUSH {
			lowest = min(lowest, max(r.General[use.Base]+uint64(use.Displacement), redZone))
		}
	}
	return lowest
}

// decodeFunction returns no instructions unless it can decode all of the function that has an address.
func decodeFunction(module Functions, address uint64) function {
	const maxBytes = 1 << 20
	f := function{module: module}
	start, end, ok := module.FunctionAt(address)
	if !ok || end-start > maxBytes {
		return f
	}
	f.code = module.Code(start, int(end-start))
	for pc, code := start, f.code; len(code) > 0; {
		i, ok := decodeEffects(code, pc)
		if !ok {
			return function{module: module}
		}
		f.instructions, pc, code = append(f.instructions, i), i.End(), code[i.Length:]
	}
	return f
}

func isCall(i instruction) bool { return i.Op == x86asm.CALL }

// target returns the index of the instruction to which a direct jump goes, or -1 if that is not in the function.
func (f *function) target(i *instruction) int {
	at, found := slices.BinarySearchFunc(f.instructions, i.Constant, func(other instruction, pc uint64) int {
		return int(int64(other.PC - pc))
	})
	if !found || i.flow != jump && i.flow != branch {
		return -1
	}
	return at
}

// leaves reports whether an instruction may jump to code that is not known, and whether that is a tail call.
func (f *function) leaves(i *instruction) (leaves, isTailCall bool) {
	leaves = (i.Op == x86asm.JMP || i.flow == branch) && f.target(i) < 0
	return leaves, leaves && (i.flow != unknownFlow || i.Memory.Relative) && f.module.IsFrameless(i.PC)
}

// spread follows every path from an instruction, and returns the union of the states that come to each. A path ends
// where step returns 0.
func (f *function) spread(first int, initial state, step func(at int, before state) state) []state {
	states := make([]state, len(f.instructions))
	var pending []int
	pass := func(to int, s state) {
		if to >= 0 && to < len(states) && s&^states[to] != 0 {
			states[to] |= s
			pending = append(pending, to)
		}
	}
	for pass(first, initial|reached); len(pending) > 0; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		i, after := &f.instructions[at], step(at, states[at])
		pass(f.target(i), after)
		if i.Op != x86asm.JMP && i.Op != x86asm.RET {
			pass(at+1, after)
		}
	}
	return states
}

// neededAfter returns the registers that may be read after an instruction, and whether that may run again.
func (f *function) neededAfter(request int) (needed RegisterSet, repeats bool) {
	states := f.spread(request+1, state(anyRegister), func(at int, unchanged state) state {
		i := &f.instructions[at]
		usage := UsageOf(f.bytesOf(i))
		switch leaves, isTailCall := f.leaves(i); {
		case isCall(*i) || isTailCall:
			usage.Reads |= RegisterSet(arch.ArgumentRegisters)
		case leaves:
			usage.Reads, repeats = anyRegister, true
		case isRequestRotation(i):
			return unchanged
		}
		needed |= usage.Reads & RegisterSet(unchanged)
		return unchanged &^ state(usage.Writes)
	})
	return needed, repeats || states[request] != 0
}

// isRequestRotation reports whether an instruction may be one of the four that together leave rdi as it was.
func isRequestRotation(i *instruction) bool {
	return i.Op == x86asm.ROL && i.isRegister(0, RDI) && i.Operands[1].Kind == Immediate
}

// written returns, for each instruction, the registers that the function or its caller may have given a value.
func (f *function) written() []state {
	clobbers := map[uint64]bool{}
	return f.spread(0, state(arch.ArgumentRegisters), func(at int, before state) state {
		switch i := &f.instructions[at]; {
		case isCall(*i) && (i.flow != call || f.callsOut(i.Constant, clobbers)):
			return reached
		case isRequestRotation(i):
			return before
		case i.Operands[0].Vector != 0:
			return before | state(i.writes) | 1<<(vectorShift+i.Operands[0].Vector-1)
		case i.Op == 0 && i.Operands[0].Kind == Other:
			return before | state(i.writes) | allVectors
		default:
			return before | state(i.writes)
		}
	})
}

// callsOut reports whether a function surely leads to code that its compiler did not see. Across a call of any other,
// the compiler may keep values in the registers that it knows to be left alone. known caches the answers.
func (f *function) callsOut(address uint64, known map[uint64]bool) bool {
	const maxFunctions = 256
	if answer, isKnown := known[address]; isKnown || len(known) > maxFunctions {
		return answer
	}
	known[address] = false
	_, _, hasBounds := f.module.FunctionAt(address)
	callee := decodeFunction(f.module, address)
	known[address] = !hasBounds || slices.ContainsFunc(callee.instructions, func(i instruction) bool {
		if i.flow == unknownFlow {
			return isCall(i) || i.Op == x86asm.JMP && i.Memory.Relative
		}
		return (i.flow == call || i.flow == jump && callee.target(&i) < 0) && f.callsOut(i.Constant, known)
	})
	return known[address]
}

// storedBefore returns the places of local variables that may have been written before a request runs for the first
// time, and the end of all such places. It knows them only in a plain frame, of which nothing but the request's own
// words has had its address taken.
func (f *function) storedBefore(request int, r *arch.Registers) (slots span.Set, top uint64, isKnown bool) {
	states := f.spread(0, 0, func(at int, before state) state {
		if at == request {
			return 0
		}
		return before
	})
	var stored []span.Range
	top, hasFramePointer, isSetUp := r.General[RSP], false, false
	for at := range f.instructions {
		i := &f.instructions[at]
		leaves, isTailCall := f.leaves(i)
		use, hasUse := SlotUseOf(f.bytesOf(i))
		reads := UsageOf(f.bytesOf(i)).Reads
		address := r.General[use.Base] + uint64(use.Displacement)
		switch {
		case states[at] == 0 || endsFrame(i):
		case leaves && !isTailCall, i.writes == anyRegister:
			return nil, 0, false
		case i.flow == branch || i.flow == jump:
			isSetUp = true
		case i.Op == x86asm.MOV && i.isRegister(0, RBP) && i.isRegister(1, RSP) && !isSetUp:
			hasFramePointer = true
		case i.Op == x86asm.SUB && i.isRegister(0, RSP) && i.Operands[1].Kind == Immediate && !isSetUp:
			top, isSetUp = top+i.Constant, true
		case i.Op == x86asm.PUSH && !isSetUp, isCall(*i):
		case i.writes.Has(RSP), !hasUse && (reads.Has(RSP) || reads.Has(RBP) && hasFramePointer):
			return nil, 0, false
		case !hasUse || use.Base == RBP && !hasFramePointer:
		case use.Size == 0 && (address != r.General[RAX] || i.use != unused):
			return nil, 0, false
		default:
			stored, isSetUp = append(stored, span.Range{Start: address, End: address + use.Size}), true
		}
	}
	frame := span.Range{Start: r.General[RSP] - arch.RedZone, End: top}
	return span.Of(stored...).Within(span.Of(frame)), top, top >= r.General[RSP]
}

// endsFrame reports whether an instruction is one of an epilogue.
func endsFrame(i *instruction) bool {
	return i.Op == x86asm.POP || i.Op == x86asm.LEAVE || i.Op == x86asm.RET ||
		i.Op == x86asm.ADD && i.isRegister(0, RSP) && int64(i.Constant) > 0
}
