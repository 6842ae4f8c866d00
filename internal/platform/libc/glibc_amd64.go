package libc

// On x86-64, struct pthread starts at the thread pointer. These are offsets from the thread pointer.
const (
	threadRecordOffset = 0
	threadRecordBytes  = 0x900

	dtvOffset    = 8
	listOffset   = 0x2c0
	tidOffset    = 0x2d0
	cancelOffset = 0x308
)

// isThreadRecord recognises the start of a struct pthread by its two pointers to itself.
func isThreadRecord(words []uint64, threadPointer uint64) bool {
	return words[0] == threadPointer && words[2] == threadPointer
}
