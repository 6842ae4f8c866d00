package symbol

import "memtrack/internal/platform/arch"

// Registers is [arch.FrameRegisters].
//
//go:fix inline
type Registers = arch.FrameRegisters
