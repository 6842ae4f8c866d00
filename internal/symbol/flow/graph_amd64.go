package flow

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

// operandsOf describes an instruction, whose bytes are code.
func operandsOf(in *instruction, code []byte) Operands {
	usage, native := x86.UsageOf(code), &in.native
	o := Operands{Reads: arch.RegisterSet(usage.Reads), Writes: arch.RegisterSet(usage.Writes), Selects: usage.Selects}
	if in.control == branches {
		o.IsTaken = func(r *arch.Registers) bool { return usage.IsTaken(r.Flags) }
	}
	if !isFollowed(native, 0) && !isFollowed(native, 1) || native.Memory.IsThreadLocal() {
		return o
	}
	switch native.Memory.Base {
	case x86.NoRegister:
		o.Static = displacement(native)
	case x86.RBP:
		o.MaySetLocal, o.FromFP = usage.Stores || native.Op == x86asm.LEA, native.Memory.Displacement
	default:
	}
	return o
}

// jumpsThroughTable tells the jump of a switch from a tail call through a pointer. A table of addresses is indexed
// directly, and an entry from a table of offsets is added to the table's address just before the jump.
func (f *function) jumpsThroughTable(i int) bool {
	const reach = 4
	jump := &f.instructions[i].native
	if jump.Operands[0].Kind == x86.InMemory {
		return jump.Memory.Base == x86.NoRegister && jump.Memory.Index != x86.NoRegister
	}
	for n := i - 1; n >= max(i-reach, 0); n-- {
		if before := &f.instructions[n].native; before.Operands[0] == jump.Operands[0] {
			return before.Op == x86asm.ADD && before.Operands[1].Kind == x86.InRegister
		}
	}
	return false
}
