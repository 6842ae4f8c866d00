package program

import "debug/elf"

const (
	nativeMachine = elf.EM_X86_64
	nativeName    = "x86-64"
	// narrowMachine is the 32-bit instruction set that this processor also runs.
	narrowMachine = elf.EM_386
)
