package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// A flow says which instruction runs next.
type flow uint8

const (
	fallsThrough flow = iota
	branch
	jump
	call
	ret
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

// An instruction is an [Instruction] with its effects. Its addresses are ELF virtual ones.
type instruction struct {
	Instruction
	// previous is the only instruction that can run just before this one, or nil.
	previous *instruction
	// writes are the general registers that may change.
	writes RegisterSet
	// condition is the low four bits of the opcode of a conditional jump, move or set.
	condition uint8
	flow      flow
	use       use
	// local is set if the memory operand is a fixed place in the function's frame, or a global pointer that unoptimised
	// code reloads for each use.
	local bool
	// hasFramePointer is set if the instruction's function keeps its frame in rbp.
	hasFramePointer     bool
	keepsFlags, repeats bool
}

func (i *instruction) touchesData() bool { return i.use != unused && !i.local }

// decodeEffects decodes an instruction, and works out what it changes.
func decodeEffects(code []byte, pc uint64) (instruction, bool) {
	var raw x86asm.Inst
	decoded, ok := decodeRaw(code, pc, &raw)
	if !ok {
		return instruction{}, false
	}
	i := instruction{Instruction: decoded, writes: decoded.Clobbers}
	isVector := false
	for _, argument := range raw.Args {
		switch a := argument.(type) {
		case x86asm.Reg:
			isVector = isVector || a >= x86asm.F0 && a <= x86asm.K7
		case x86asm.Mem:
			i.use = loads
		}
	}
	switch name := raw.Op.String(); {
	case i.Clobbers == anyRegister:
		i.flow = unknownFlow
	case i.Clobbers != 0:
	case isVector || name[0] == 'F':
		i.describeVector(name)
	default:
		i.describe(&raw, name)
	}
	return i, true
}

// writesOperand notes that an operand is a destination.
func (i *instruction) writesOperand(position int) {
	switch o := i.Operands[position]; o.Kind {
	case InRegister:
		i.writes |= SetOf(o.Register)
	case InMemory:
		i.use = stores
	}
}

// describeVector handles the x87, SSE and AVX instructions, of which there are too many to list, by their names.
func (i *instruction) describeVector(name string) {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	i.Op, i.keepsFlags = 0, !has("COMI", "TEST", "STR")
	if has("PCMPISTRI", "PCMPESTRI") {
		i.writes = SetOf(RCX)
	}
	if name[0] != 'F' || i.Operands[0].Kind == InRegister || has("FST", "FIST", "FNST", "SAVE") {
		i.writesOperand(0)
	}
}

func (i *instruction) describe(inst *x86asm.Inst, name string) {
	switch i.Op {
	case x86asm.NOP, x86asm.PAUSE, x86asm.LFENCE, x86asm.SFENCE, x86asm.MFENCE,
		x86asm.PREFETCHNTA, x86asm.PREFETCHT0, x86asm.PREFETCHT1, x86asm.PREFETCHT2, x86asm.PREFETCHW:
		i.use, i.keepsFlags = unused, true
	case x86asm.LEA:
		i.use, i.keepsFlags = unused, true
		i.writesOperand(0)
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.NOT, x86asm.BSWAP, x86asm.MOVBE, x86asm.MOVNTI:
		i.keepsFlags = true
		i.writesOperand(0)
	case x86asm.ADD, x86asm.SUB, x86asm.ADC, x86asm.SBB, x86asm.INC, x86asm.DEC, x86asm.NEG,
		x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.BTS, x86asm.BTR, x86asm.BTC,
		x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.ROL, x86asm.ROR, x86asm.RCL, x86asm.RCR, x86asm.SHLD, x86asm.SHRD,
		x86asm.BSF, x86asm.BSR, x86asm.TZCNT, x86asm.LZCNT, x86asm.POPCNT, x86asm.CRC32:
		i.writesOperand(0)
	case x86asm.CMP, x86asm.TEST, x86asm.BT:
	case x86asm.XCHG, x86asm.XADD:
		i.writesOperand(0)
		i.writesOperand(1)
	case x86asm.CMPXCHG, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		i.writes = SetOf(RAX, RDX)
		i.writesOperand(0)
	case x86asm.IMUL, x86asm.MUL, x86asm.DIV, x86asm.IDIV:
		if i.Operands[1].Kind == Other {
			i.writes = SetOf(RAX, RDX)
		} else {
			i.writesOperand(0)
		}
	case x86asm.CBW, x86asm.CWDE, x86asm.CDQE:
		i.writes, i.keepsFlags = SetOf(RAX), true
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		i.writes, i.keepsFlags = SetOf(RDX), true
	case x86asm.PUSH:
		i.writes, i.keepsFlags = SetOf(RSP), true
	case x86asm.POP:
		i.writes, i.keepsFlags = SetOf(RSP), true
		i.writesOperand(0)
	case x86asm.LEAVE:
		i.writes, i.keepsFlags = SetOf(RSP, RBP), true
	default:
		i.describeFamily(inst, name)
	}
}

// describeFamily handles jumps, and the instructions that come in one variant for each condition or size.
func (i *instruction) describeFamily(inst *x86asm.Inst, name string) {
	opcode, direct := inst.Opcode>>24, i.Operands[0].Kind == Immediate
	if opcode == 0x0f {
		opcode = inst.Opcode >> 16
	}
	i.condition, i.keepsFlags = uint8(opcode&15), true
	switch {
	case i.Op == x86asm.JMP && direct:
		i.flow = jump
	case i.Op == x86asm.CALL && direct:
		i.flow, i.writes = call, SetOf(RSP)
	case i.Op == x86asm.RET && !direct:
		i.flow, i.writes = ret, SetOf(RSP)
	case name[0] == 'J' && direct && !strings.HasSuffix(name, "CXZ"):
		i.flow = branch
	case strings.HasPrefix(name, "CMOV"), strings.HasPrefix(name, "SET"):
		i.writesOperand(0)
	case inst.Opcode>>24 >= 0xa4 && inst.Opcode>>24 <= 0xaf: // movs, cmps, stos, lods and scas
		i.writes, i.keepsFlags, i.Memory.Size = SetOf(RCX, RSI, RDI), false, 1
		i.writesOperand(0)
		i.repeats = slices.ContainsFunc(inst.Prefix[:], func(p x86asm.Prefix) bool { return p&0xfe == x86asm.PrefixREPN })
	default:
		i.flow = unknownFlow
		// Only a jump or call through the program's own pointer counts as an access. One through the GOT does not, and
		// what any other instruction here does with its operand is not known.
		if i.Memory.Relative || i.Op != x86asm.JMP && i.Op != x86asm.CALL {
			i.use = unused
		}
	}
}

// isString reports whether the instruction is movs, cmps, stos, lods or scas, which step through memory by rsi or rdi.
func (i *instruction) isString() bool { return i.writes&SetOf(RCX, RSI, RDI) == SetOf(RCX, RSI, RDI) }
