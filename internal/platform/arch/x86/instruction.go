// Package x86 finds the memory access that a timer sample stands for, from the sample's registers and the machine code.
//
// A timer interrupts between instructions, mostly just after the slow one. So the package undoes the instructions
// before the sample and evaluates those after it, as far as their values are certain. It never makes an address up.
package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

type register int8

const (
	rax register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	none register = -1

	// highByte is the size of ah to bh, whose values are not followed.
	highByte = 0xff
)

type registerSet uint16

func setOf(registers ...register) (set registerSet) {
	for _, r := range registers {
		set |= 1 << r
	}
	return set
}

func (s registerSet) has(r register) bool { return s>>r&1 != 0 }

type memory struct {
	displacement int64
	base, index  register
	scale, size  uint8
	// relative is set for rip, and unknowable for a vector index or a 32-bit address.
	relative, threadLocal, unknowable bool
}

type operandKind uint8

const (
	other operandKind = iota
	inRegister
	inMemory
	immediate
)

type operand struct {
	kind     operandKind
	register register
	size     uint8
}

type flow uint8

const (
	onward flow = iota
	branch
	jump
	call
	leave
	// unknownFlow is a jump or a call through a pointer, or an instruction whose effects are not known.
	unknownFlow
)

// A use says what an instruction does with its memory operand.
type use uint8

const (
	unused use = iota
	loads
	stores
)

// An instruction has ELF virtual addresses.
type instruction struct {
	pc uint64
	// constant is the immediate operand, or where a jump goes.
	constant uint64
	memory   memory
	operands [3]operand
	op       x86asm.Op
	// previous is the one instruction that can run just before this one, or nil.
	previous *instruction
	// writes are the general registers that may change.
	writes    registerSet
	length    uint8
	condition uint8
	flow      flow
	use       use
	// local is set if the memory operand is a fixed place in the function's own frame, or a pointer that is being reloaded.
	local bool
	// framed is set if the function keeps its frame in rbp.
	framed              bool
	keepsFlags, repeats bool
}

func (i *instruction) next() uint64 { return i.pc + uint64(i.length) }

func (i *instruction) touchesData() bool { return i.use != unused && !i.local }

func decode(code []byte, pc uint64) (instruction, bool) {
	inst, standIn, ok := disassemble(code)
	if !ok {
		return instruction{}, false
	}
	i := instruction{pc: pc, op: inst.Op, length: uint8(inst.Len)}
	isVector := false
	for position, argument := range inst.Args {
		var o operand
		switch a := argument.(type) {
		case x86asm.Reg:
			if o.register, o.size = generalRegister(a); o.size != 0 {
				o.kind = inRegister
			}
			isVector = isVector || a >= x86asm.F0 && a <= x86asm.K7
		case x86asm.Mem:
			if i.use == unused {
				i.memory, i.use = memoryOf(a, &inst, code), loads
			}
			o.kind, o.size = inMemory, i.memory.size
		case x86asm.Imm:
			o.kind, i.constant = immediate, uint64(a)
		case x86asm.Rel:
			o.kind, i.constant = immediate, i.next()+uint64(int64(a))
		}
		if position < len(i.operands) {
			i.operands[position] = o
		}
	}
	switch name := inst.Op.String(); {
	case standIn:
		i.describeStandIn(code)
	case isVector || name[0] == 'F':
		i.describeVector(name)
	default:
		i.describe(&inst, name)
	}
	return i, true
}

// writesOperand notes that an operand is a destination.
func (i *instruction) writesOperand(position int) {
	switch o := i.operands[position]; o.kind {
	case inRegister:
		i.writes |= setOf(o.register)
	case inMemory:
		i.use = stores
	}
}

// describeStandIn lets an instruction of BMI write either of the registers that it can.
func (i *instruction) describeStandIn(code []byte) {
	if i.op = 0; code[0] != 0xc4 {
		i.flow = unknownFlow
		return
	}
	i.writes = setOf(register(code[4]>>3&7|^code[1]>>7<<3), register(^code[2]>>3&15))
}

func (i *instruction) describeVector(name string) {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	i.op, i.keepsFlags = 0, !has("COMI", "TEST", "STR")
	if has("PCMPISTRI", "PCMPESTRI") {
		i.writes = setOf(rcx)
	}
	if name[0] != 'F' || i.operands[0].kind == inRegister || has("FST", "FIST", "FNST", "SAVE") {
		i.writesOperand(0)
	}
}

func (i *instruction) describe(inst *x86asm.Inst, name string) {
	switch i.op {
	case x86asm.NOP, x86asm.PAUSE, x86asm.LFENCE, x86asm.SFENCE, x86asm.MFENCE,
		x86asm.PREFETCHNTA, x86asm.PREFETCHT0, x86asm.PREFETCHT1, x86asm.PREFETCHT2, x86asm.PREFETCHW:
		i.use, i.keepsFlags = unused, true
	case x86asm.LEA:
		i.use, i.keepsFlags = unused, true
		i.writesOperand(0)
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.NOT, x86asm.BSWAP, x86asm.MOVBE, x86asm.MOVNTI:
		i.keepsFlags = true
		i.writesOperand(0)
	case x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.ADC, x86asm.SBB,
		x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.ROL, x86asm.ROR, x86asm.RCL, x86asm.RCR, x86asm.SHLD, x86asm.SHRD, x86asm.BTS,
		x86asm.BTR, x86asm.BTC, x86asm.BSF, x86asm.BSR, x86asm.TZCNT, x86asm.LZCNT, x86asm.POPCNT, x86asm.CRC32:
		i.writesOperand(0)
	case x86asm.CMP, x86asm.TEST, x86asm.BT:
	case x86asm.XCHG, x86asm.XADD:
		i.writesOperand(0)
		i.writesOperand(1)
	case x86asm.CMPXCHG, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		i.writes = setOf(rax, rdx)
		i.writesOperand(0)
	case x86asm.IMUL, x86asm.MUL, x86asm.DIV, x86asm.IDIV:
		if i.operands[1].kind == other {
			i.writes = setOf(rax, rdx)
		} else {
			i.writesOperand(0)
		}
	case x86asm.CBW, x86asm.CWDE, x86asm.CDQE:
		i.writes, i.keepsFlags = setOf(rax), true
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		i.writes, i.keepsFlags = setOf(rdx), true
	case x86asm.PUSH:
		i.writes, i.keepsFlags = setOf(rsp), true
	case x86asm.POP:
		i.writes, i.keepsFlags = setOf(rsp), true
		i.writesOperand(0)
	case x86asm.LEAVE:
		i.writes, i.keepsFlags = setOf(rsp, rbp), true
	default:
		i.describeFamily(inst, name)
	}
}

func (i *instruction) describeFamily(inst *x86asm.Inst, name string) {
	opcode, direct := inst.Opcode>>24, i.operands[0].kind == immediate
	if opcode == 0x0f {
		opcode = inst.Opcode >> 16
	}
	i.condition, i.keepsFlags = uint8(opcode&15), true
	switch {
	case i.op == x86asm.JMP && direct:
		i.flow = jump
	case i.op == x86asm.CALL && direct:
		i.flow, i.writes = call, setOf(rsp)
	case i.op == x86asm.RET && !direct:
		i.flow, i.writes = leave, setOf(rsp)
	case name[0] == 'J' && direct && !strings.HasSuffix(name, "CXZ"):
		i.flow = branch
	case strings.HasPrefix(name, "CMOV"), strings.HasPrefix(name, "SET"):
		i.writesOperand(0)
	case inst.Opcode>>24 >= 0xa4 && inst.Opcode>>24 <= 0xaf: // movs, cmps, stos, lods and scas
		i.writes, i.keepsFlags, i.memory.size = setOf(rcx, rsi, rdi), false, 1
		i.writesOperand(0)
		i.repeats = slices.ContainsFunc(inst.Prefix[:], func(p x86asm.Prefix) bool { return p&0xfe == x86asm.PrefixREPN })
	default:
		// The linker's tables are no data of the program's, and what a rare instruction does with its operand is not known.
		if i.flow = unknownFlow; i.memory.relative || i.op != x86asm.JMP && i.op != x86asm.CALL {
			i.use = unused
		}
	}
}

// isString reports whether the instruction works through memory by rsi or rdi.
func (i *instruction) isString() bool { return i.writes&setOf(rcx, rsi, rdi) == setOf(rcx, rsi, rdi) }
