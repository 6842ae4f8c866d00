// Package x86 decodes x86-64 machine code, and finds the memory access that a timer sample stands for.
//
// [Decode] is the collector's only decoder. [Code] builds on it. A timer interrupts between instructions, mostly just
// after the slow one, so Code undoes the instructions before the sample and evaluates those after it, for as long as
// their values are certain. It never guesses an address.
package x86

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// A Register is the DWARF number of a general register.
type Register int8

// The general registers that have a special role.
const (
	RAX Register = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	NoRegister Register = -1
)

// encodedRegisters maps the number by which an instruction encodes a register to the register.
var encodedRegisters = [16]Register{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, 8, 9, 10, 11, 12, 13, 14, 15}

// A RegisterSet has one bit for each general register.
type RegisterSet uint16

// SetOf returns the set of those registers.
func SetOf(registers ...Register) (set RegisterSet) {
	for _, r := range registers {
		set |= 1 << r
	}
	return set
}

// Has reports whether r is in the set.
func (s RegisterSet) Has(r Register) bool { return r != NoRegister && s>>r&1 != 0 }

// An OperandKind says where an operand is.
type OperandKind uint8

// The kinds of operand.
const (
	Other      OperandKind = iota // Absent, or a register that is not a general one.
	InRegister                    // In Operand.Register.
	InMemory                      // At Instruction.Memory.
	Immediate                     // In Instruction.Constant.
)

// An Operand is a source or a destination of an instruction.
type Operand struct {
	Kind     OperandKind
	Register Register
	// Size is in bytes, or is highByte.
	Size uint8
	// Vector is 1 plus the number of one of the first 16 xmm registers, or 0. The Kind of those is Other.
	Vector uint8
}

const (
	// highByte is the Size of ah, ch, dh and bh, whose values are not followed.
	highByte       = 0xff
	maxInstruction = 15
)

// A Memory is the address Segment + Base + Index*Scale + Displacement.
type Memory struct {
	Displacement int64
	Base, Index  Register
	Scale, Size  uint8
	Segment      x86asm.Reg
	// Relative is set if the address is counted from the end of the instruction.
	Relative bool
	// Unknowable is set if the index is a vector, or the address has only 32 bits.
	Unknowable bool
}

// IsThreadLocal reports whether the address is counted from a base that each thread has for itself.
func (m *Memory) IsThreadLocal() bool { return m.Segment == x86asm.FS || m.Segment == x86asm.GS }

// An Instruction is a decoded one, in a fraction of the size of an [x86asm.Inst].
type Instruction struct {
	PC uint64
	// Constant is the immediate operand, or the absolute address of a jump's target.
	Constant uint64
	// Memory is the first memory operand. Only the string instructions have two.
	Memory Memory
	// Op is 0 for an instruction that x86asm does not know. Clobbers then has the registers that it may change.
	Op       x86asm.Op
	Clobbers RegisterSet
	// Operands are in Intel's order, the destination first.
	Operands [3]Operand
	Length   uint8
}

// End returns the address of the next instruction.
func (i *Instruction) End() uint64 { return i.PC + uint64(i.Length) }

// Decode reads the instruction at the start of code, whose address is pc.
func Decode(code []byte, pc uint64) (i Instruction, ok bool) {
	ok = i.Decode(code, pc)
	return i, ok
}

// Decode is the function [Decode] for a caller that has a place for the result, which spares copying it.
func (i *Instruction) Decode(code []byte, pc uint64) (ok bool) {
	if i.decodeCommon(code, pc) {
		return true
	}
	var raw x86asm.Inst
	*i, ok = decodeRaw(code, pc, &raw)
	return ok
}

// decodeRaw is [Decode] for a caller that also wants x86asm's view of the instruction.
func decodeRaw(code []byte, pc uint64, raw *x86asm.Inst) (i Instruction, ok bool) {
	var clobbers RegisterSet
	*raw, clobbers, ok = disassemble(code)
	if !ok {
		return i, false
	}
	i = Instruction{PC: pc, Op: raw.Op, Clobbers: clobbers, Length: uint8(raw.Len)}
	if clobbers != 0 {
		i.Op = 0
	}
	hasMemory := false
	for position, argument := range raw.Args {
		var o Operand
		switch a := argument.(type) {
		case x86asm.Reg:
			if r, size := generalRegister(a); size != 0 {
				o = Operand{Kind: InRegister, Register: r, Size: size}
			} else if a >= x86asm.X0 && a <= x86asm.X15 {
				o.Vector = 1 + uint8(a-x86asm.X0)
			}
		case x86asm.Mem:
			if !hasMemory {
				i.Memory, hasMemory = memoryOf(a, raw, code), true
			}
			o = Operand{Kind: InMemory, Size: i.Memory.Size}
		case x86asm.Imm:
			o.Kind, i.Constant = Immediate, uint64(a)
		case x86asm.Rel:
			o.Kind, i.Constant = Immediate, i.End()+uint64(a)
		}
		// The mask of an AVX-512 instruction can push its memory operand past the last position that is kept.
		if last := len(i.Operands) - 1; position <= last || o.Kind == InMemory {
			i.Operands[min(position, last)] = o
		}
	}
	return i, true
}

// disassemble works around what x86asm lacks or gets wrong in the code of compilers and of glibc. If clobbers is not
// empty, inst is only a stand-in, of which nothing is right but the length and the memory operand.
func disassemble(code []byte) (inst x86asm.Inst, clobbers RegisterSet, ok bool) {
	code = code[:min(len(code), maxInstruction)]
	switch {
	case bytes.HasPrefix(code, []byte{0xf3, 0x0f, 0x1e}) && len(code) > 3 && code[3]&^1 == 0xfa: // endbr64, endbr32
		return x86asm.Inst{Op: x86asm.NOP, Len: 4}, 0, true
	case len(code) > 2 && code[0] == 0xc5 && code[2] == 0x77: // vzeroupper, vzeroall
		return x86asm.Inst{Op: x86asm.NOP, Len: 3}, 0, true
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 {
		code, clobbers = standIn(code)
		inst, err = x86asm.Decode(code, 64)
	}
	return inst, clobbers, err == nil && inst.Op != 0
}

// anyRegister is what an instruction may change if nothing is known of its effects.
const anyRegister = ^RegisterSet(1 << RSP)

// standIn replaces an opcode that x86asm lacks by a known one whose operands are encoded alike, or returns nil.
func standIn(original []byte) (code []byte, clobbers RegisterSet) {
	const prefixes = "\x66\xf2\xf3\x40\x41\x44\x45\x48\x49\x4c\x4d"
	code = bytes.Clone(original)
	if len(code) > 4 && code[0] == 0xc4 && (code[1]&0x1f == 2 || code[1]&0x1f == 3) {
		// A VEX instruction on general registers, as those of BMI are, may write ModRM.reg, VEX.vvvv or both.
		clobbers = SetOf(encodedRegisters[code[4]>>3&7|^code[1]>>7<<3], encodedRegisters[^code[2]>>3&15])
		code[2], code[3] = code[2]&0x78|1, 0x00 // vpshufb
		if code[1]&0x1f == 3 {
			code[3] = 0x0f // vpalignr, since the instructions of this opcode map have an immediate operand.
		}
		return code, clobbers
	}
	at := bytes.IndexByte(code, 0x0f)
	if at < 0 || at+2 >= len(code) || len(bytes.Trim(code[:at], prefixes)) > 0 || code[at+2] < 0xc0 ||
		code[at+1] != 0x01 && code[at+1] != 0x1e && code[at+1] != 0xae {
		return nil, 0
	}
	code[at+1] = 0x40 // cmovo stands in for the instructions of shadow stacks and protection keys.
	return code, anyRegister
}

func memoryOf(m x86asm.Mem, inst *x86asm.Inst, code []byte) Memory {
	out := Memory{Scale: m.Scale, Size: uint8(inst.MemBytes), Displacement: int64(int32(m.Disp)), Segment: m.Segment}
	if isMovabs := inst.Opcode>>24&^3 == 0xa0 && inst.AddrSize == 64; isMovabs {
		out.Displacement = m.Disp
	}
	// x86asm leaves out the base of a VEX or EVEX operand that is relative to rip.
	isVEX := code[0] == 0xc4 || code[0] == 0xc5 || code[0] == 0x62
	out.Relative = m.Base == x86asm.RIP || isVEX && m.Base == 0 && m.Scale == 0
	var baseSize, indexSize uint8
	out.Base, baseSize = generalRegister(m.Base)
	out.Index, indexSize = generalRegister(m.Index)
	out.Unknowable = m.Base != 0 && !out.Relative && baseSize != 8 || m.Index != 0 && indexSize != 8
	return out
}

// generalRegister returns the general register that r is a part of, and the size of the part, which is 0 if there is
// no such register.
func generalRegister(r x86asm.Reg) (whole Register, size uint8) {
	switch {
	case r >= x86asm.RAX && r <= x86asm.R15:
		return encodedRegisters[r-x86asm.RAX], 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return encodedRegisters[r-x86asm.EAX], 4
	case r >= x86asm.AX && r <= x86asm.R15W:
		return encodedRegisters[r-x86asm.AX], 2
	case r >= x86asm.AL && r <= x86asm.BL:
		return encodedRegisters[r-x86asm.AL], 1
	case r >= x86asm.AH && r <= x86asm.BH:
		return encodedRegisters[r-x86asm.AH], highByte
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return encodedRegisters[r-x86asm.SPB+4], 1
	}
	return NoRegister, 0
}
