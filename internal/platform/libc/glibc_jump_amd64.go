package libc

import (
	"math/bits"

	"memtrack/internal/platform/proc"
)

// JumpTarget returns the instruction to which a thread's longjmp with a jmp_buf goes. glibc scrambles that address with
// a secret from the thread's record.
func JumpTarget(memory proc.Reader, buffer, threadPointer uint64) uint64 {
	const targetOffset, secretOffset, rotation = 56, 0x30, 17
	scrambled := proc.Word(memory, buffer+targetOffset)
	return bits.RotateLeft64(scrambled, -rotation) ^ proc.Word(memory, threadPointer+secretOffset)
}
