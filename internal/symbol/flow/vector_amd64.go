package flow

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

// A pair is the two low words of a vector register. Compilers store neighbouring pointers through one.
type pair [2]content

func (r *runner) vector(o x86.Operand) *pair {
	return (*pair)(r.held.registers[arch.GeneralRegisters+2*int(o.Vector-1):])
}

// getPair reads an operand of any kind.
func (r *runner) getPair(position int) pair {
	switch o := r.in.native.Operands[position]; {
	case o.Vector != 0:
		return *r.vector(o)
	case o.Kind == x86.InMemory && o.Size > arch.WordSize:
		at := r.address()
		return pair{r.load(at), r.load(at.plus(number(arch.WordSize)))}
	}
	return pair{r.get(position)}
}

// executeVector runs an instruction that has a vector register among its first two operands.
func (r *runner) executeVector() {
	in := &r.in.native
	to, result := in.Operands[0], r.vectorResult()
	switch {
	case to.Vector != 0:
		*r.vector(to) = result
	case to.Kind == x86.InMemory && to.Size > arch.WordSize:
		at := r.address()
		r.store(at, result[0])
		r.store(at.plus(number(arch.WordSize)), result[1])
	default:
		r.set(0, result[0])
	}
}

func (r *runner) vectorResult() pair {
	in := &r.in.native
	// The AVX form of an instruction has two sources. The SSE form reads its destination.
	left, right := 0, 1
	if third := in.Operands[2]; third.Vector != 0 || third.Kind == x86.InMemory || third.Kind == x86.InRegister {
		left, right = 1, 2
	}
	switch in.Op {
	case x86asm.MOVAPS, x86asm.MOVUPS, x86asm.MOVDQA, x86asm.MOVDQU, x86asm.MOVAPD, x86asm.MOVUPD,
		x86asm.VMOVAPS, x86asm.VMOVUPS, x86asm.VMOVDQA, x86asm.VMOVDQU:
		return r.getPair(1)
	case x86asm.MOVQ, x86asm.MOVD, x86asm.MOVSD_XMM, x86asm.MOVLPS, x86asm.VMOVQ:
		return pair{r.getPair(1)[0]}
	case x86asm.MOVDDUP, x86asm.VMOVDDUP, x86asm.VPBROADCASTQ:
		return pair{r.getPair(1)[0], r.getPair(1)[0]}
	case x86asm.MOVHLPS, x86asm.PEXTRQ, x86asm.VPEXTRQ:
		return pair{r.getPair(1)[1]}
	case x86asm.MOVHPS, x86asm.MOVHPD, x86asm.PUNPCKLQDQ, x86asm.MOVLHPS, x86asm.UNPCKLPD, x86asm.PINSRQ,
		x86asm.VPUNPCKLQDQ, x86asm.VPINSRQ:
		if in.Operands[0].Kind == x86.InMemory {
			return pair{r.getPair(1)[1]}
		}
		return pair{r.getPair(left)[0], r.getPair(right)[0]}
	case x86asm.PSHUFD:
		source := r.getPair(1)
		return pair{source.pick(in.Constant), source.pick(in.Constant >> 4)}
	case x86asm.COMISD, x86asm.COMISS, x86asm.UCOMISD, x86asm.UCOMISS, x86asm.PTEST,
		x86asm.VCOMISD, x86asm.VCOMISS, x86asm.VUCOMISD, x86asm.VUCOMISS, x86asm.VPTEST:
		r.held.verdict = verdict{}
	}
	return pair{}
}

// pick returns the word that the low four bits of pshufd's operand select, if they select a whole one.
func (p pair) pick(selector uint64) content {
	const low, high = 0b0100, 0b1110
	switch selector & 0b1111 {
	case low:
		return p[0]
	case high:
		return p[1]
	}
	return content{}
}
