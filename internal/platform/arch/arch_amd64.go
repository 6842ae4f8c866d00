package arch

import (
	"debug/elf"
	"encoding/binary"

	"memtrack/internal/base/span"
)

const (
	// Name is what messages call the processor.
	Name = "x86-64"
	// Machine identifies the processor in an ELF header.
	Machine = elf.EM_X86_64
	// Machine32 identifies the 32-bit instruction set that the processor also runs.
	Machine32 = elf.EM_386
	// RedZone is how many bytes below the stack pointer a function may use without moving that pointer.
	RedZone = 128
	// CallPush is how many bytes a call instruction pushes on the stack.
	CallPush = 8
)

// The types of dynamic relocation, by what the loader stores in the word.
const (
	RelocRelative  = uint32(elf.R_X86_64_RELATIVE) // The load address plus the addend.
	RelocGlobal    = uint32(elf.R_X86_64_GLOB_DAT) // A symbol's address.
	RelocJumpSlot  = uint32(elf.R_X86_64_JMP_SLOT) // A function's address, for a stub in the PLT.
	RelocTLSModule = uint32(elf.R_X86_64_DTPMOD64) // A module's index among those that have TLS.
	RelocTLSOffset = uint32(elf.R_X86_64_TPOFF64)  // A variable's offset from the thread pointer.
)

// DWARF register numbers.
const (
	FP = 6 // rbp
	SP = 7 // rsp
	// GeneralRegisters is how many general registers there are. They are numbered from 0.
	GeneralRegisters = 16
	// ReturnAddress is the column of an unwind table that holds the return address.
	ReturnAddress = 16
)

// ExecutableTLSOffset returns what to add to the thread pointer to reach the executable's TLS block, given the fields
// of its PT_TLS header. Here the block ends at the thread pointer, so the offset is negative, in two's complement.
func ExecutableTLSOffset(address, size, align uint64) uint64 {
	padding := (-address - size) & (max(align, 1) - 1)
	return -(size + padding)
}

// StaticTLS returns the size bytes on the side of the thread pointer where the static TLS blocks lie.
func StaticTLS(threadPointer, size uint64) span.Range {
	return span.Range{Start: threadPointer - min(threadPointer, size), End: threadPointer}
}

// LeafReturnAddress returns where a function that has no frame will return to, or 0. stack is a copy of the memory from
// the stack pointer up.
func (r *Registers) LeafReturnAddress(stack []byte) uint64 {
	if len(stack) < WordSize {
		return 0
	}
	return binary.LittleEndian.Uint64(stack)
}

// PerfRegisterMask asks perf_event_open for ax, bx, cx, dx, si, di, bp, sp, ip, flags, and r8 to r15.
const PerfRegisterMask = 0x3ff | 0xff<<16

// ReadPerf fills r from a perf sample. Each call of next returns the next register of [PerfRegisterMask].
func (r *Registers) ReadPerf(next func() uint64) {
	for _, number := range [...]int{0, 3, 2, 1, 4, 5, FP, SP} {
		r.General[number] = next()
	}
	r.PC, r.Flags = next(), next()
	for number := 8; number < GeneralRegisters; number++ {
		r.General[number] = next()
	}
}
