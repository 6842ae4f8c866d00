package place

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
)

// Memory is proc.Reader.
//
//go:fix inline
type Memory = proc.Reader

// NewMap is New for glibc.
//
//go:fix inline
func NewMap(open func(*proc.Mapping) *symbol.Object) *Map { return New(libc.Glibc, open) }

// Heaps is glibc's GuessHeaps.
//
//go:fix inline
func Heaps(mappings []proc.Mapping) span.Set { return libc.Glibc.GuessHeaps(mappings) }

// ThreadID is glibc's ThreadID.
//
//go:fix inline
func ThreadID(memory proc.Reader, threadPointer uint64) int {
	return libc.Glibc.ThreadID(memory, threadPointer)
}
