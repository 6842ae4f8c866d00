package x86

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// widestOperand is the size of an AVX-512 register.
const widestOperand = 64

// StoreOf returns the memory that the instruction at the start of code is about to write, or an empty range.
func StoreOf(code []byte, r *arch.Registers, threadPointer uint64) span.Range {
	i, ok := decodeEffects(code, r.PC)
	switch m := &i.Memory; {
	case ok && i.Op == x86asm.PUSH:
		return span.Range{Start: r.General[RSP] - arch.WordSize, End: r.General[RSP]}
	case !ok || i.use != stores || m.Unknowable:
		return span.Range{}
	}
	address := i.Address(r, threadPointer)
	return span.Range{Start: address, End: address + i.operandSize()}
}

// Address returns where the memory operand lies, given the registers from before the instruction.
func (i *Instruction) Address(r *arch.Registers, threadPointer uint64) uint64 {
	m := &i.Memory
	address := uint64(m.Displacement)
	if m.Relative {
		address += i.End()
	}
	if m.Base != NoRegister {
		address += r.General[m.Base]
	}
	if m.Index != NoRegister {
		address += r.General[m.Index] * uint64(m.Scale)
	}
	if m.IsThreadLocal() {
		address += threadPointer
	}
	return address
}

func (i *instruction) operandSize() uint64 {
	switch {
	case i.isString():
		return arch.WordSize
	case i.Memory.Size == 0:
		return widestOperand
	}
	return uint64(i.Memory.Size)
}

// A SlotUse is what an instruction does with memory at a fixed distance from the stack pointer or the frame pointer.
type SlotUse struct {
	Base         Register
	Displacement int64
	// Size is 0 if the instruction only takes the address.
	Size uint64
	// Replaces is set if it stores without reading.
	Replaces bool
}

// SlotUseOf describes the instruction at the start of code. It reports false if that has no such operand.
func SlotUseOf(code []byte) (SlotUse, bool) {
	i, ok := decodeEffects(code, 0)
	isAddress := i.Op == x86asm.LEA
	if ok && i.Op == x86asm.MOV && i.Operands[0].Kind == InRegister && i.isRegister(1, RSP) {
		return SlotUse{Base: RSP}, !i.isRegister(0, RBP)
	}
	if ok && i.Op == x86asm.PUSH {
		return SlotUse{Base: RSP, Displacement: -arch.WordSize, Size: arch.WordSize, Replaces: true}, true
	}
	if m := &i.Memory; !ok || i.use == unused && !isAddress || m.Base != RSP && m.Base != RBP {
		return SlotUse{}, false
	}
	use := SlotUse{Base: i.Memory.Base, Displacement: i.Memory.Displacement}
	if !isAddress && i.Memory.Index == NoRegister {
		// A vector instruction has no Op here.
		use.Size, use.Replaces = i.operandSize(), i.use == stores && (i.Op == x86asm.MOV || i.Op == 0)
	}
	return use, true
}

// An OperandAccess is what an instruction does with its memory operand. A number that is not known is 0.
type OperandAccess struct {
	Address, Size uint64
	Stores        bool
}

// AccessOf describes the instruction at the start of code. The address needs the registers from before it, which may be
// nil. A string instruction has two operands, and so no address.
func AccessOf(code []byte, r *arch.Registers) OperandAccess {
	i, ok := decodeEffects(code, 0)
	if !ok {
		return OperandAccess{}
	}
	plain, _ := Decode(code, 0)
	access := OperandAccess{Size: uint64(plain.Memory.Size), Stores: i.use == stores}
	m := &i.Memory
	if r != nil && i.use != unused && !i.isString() && !m.Unknowable && !m.Relative && !m.IsThreadLocal() {
		access.Address = i.Address(r, 0)
	}
	return access
}
