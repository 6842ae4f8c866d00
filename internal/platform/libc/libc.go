// Package libc holds what the collector knows of a program's C library: its allocator, its thread records, its loader
// and the names of its files and functions.
//
// [Of] chooses a [Library] for each process, because one process tree may mix libraries. To support another library,
// implement Library as the glibc files do, return it from Of, and add its names to names.go.
package libc

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A Library is one implementation of the C library.
type Library interface {
	Allocator
	Threads
	Loader
	// Name is the name that reports give to the library's allocator.
	Name() string
	// StopSignal is the signal that stops a thread for a scan. The library lets no program block it.
	StopSignal() unix.Signal
	// BufferEnds returns the words in which the open streams point just past the end of their buffers.
	BufferEnds(memory proc.Reader, layout *wire.Layout) span.Set
	// TrimStartFrames returns how many frames of a complete stack remain, counted from the innermost, without those
	// that the library runs before main or before a thread's start function. frame gives the address of a frame and the
	// path of its module.
	TrimStartFrames(layout *wire.Layout, depth int, frame func(i int) (pc uint64, module string)) int
}

// Of returns the C library of the process that has the layout. Only programs that use glibc can load memtrack.
func Of(layout *wire.Layout) Library { return glibc{threadFieldsOf(layout.ThreadFields)} }

// An Allocator knows the library's malloc. Its answers apply to live blocks only if [ProvidesMalloc].
type Allocator interface {
	// Slop says how far past its requested size a block of this allocator is usable.
	Slop() Slop
	// KnowsHeap reports whether the allocator's records were found, and have a layout that is recognised. They are not
	// found before the first allocation.
	KnowsHeap(p *Process) bool
	// MainArena returns the allocator's lists in the library's own data, or an empty range. They are no roots.
	MainArena(p *Process) span.Range
	// ThreadHeaps returns the heaps that the allocator has mapped besides the one below the program break.
	ThreadHeaps(p *Process) []span.Range
	// Extensions returns the mappings in which the heap below the program break goes on, and whether that is all of
	// them. breakHeap leaves out what the program took for itself. holdsBlock tells if a range has a live block.
	Extensions(p *Process, breakHeap span.Set, holdsBlock func(span.Range) bool) (found span.Set, complete bool)
	// CachedMappings returns the pages of the freed blocks that have a mapping each, and that are kept for reuse.
	CachedMappings(p *Process, within span.Set) span.Set
	// GuessHeaps recognises heaps by their mappings alone, for a process that is running.
	GuessHeaps(mappings []proc.Mapping) span.Set
	// MayBeMapped reports whether a block at the address may have a mapping to itself.
	MayBeMapped(address uint64) bool
	// MappingOfBlock returns the pages of the block that starts at an address if it has a mapping to itself, or else an
	// empty range.
	MappingOfBlock(memory proc.Reader, address uint64) span.Range
	// MappedChunk returns the pages of the block around an address if the allocator has mapped that block by itself,
	// or else an empty range. The mapping holds the address.
	MappedChunk(memory proc.Reader, mapping *proc.Mapping, address uint64) span.Range
	// ReadHeap starts to read the allocator's structures, given the result of ThreadHeaps.
	ReadHeap(p *Process, threadHeaps []span.Range) Heap
}

// A Loader knows the memory that the library's dynamic loader sets up. tlsBytes is the sum of all modules' TLS.
type Loader interface {
	// StaticTLS returns whole words that include a thread's static TLS, and perhaps a little more.
	StaticTLS(threadPointer, tlsBytes uint64) span.Range
	// LoaderMemory returns the parts of unknown that the loader mapped for itself before there was a malloc.
	LoaderMemory(p *Process, unknown span.Set, tlsBytes uint64) span.Set
	// ModuleExtents returns the start and the end that the loader has noted for each shared object.
	ModuleExtents(p *Process) []span.Range
	// LoaderBreak returns what the loader took from the start of the memory below the program break, or an empty range.
	LoaderBreak(p *Process, breakHeap span.Set) span.Range
}

// Threads knows the record that the library keeps for each thread. Threads are identified by their thread pointers.
type Threads interface {
	// ListThreads returns the threads on the library's own lists. They include finished threads whose stacks are
	// still mapped, and in a forked child the other threads of its parent.
	ListThreads(p *Process) map[uint64]Thread
	// ReadThread returns the record of one thread, or the zero Thread if there is none at that thread pointer.
	ReadThread(p *Process, threadPointer uint64) Thread
	// ThreadRecord returns the addresses of a thread's record.
	ThreadRecord(threadPointer uint64) span.Range
	// ThreadID returns the id of a thread in its own PID namespace. A thread that the library did not create has
	// something else in that place, so the caller must check the result.
	ThreadID(memory proc.Reader, threadPointer uint64) int
	// TLSBlock returns the start of a thread's variables of the module with that TLS index, or 0 if it has none yet.
	TLSBlock(memory proc.Reader, threadPointer, index uint64) uint64
}

// A Thread is what the library's record of a thread says.
type Thread struct {
	// Stack is the memory that holds the thread's stack, its TLS and its record. It is empty if it is not known, as for
	// the main thread.
	Stack span.Range
	// Dead is the part of Stack that the program can no longer use once the thread has finished. It leaves out the
	// thread's result until the thread is Released.
	Dead span.Range
	// Released is set once the thread has been joined, or has finished while detached.
	Released bool
}

// A Process is a stopped process, in which a Library can look for its structures.
type Process struct {
	Memory   proc.AddressSpace
	Mappings []proc.Mapping
	Layout   *wire.Layout
	// Data covers the mappings that are [proc.Mapping.PrivateData].
	Data span.Set

	// arenas caches the result of a search, once searchedArenas is set.
	arenas         []arena
	searchedArenas bool
}

// NewProcess returns a Process with all its fields set.
func NewProcess(memory proc.AddressSpace, mappings []proc.Mapping, layout *wire.Layout) *Process {
	data := proc.Select(mappings, (*proc.Mapping).PrivateData)
	return &Process{Memory: memory, Mappings: mappings, Layout: layout, Data: data}
}

// ProvidesMalloc reports whether a process gets malloc from its C library, and not from another module.
func ProvidesMalloc(layout *wire.Layout) bool { return layout.Allocator == layout.Libc }

// DedicatedAllocator returns the module that provides malloc if it does nothing else, as jemalloc's library does, and
// otherwise an empty range. Any other module, such as a library of the program's that wraps malloc, may hold the
// program's pointers, so its data and its mappings must stay roots.
func DedicatedAllocator(layout *wire.Layout, mappings []proc.Mapping) span.Range {
	m := proc.Find(mappings, layout.Allocator.Start)
	if m == nil || ProvidesMalloc(layout) || !strings.Contains(filepath.Base(m.Path), "alloc") {
		return span.Range{}
	}
	return layout.Allocator
}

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
	// Cached is as for [Allocator.CachedMappings].
	Cached span.Set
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
	// UnknownCaches is set if the threads have caches in a layout that is not recognised, so ThreadCaches is wrong.
	UnknownCaches bool
}

// All returns the free memory of every sort.
func (f *FreeMemory) All() span.Set {
	return span.Of(slices.Concat(f.Tops, f.Bins, f.FastBins, f.ThreadCaches)...)
}
