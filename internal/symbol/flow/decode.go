package flow

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// A register is a general one, by its DWARF number.
type register uint8

const (
	rax register = iota
	rdx
	rcx
	rbx
	rsi
	rdi
	rbp
	rsp
	r8
	r9
	r10
	r11
	registerCount register = 16
	noRegister             = registerCount
)

var (
	argumentRegisters = [...]register{rdi, rsi, rdx, rcx, r8, r9}
	scratchRegisters  = [...]register{rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11}
	// encodedRegisters is in the order of the processor's numbers.
	encodedRegisters = [...]register{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, 8, 9, 10, 11, 12, 13, 14, 15}
)

// endbr64 marks the target of an indirect branch. x86asm does not know it.
const endbr64 = "\xf3\x0f\x1e\xfa"

type operandKind uint8

const (
	other operandKind = iota // None, or a register that is not a general one.
	inRegister
	immediate
	memory
)

// An operand has its relative addresses made absolute.
type operand struct {
	kind operandKind
	// base is also the register of an operand that is one.
	base, index register
	scale, size uint8
	// threadLocal is set for memory that is counted from the thread pointer.
	threadLocal bool
	number      uint64
}

func (o operand) isStatic() bool {
	return o.kind == memory && o.base == noRegister && o.index == noRegister && !o.threadLocal
}

// An instruction is a fraction of the size of an [x86asm.Inst].
type instruction struct {
	address, end uint64
	op           x86asm.Op
	operands     [3]operand
}

// decode appends the instructions of code, up to the first that it cannot read.
func decode(instructions []instruction, code []byte, address uint64) []instruction {
	for len(code) > 0 {
		raw := x86asm.Inst{Op: x86asm.NOP, Len: len(endbr64)}
		if !bytes.HasPrefix(code, []byte(endbr64)) {
			var err error
			if raw, err = x86asm.Decode(code, 64); err != nil || raw.Op == 0 || raw.Len == 0 {
				break
			}
		}
		in := instruction{address: address, end: address + uint64(raw.Len), op: raw.Op}
		for i := range in.operands {
			in.operands[i] = convert(raw.Args[i], in.end, raw.MemBytes)
		}
		// The mask of an AVX-512 instruction can push its memory operand further back.
		for _, argument := range raw.Args[len(in.operands):] {
			if late := convert(argument, in.end, raw.MemBytes); late.kind == memory {
				in.operands[len(in.operands)-1] = late
			}
		}
		instructions, code, address = append(instructions, in), code[raw.Len:], in.end
	}
	return instructions
}

func convert(argument x86asm.Arg, next uint64, memoryBytes int) operand {
	switch a := argument.(type) {
	case x86asm.Reg:
		if r, size := general(a); r != noRegister {
			return operand{kind: inRegister, base: r, size: size}
		}
	case x86asm.Imm:
		return operand{kind: immediate, number: uint64(a)}
	case x86asm.Rel:
		return operand{kind: immediate, number: next + uint64(a)}
	case x86asm.Mem:
		o := operand{kind: memory, scale: a.Scale, size: uint8(memoryBytes), number: uint64(a.Disp), threadLocal: a.Segment == x86asm.FS}
		o.base, _ = general(a.Base)
		if o.index, _ = general(a.Index); o.index == noRegister && a.Index != 0 || a.Segment == x86asm.GS {
			return operand{}
		}
		if a.Base == x86asm.RIP {
			o.number = next + uint64(int32(a.Disp))
		}
		return o
	}
	return operand{}
}

// general returns the register that r is a part of, and the size of that part.
func general(r x86asm.Reg) (whole register, size uint8) {
	switch {
	case x86asm.RAX <= r && r <= x86asm.R15:
		return encodedRegisters[r-x86asm.RAX], 8
	case x86asm.EAX <= r && r <= x86asm.R15L:
		return encodedRegisters[r-x86asm.EAX], 4
	case x86asm.AX <= r && r <= x86asm.R15W:
		return encodedRegisters[r-x86asm.AX], 2
	case x86asm.AH <= r && r <= x86asm.R15B:
		return encodedRegisters[r-x86asm.AH], 1
	case x86asm.AL <= r && r <= x86asm.BL:
		return encodedRegisters[r-x86asm.AL], 1
	}
	return noRegister, 0
}

func (in *instruction) isBranch() bool {
	switch in.op {
	case x86asm.JA, x86asm.JAE, x86asm.JB, x86asm.JBE, x86asm.JE, x86asm.JG, x86asm.JGE, x86asm.JL, x86asm.JLE, x86asm.JNE, x86asm.JNO,
		x86asm.JNP, x86asm.JNS, x86asm.JO, x86asm.JP, x86asm.JS, x86asm.JECXZ, x86asm.JRCXZ, x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE:
		return true
	}
	return false
}

// alsoWrites returns the registers that an instruction changes without naming them first.
func (in *instruction) alsoWrites() []register {
	switch in.op {
	case x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.RDPMC, x86asm.XGETBV, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		return []register{rax, rdx}
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		return []register{rdx}
	case x86asm.CBW, x86asm.CWDE, x86asm.LAHF, x86asm.XLATB, x86asm.CMPXCHG, x86asm.XBEGIN:
		return []register{rax}
	case x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE, x86asm.PCMPESTRI, x86asm.PCMPISTRI:
		return []register{rcx}
	case x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ, x86asm.SCASB, x86asm.SCASW, x86asm.SCASD, x86asm.SCASQ:
		return []register{rdi, rcx}
	case x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ, x86asm.CMPSB, x86asm.CMPSW, x86asm.CMPSD, x86asm.CMPSQ,
		x86asm.LODSB, x86asm.LODSW, x86asm.LODSD, x86asm.LODSQ:
		return []register{rsi, rdi, rcx}
	case x86asm.CPUID, x86asm.RDTSCP:
		return []register{rax, rbx, rcx, rdx}
	case x86asm.SYSCALL, x86asm.INT:
		return []register{rax, rcx, r11}
	case x86asm.PUSHF, x86asm.PUSHFQ, x86asm.POPF, x86asm.POPFQ, x86asm.ENTER:
		return []register{rsp}
	}
	return nil
}
