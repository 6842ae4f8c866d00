// Package arch holds what the collector must know of the processor that it shares with the programs.
//
// A port adds a twin of each *_amd64.go file here, and a package like x86 that decodes its instructions. Every
// supported processor is 64-bit and little-endian.
package arch

import "os"

// WordSize is the size in bytes of a pointer and of a general register.
const WordSize = 8

// PageSize is the kernel's page size. It is unrelated to wire.Page, the unit in which shared memory is laid out.
var PageSize = uint64(os.Getpagesize())

// CallSite returns an address inside the call instruction that a return address follows. The return address itself may
// belong to the next source line, or even to the next function.
func CallSite(returnAddress uint64) uint64 { return returnAddress - 1 }

// Registers is the state of a thread just before it runs the instruction at PC.
type Registers struct {
	// General is indexed by DWARF register number, the only numbering that the collector uses.
	General   [GeneralRegisters]uint64
	PC, Flags uint64
}

// FrameRegisters are the stack pointer and the frame pointer, which together locate a function's variables.
type FrameRegisters struct{ SP, FP uint64 }

// Frame returns the registers that locate the current function's variables.
func (r *Registers) Frame() FrameRegisters {
	return FrameRegisters{SP: r.General[SP], FP: r.General[FP]}
}
