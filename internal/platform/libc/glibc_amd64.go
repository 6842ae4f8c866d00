package libc

import "memtrack/wire"

// On x86-64, struct pthread starts at the thread pointer. These are offsets from the thread pointer.
const (
	threadRecordOffset = 0
	dtvOffset          = 8
)

// usualThreadFields hold for the versions before 2.34, which do not export a description of struct pthread.
var usualThreadFields = wire.ThreadFields{Size: 0x900, List: 0x2c0, TID: 0x2d0, Cancellation: 0x308}

// isThreadRecord recognises the start of a struct pthread by its two pointers to itself.
func isThreadRecord(words []uint64, threadPointer uint64) bool {
	return words[0] == threadPointer && words[2] == threadPointer
}
