package libc

import (
	"math/bits"

	"memtrack/internal/base/span"
	"memtrack/wire"
)

// Slop says how far past its requested size a block may hold pointers. A program may use those bytes once it has asked
// malloc_usable_size for them. The scan consults it for every block, so it is a plain value and not an interface.
type Slop uint8

// The values of Slop.
const (
	NoSlop        Slop = iota // A block ends at its requested size.
	ChunkSlop                 // It ends at the size in the word before it, as in glibc.
	SizeClassSlop             // It ends at the size class that allocators such as jemalloc round up to.
)

// SlopOf returns the slop of a process that has called malloc_usable_size.
func SlopOf(library Library, layout *wire.Layout) Slop {
	if ProvidesMalloc(layout) {
		return library.Slop()
	}
	return SizeClassSlop
}

// HeaderBytes returns how many bytes before a block are part of its Extent.
func (s Slop) HeaderBytes() uint64 {
	if s == ChunkSlop {
		return sizeField
	}
	return 0
}

// Extent returns the whole words to read for a block: its header, its requested size, and as much slop as it can have.
// It never reaches into a page that the allocator might not have mapped.
func (s Slop) Extent(address, size uint64) span.Range {
	r := span.Range{Start: address &^ 7, End: (address + size) &^ 7}
	switch s {
	case ChunkSlop:
		r.Start -= sizeField
		r.End = min(r.End+maxPadding, span.Pages(span.Range{End: r.End + 1}).End)
		if isFirstInPage(address) { // Tunables can give a block of any size a mapping to itself.
			r.End = span.Pages(r).End
		}
	case SizeClassSlop:
		step := max(16, uint64(1)<<bits.Len64(size)/8)
		r.End = min(r.Start+(size+step-1)&^(step-1), span.Pages(r).End)
	}
	return r
}

// Usable takes the words of a block's Extent, and returns those that the program may use.
func (s Slop) Usable(extent []uint64, size uint64) []uint64 {
	if s != ChunkSlop {
		return extent
	}
	usable := max(extent[0]&^(chunkAlignment-1)-sizeField, size) / 8
	return extent[1:][:min(usable, uint64(len(extent)-1))]
}
