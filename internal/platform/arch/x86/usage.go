package x86

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// A Usage says what one instruction does with the general registers and with memory. For a call, it leaves out what the
// callee does.
type Usage struct {
	// Reads may have more registers than the instruction needs, but never fewer.
	Reads, Writes RegisterSet
	Stores        bool
	// Selects is set for a conditional move or set, with which code decides without a branch.
	Selects   bool
	condition uint8
}

// UsageOf describes the instruction at the start of code.
func UsageOf(code []byte) Usage {
	i, ok := decodeEffects(code, 0)
	if !ok {
		return Usage{Reads: anyRegister}
	}
	u := Usage{Reads: i.writes, Writes: i.writes, Stores: i.use == stores, condition: i.condition}
	u.Selects = strings.HasPrefix(i.Op.String(), "CMOV") || strings.HasPrefix(i.Op.String(), "SET")
	if i.Op == x86asm.NOP {
		return u
	}
	if i.Op == x86asm.SYSCALL {
		u.Reads, u.Writes = SetOf(RAX, RDI, RSI, RDX, R10, R8, R9), SetOf(RAX, RCX, R11)
	}
	if i.isString() {
		u.Reads |= SetOf(RAX)
	}
	operands, to := i.Operands[:], i.Operands[0]
	switch i.Op {
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.LEA, x86asm.POP:
		if to.Kind == InRegister {
			u.Reads, operands = 0, operands[1:]
		}
	case x86asm.XOR, x86asm.SUB:
		if to == i.Operands[1] {
			u.Reads, operands = 0, nil
		}
	}
	for _, o := range operands {
		for _, r := range i.registersOf(o) {
			if r != NoRegister {
				u.Reads |= SetOf(r)
			}
		}
	}
	return u
}

// registersOf returns the registers that an operand names.
func (i *Instruction) registersOf(o Operand) []Register {
	switch o.Kind {
	case InRegister:
		return []Register{o.Register}
	case InMemory:
		return []Register{i.Memory.Base, i.Memory.Index}
	default:
		return nil
	}
}

// IsTaken reports whether a conditional jump is taken, given the flags.
func (u Usage) IsTaken(flags uint64) bool {
	m := machine{flags: flags}
	taken, _ := m.holds(u.condition)
	return taken
}
