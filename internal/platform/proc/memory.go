package proc

import (
	"encoding/binary"

	"memtrack/internal/base/span"
)

// A Reader reads the memory of a process.
type Reader interface {
	// Read fills the whole buffer, or fails.
	Read(buffer []byte, address uint64) error
}

// An AddressSpace is a Reader that can also tell the state of each page. It is safe for concurrent use.
type AddressSpace interface {
	Reader
	// KnowsPages reports whether the kernel shows the state of pages. If it does not, Touched and Copied return the
	// whole range, and Resident must not be called.
	KnowsPages() bool
	// Touched returns the parts of a range that are in memory or in swap. The process has written to no other part.
	Touched(r span.Range) span.Set
	// Copied returns the parts of a private file mapping that the process has written to.
	Copied(r span.Range) span.Set
	// Filled returns the parts of a shared mapping that may hold data, whichever process wrote it. It returns the whole
	// range if it cannot tell.
	Filled(r span.Range) span.Set
	// Resident returns the parts of a range that count in the process's resident size. Unlike Touched, it leaves out
	// swapped pages, and pages that have only been read, which all map the kernel's zero page.
	Resident(r span.Range) span.Set
}

// Word reads one word. It returns 0 if the word is unreadable.
func Word(memory Reader, address uint64) uint64 {
	var word [8]byte
	if memory.Read(word[:], address) != nil {
		return 0
	}
	return binary.LittleEndian.Uint64(word[:])
}

// Words reads count words. It returns nil if any of them is unreadable.
func Words(memory Reader, address uint64, count int) []uint64 {
	raw := make([]byte, 8*count)
	if memory.Read(raw, address) != nil {
		return nil
	}
	words := make([]uint64, count)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(raw[8*i:])
	}
	return words
}
