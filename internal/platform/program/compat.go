package program

import "memtrack/internal/platform/arch"

//go:fix inline
const (
	nativeMachine = arch.Machine
	nativeName    = arch.Name
	narrowMachine = arch.Machine32
)
