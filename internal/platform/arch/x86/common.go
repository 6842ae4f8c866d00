package x86

import (
	"encoding/binary"
	"sync"

	"golang.org/x/arch/x86/x86asm"
)

// This file is a short cut for the few dozen opcodes that make up most of a compiler's output. x86asm interprets a
// table a byte at a time, which would be most of the cost of reading a function. A test holds both to the same results.

// A place says where an instruction encodes one of its operands.
type place uint8

const (
	absent      place = iota
	inReg             // The field reg of ModRM.
	inRM              // The field r/m of ModRM: a register or memory.
	inOpcode          // The low three bits of the opcode.
	accumulator       // Implied.
	constant          // After all else. It has at most 4 bytes, unless it is moved to a register.
	distance          // The same, counted from the end of the instruction.
)

// A field is an operand's place and size. The size 0 is 4 bytes, or 8 with REX.W.
type field struct {
	place place
	size  uint8
}

// A form describes an opcode. If it has a group, the field reg of ModRM picks the operation from that.
type form struct {
	op     x86asm.Op
	group  *[8]x86asm.Op
	fields [2]field
}

// twoBytes is added to an opcode that follows the escape 0x0f.
const twoBytes = 0x100

var (
	arithmetic = [8]x86asm.Op{
		x86asm.ADD, x86asm.OR, x86asm.ADC, x86asm.SBB, x86asm.AND, x86asm.SUB, x86asm.XOR, x86asm.CMP,
	}
	shifts = [8]x86asm.Op{4: x86asm.SHL, 5: x86asm.SHR, 7: x86asm.SAR}
	moves  = [8]x86asm.Op{x86asm.MOV}
	tests  = [8]x86asm.Op{x86asm.TEST}

	conditionalJumps = [16]x86asm.Op{
		x86asm.JO, x86asm.JNO, x86asm.JB, x86asm.JAE, x86asm.JE, x86asm.JNE, x86asm.JBE, x86asm.JA,
		x86asm.JS, x86asm.JNS, x86asm.JP, x86asm.JNP, x86asm.JL, x86asm.JGE, x86asm.JLE, x86asm.JG,
	}
)

// forms has the form of each opcode.
var forms = sync.OnceValue(func() *[2 * twoBytes]form {
	var all [2 * twoBytes]form
	for opcode := range all {
		all[opcode] = formOf(opcode)
	}
	return &all
})

// formOf returns the zero form for an opcode that is left to x86asm.
func formOf(opcode int) form {
	reg, rm, reg8, rm8 := field{inReg, 0}, field{inRM, 0}, field{inReg, 1}, field{inRM, 1}
	number, number8 := field{constant, 0}, field{constant, 1}
	// The low bits of the classic opcodes choose the size and the direction.
	classic := [...][2]field{
		{rm8, reg8}, {rm, reg}, {reg8, rm8}, {reg, rm}, {{accumulator, 1}, number8}, {{accumulator, 0}, number},
	}
	of := func(op x86asm.Op, first, second field) form { return form{op: op, fields: [2]field{first, second}} }
	switch {
	case opcode < 0x40 && opcode&7 < len(classic):
		return form{op: arithmetic[opcode>>3], fields: classic[opcode&7]}
	case opcode&^3 == 0x88:
		return form{op: x86asm.MOV, fields: classic[opcode&3]}
	case opcode&^1 == 0x84:
		return form{op: x86asm.TEST, fields: classic[opcode&1]}
	case opcode&^1 == 0xa8:
		return form{op: x86asm.TEST, fields: classic[4+opcode&1]}
	case opcode&^7 == 0x50:
		return of(x86asm.PUSH, field{inOpcode, 8}, field{})
	case opcode&^7 == 0x58:
		return of(x86asm.POP, field{inOpcode, 8}, field{})
	case opcode&^7 == 0xb8:
		return of(x86asm.MOV, field{inOpcode, 0}, number)
	case opcode&^15 == 0x70:
		return of(conditionalJumps[opcode&15], field{distance, 1}, field{})
	case opcode&^15 == twoBytes+0x80:
		return of(conditionalJumps[opcode&15], field{distance, 4}, field{})
	}
	switch opcode {
	case 0x63:
		return of(x86asm.MOVSXD, reg, field{inRM, 4})
	case 0x80:
		return form{group: &arithmetic, fields: [2]field{rm8, number8}}
	case 0x81:
		return form{group: &arithmetic, fields: [2]field{rm, number}}
	case 0x83:
		return form{group: &arithmetic, fields: [2]field{rm, number8}}
	case 0x8d:
		return of(x86asm.LEA, reg, rm)
	case 0xc1:
		return form{group: &shifts, fields: [2]field{rm, number8}}
	case 0xc3:
		return form{op: x86asm.RET}
	case 0xc6:
		return form{group: &moves, fields: [2]field{rm8, number8}}
	case 0xc7:
		return form{group: &moves, fields: [2]field{rm, number}}
	case 0xe8:
		return of(x86asm.CALL, field{distance, 4}, field{})
	case 0xe9:
		return of(x86asm.JMP, field{distance, 4}, field{})
	case 0xeb:
		return of(x86asm.JMP, field{distance, 1}, field{})
	case 0xf6:
		return form{group: &tests, fields: [2]field{rm8, number8}}
	case 0xf7:
		return form{group: &tests, fields: [2]field{rm, number}}
	case twoBytes + 0xb6:
		return of(x86asm.MOVZX, reg, rm8)
	case twoBytes + 0xb7:
		return of(x86asm.MOVZX, reg, field{inRM, 2})
	}
	return form{}
}

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// A reader goes through the bytes of one instruction.
type reader struct {
	code       []byte
	at         uint8
	rex, modRM byte
}

func (r *reader) next() byte {
	r.at++
	return r.code[r.at-1]
}

func (r *reader) signed(size uint8) int64 {
	word := binary.LittleEndian.Uint64(r.code[r.at:])
	r.at += size
	return int64(word<<(64-8*size)) >> (64 - 8*size)
}

// extended returns the number of a register from the low three bits of a field, and from one bit of REX.
func (r *reader) extended(low, bit byte) byte {
	if r.rex&bit != 0 {
		return low&7 | 8
	}
	return low & 7
}

func (r *reader) register(low, bit byte, size uint8) Operand {
	number := r.extended(low, bit)
	if size == 1 && r.rex == 0 && number >= 4 {
		number, size = number-4, highByte
	}
	return Operand{Kind: InRegister, Register: encodedRegisters[number], Size: size}
}

// memory reads what follows a ModRM that names memory.
func (r *reader) memory(size uint8) Memory {
	const hasSIB, noIndex, noBase = 4, 4, 5
	m, mode, base := Memory{Base: NoRegister, Index: NoRegister, Size: size}, r.modRM>>6, r.modRM&7
	if base == hasSIB {
		sib := r.next()
		m.Scale, base = 1<<(sib>>6), sib&7
		if index := r.extended(sib>>3, rexX); index != noIndex {
			m.Index = encodedRegisters[index]
		}
	}
	if mode == 0 && base == noBase {
		m.Relative, mode = m.Scale == 0, 2
	} else {
		m.Base = encodedRegisters[r.extended(base, rexB)]
	}
	m.Displacement = r.signed([...]uint8{0, 1, 4}[mode])
	return m
}

// decodeCommon is [Decode] for a common instruction with no prefix but REX. It reports false for any other.
func (i *Instruction) decodeCommon(code []byte, pc uint64) bool {
	// The longest of them has its constant at byte 8, and a constant is read as a whole word.
	if len(code) < 16 {
		return false
	}
	r := reader{code: code}
	if code[0]&0xf0 == 0x40 {
		r.rex = r.next()
	}
	opcode := int(r.next())
	if opcode == 0x0f {
		opcode = twoBytes + int(r.next())
	}
	f := &forms()[opcode]
	op := f.op
	if first := f.fields[0].place; first == inReg || first == inRM {
		r.modRM = r.next()
	}
	if f.group != nil {
		op = f.group[r.modRM>>3&7]
	}
	if op == 0 || op == x86asm.LEA && r.modRM >= 0xc0 {
		return false
	}
	*i = Instruction{PC: pc, Op: op}
	for n, operand := range f.fields {
		i.Operands[n] = r.operand(i, operand, byte(opcode))
	}
	i.Length = r.at
	return true
}

// operand reads one operand of an instruction, and stores its memory or its constant there.
func (r *reader) operand(i *Instruction, f field, opcode byte) Operand {
	size := f.size
	if size == 0 {
		size = 4 + r.rex&rexW/2
	}
	switch f.place {
	case inReg:
		return r.register(r.modRM>>3, rexR, size)
	case inOpcode:
		return r.register(opcode, rexB, size)
	case accumulator:
		return r.register(0, 0, size)
	case inRM:
		if r.modRM >= 0xc0 {
			return r.register(r.modRM, rexB, size)
		}
		if i.Op == x86asm.LEA {
			size = 0
		}
		i.Memory = r.memory(size)
		return Operand{Kind: InMemory, Size: size}
	case constant:
		if opcode&^7 != 0xb8 {
			size = min(size, 4)
		}
		i.Constant = uint64(r.signed(size))
		// x86asm takes a byte as unsigned, unless the processor extends its sign.
		if size == 1 && opcode != 0x83 {
			i.Constant &= 0xff
		}
	case distance:
		i.Constant = uint64(r.signed(size))
		i.Constant += i.PC + uint64(r.at)
	case absent:
		return Operand{}
	}
	return Operand{Kind: Immediate}
}
