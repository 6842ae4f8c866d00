package libc

import (
	"slices"

	"memtrack/internal/base/span"
)

// A Heap reads the allocator's structures in one stopped process, for the inventory. The process may be corrupt, or
// stopped in the middle of malloc, so every walk is bounded and leaves out what it does not recognise.
type Heap interface {
	// Regions returns the memory that the allocator's records show to be its own.
	Regions() Regions
	// BlockOffset is the distance from the start of a chunk to its block.
	BlockOffset() uint64
	// Chunk returns the chunk of a live block. It returns false if the chunk's header is damaged.
	Chunk(address, size uint64) (Chunk, bool)
	// MappedChunks searches memory of unknown use for the chunks that have a mapping each.
	MappedChunks(within span.Set) span.Set
	// Free finds the free memory. all is the whole heap, and main is the part of it that is not in Regions.Heaps or in
	// mapped chunks. live covers the chunks of live blocks, and tls has each thread's static TLS.
	Free(all, main, live span.Set, tls []span.Range) FreeMemory
}

// Regions are the allocator's memory apart from the heap below the program break.
type Regions struct {
	// Heaps are the parts of the thread heaps that are in use. Trimmed are their ends, which stay writable although
	// their pages have been given back to the kernel.
	Heaps, Trimmed span.Set
	// Tops has the start of each arena's top chunk, which shows that the mapping around it is heap.
	Tops []span.Range
}

// A Chunk is all the memory that a live block takes up.
type Chunk struct {
	span.Range
	// HeaderBytes is how much of it is header. The rest is the block and padding.
	HeaderBytes uint64
	// Mapped is set if the chunk has a mapping to itself.
	Mapped bool
}

// FreeMemory is what the allocator's structures say is free, by where they keep it.
type FreeMemory struct {
	Tops, Bins, FastBins, ThreadCaches span.Set
	// Records is the memory of those structures themselves.
	Records span.Set
	// BrokenLists counts the lists of free chunks that make no sense, and whose chunks are left out.
	BrokenLists int
}

// All returns the free memory of every sort.
func (f *FreeMemory) All() span.Set {
	return span.Of(slices.Concat(f.Tops, f.Bins, f.FastBins, f.ThreadCaches)...)
}
