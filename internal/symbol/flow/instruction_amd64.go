package flow

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch/x86"
)

type (
	register          = x86.Register
	nativeInstruction = x86.Instruction
)

// The calling convention.
const resultRegister = x86.RAX

var (
	argumentRegisters = [...]register{x86.RDI, x86.RSI, x86.RDX, x86.RCX, x86.R8, x86.R9}
	// scratchRegisters are those that a callee need not preserve.
	scratchRegisters = [...]register{x86.RAX, x86.RDI, x86.RSI, x86.RDX, x86.RCX, x86.R8, x86.R9, x86.R10, x86.R11}
)

// decode reads the instruction at the start of code.
func decode(code []byte, address uint64) (in instruction, ok bool) {
	ok = in.decode(code, address)
	return in, ok
}

// decode is the function decode, in place.
func (in *instruction) decode(code []byte, address uint64) bool {
	native := &in.native
	ok := native.Decode(code, address)
	in.address, in.end, in.control, in.target, in.search = address, native.End(), controlOf(native.Op), target{}, 0
	switch m := &native.Memory; {
	case native.Operands[0].Kind == x86.Immediate:
		in.target = target{address: native.Constant, direct: true}
	case isFollowed(native, 0) && m.Base == x86.NoRegister && m.Index == x86.NoRegister && !m.IsThreadLocal():
		in.target = target{address: displacement(native), viaSlot: true}
	}
	return ok
}

func controlOf(op x86asm.Op) control {
	switch op {
	case x86asm.NOP:
		return pads
	case x86asm.JA, x86asm.JAE, x86asm.JB, x86asm.JBE, x86asm.JE, x86asm.JG, x86asm.JGE, x86asm.JL, x86asm.JLE,
		x86asm.JNE, x86asm.JNO, x86asm.JNP, x86asm.JNS, x86asm.JO, x86asm.JP, x86asm.JS, x86asm.JECXZ, x86asm.JRCXZ,
		x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE:
		return branches
	case x86asm.JMP:
		return jumps
	case x86asm.CALL:
		return calls
	case x86asm.RET:
		return returns
	case x86asm.UD2, x86asm.HLT:
		return traps
	}
	return fallsThrough
}

// isFollowed reports whether an operand is in memory, at an address that the analysis can express.
func isFollowed(in *x86.Instruction, position int) bool {
	return in.Operands[position].Kind == x86.InMemory && !in.Memory.Unknowable && in.Memory.Segment != x86asm.GS
}

// displacement returns the constant part of the memory operand's address, made absolute if it is relative to rip.
func displacement(in *x86.Instruction) uint64 {
	if in.Memory.Relative {
		return in.End() + uint64(in.Memory.Displacement)
	}
	return uint64(in.Memory.Displacement)
}

// slotOfStub recognises a stub in the PLT, and returns the slot of the GOT that it jumps through.
func (p *Program) slotOfStub(address uint64) (slot uint64, ok bool) {
	const endbr64, maxStub = "\xf3\x0f\x1e\xfa", 4 + maxInstructionSize
	code := p.module.Code(address, maxStub)
	if len(code) > len(endbr64) && string(code[:len(endbr64)]) == endbr64 {
		code, address = code[len(endbr64):], address+uint64(len(endbr64))
	}
	in, ok := decode(code, address)
	return in.target.address, ok && in.control == jumps && in.target.viaSlot && in.native.Memory.Relative
}

// implicitWrites returns the registers that an instruction changes other than its first operand.
func implicitWrites(in *x86.Instruction) x86.RegisterSet {
	switch in.Op {
	case x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.RDPMC, x86asm.XGETBV,
		x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		return x86.SetOf(x86.RAX, x86.RDX)
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		return x86.SetOf(x86.RDX)
	case x86asm.CBW, x86asm.CWDE, x86asm.LAHF, x86asm.XLATB, x86asm.CMPXCHG, x86asm.XBEGIN:
		return x86.SetOf(x86.RAX)
	case x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE, x86asm.PCMPESTRI, x86asm.PCMPISTRI:
		return x86.SetOf(x86.RCX)
	case x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ, x86asm.SCASB, x86asm.SCASW, x86asm.SCASD, x86asm.SCASQ:
		return x86.SetOf(x86.RDI, x86.RCX)
	case x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ, x86asm.CMPSB, x86asm.CMPSW, x86asm.CMPSD, x86asm.CMPSQ,
		x86asm.LODSB, x86asm.LODSW, x86asm.LODSD, x86asm.LODSQ:
		return x86.SetOf(x86.RSI, x86.RDI, x86.RCX)
	case x86asm.CPUID, x86asm.RDTSCP:
		return x86.SetOf(x86.RAX, x86.RBX, x86.RCX, x86.RDX)
	case x86asm.SYSCALL, x86asm.INT:
		return x86.SetOf(x86.RAX, x86.RCX, x86.R11)
	case x86asm.PUSHF, x86asm.PUSHFQ, x86asm.POPF, x86asm.POPFQ, x86asm.ENTER:
		return x86.SetOf(x86.RSP)
	}
	return in.Clobbers
}
