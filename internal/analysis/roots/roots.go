// Package roots finds the memory from which a stopped program can reach its heap.
//
// It starts from everything that the program has written and takes away what is known not to be the program's: the
// allocator's memory, the dead parts of stacks, and memtrack's own. Memory of unknown origin, such as that of a raw
// mmap system call, thus stays a root. The mistake that this risks is a missed leak and never a false one.
package roots

import (
	"maps"
	"slices"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// minFiltered is the size from which asking which pages were touched is cheaper than reading them all.
const minFiltered = 32 << 10

// maxSharedUnfiltered is the size up to which all the data of a shared mapping is read. A shared page keeps its
// contents when the kernel drops it from the page table, so it can hold pointers and yet look untouched. Larger
// mappings are filtered anyway, because reading an untouched page allocates it.
const maxSharedUnfiltered = 16 << 20

// A Process is what is known of a stopped process.
type Process struct {
	Memory   proc.AddressSpace
	Mappings []proc.Mapping
	Layout   wire.Layout
	Libc     libc.Library
	Threads  []proc.Thread
	Blocks   *heap.Index
	// Allocator is the result of [libc.DedicatedAllocator]. That module's data is not a root.
	Allocator span.Range
	// Claims holds the memory that each wire.Owner is known to have mapped.
	Claims [wire.OwnerMemtrack + 1]span.Set
	// Registered is what the program has declared to be roots.
	Registered span.Set
	// WholeHeap is set if the heap has blocks that Blocks lacks. All of the heap outside Blocks is then a root.
	WholeHeap bool
	// Sampled is set if Blocks is only a sample. The whole heap is then a root, including the sampled blocks.
	Sampled bool
	// UsesSlop is set if the program may use more of a block than it asked for.
	UsesSlop bool
	// Threaded is set if the process may ever have had a second thread, and Forked if it is a forked child.
	Threaded, Forked bool
	// Warn, if set, is told why leaks may be missed. The reason continues a sentence that names the process.
	Warn func(reason string)
}

// Find returns the roots.
func Find(p *Process) span.Set {
	f := newFinder(p)
	holes := f.deadStacks().With(p.Layout.Library).With(f.memtracks()...).With(f.Libc.MainArena(f.view))
	if !p.WholeHeap && !p.Sampled {
		holes = holes.With(f.allocatorMemory()...)
	}
	roots := f.written(holes)
	if !p.Sampled {
		roots = f.withoutBlocks(roots)
	}
	return roots.With(f.registered()...)
}

// Constant returns the parts of files that are mapped read-only.
func Constant(mappings []proc.Mapping) span.Set {
	return proc.Select(mappings, func(m *proc.Mapping) bool { return m.Readable && !m.Writable && !m.Anonymous() })
}

type finder struct {
	*Process
	view *libc.Process
}

func newFinder(p *Process) *finder {
	return &finder{p, libc.NewProcess(p.Memory, p.Mappings, &p.Layout)}
}

// mayHoldPointers leaves out devices, whose reads have effects, the kernel's own pages, and memtrack's rings.
func mayHoldPointers(m *proc.Mapping) bool {
	switch {
	case !m.Readable, m.Executable && !m.Writable, m.Shared && !m.Writable:
		return false
	case strings.HasPrefix(m.Path, "/dev/"):
		return m.Path == "/dev/zero" || strings.HasPrefix(m.Path, "/dev/shm/") || strings.HasPrefix(m.Path, "/dev/hugepages/")
	}
	for _, prefix := range []string{"[v", "anon_inode:", "socket:", "/sys/", "/dmabuf", "/memfd:" + shm.RegionName} {
		if strings.HasPrefix(m.Path, prefix) {
			return false
		}
	}
	return true
}

// written returns what the process may have written, outside the holes.
func (f *finder) written(holes span.Set) span.Set {
	var ranges []span.Range
	for i := range f.Mappings {
		m := &f.Mappings[i]
		if !mayHoldPointers(m) || !m.Writable && !m.Anonymous() && !f.isRelocated(i) {
			continue
		}
		for _, r := range (span.Set{m.Range}).Without(holes) {
			switch {
			case m.Anonymous() && span.Len(r) < minFiltered:
				ranges = append(ranges, r)
			case m.Shared && span.Len(r) <= maxSharedUnfiltered:
				ranges = append(ranges, f.sharedData(r)...)
			case m.Shared || m.Anonymous():
				ranges = append(ranges, f.Memory.Touched(r)...)
			default:
				ranges = append(ranges, f.Memory.Copied(r)...)
			}
		}
	}
	return span.Of(ranges...)
}

// sharedData returns the parts of a small shared mapping that may hold data.
func (f *finder) sharedData(r span.Range) span.Set {
	filled := f.Memory.Filled(r)
	// A mapping may reach past the end of its file, where it cannot be read.
	if len(filled) > 0 && proc.Words(f.Memory, filled[len(filled)-1].End-8, 1) == nil {
		return f.Memory.Touched(r)
	}
	return filled
}

// registered returns the roots that the program has declared, less what is unreadable or known to be blank.
func (f *finder) registered() (ranges []span.Range) {
	for i := range f.Mappings {
		m := &f.Mappings[i]
		if !m.Readable || !f.Registered.Overlaps(m.Range) {
			continue
		}
		for _, r := range span.Of(m.Range).Within(f.Registered) {
			if m.IsZeroFilled() && span.Len(r) >= minFiltered {
				ranges = append(ranges, f.Memory.Touched(r)...)
			} else {
				ranges = append(ranges, r)
			}
		}
	}
	return ranges
}

// isRelocated reports whether a read-only mapping of a file is next to a writable mapping of the same file. It then
// holds data that the loader or the program wrote and later protected.
func (f *finder) isRelocated(index int) bool {
	m := &f.Mappings[index]
	for _, neighbour := range f.Mappings[max(index-1, 0):min(index+2, len(f.Mappings))] {
		if neighbour.Writable && neighbour.Inode == m.Inode && (neighbour.Start == m.End || neighbour.End == m.Start) {
			return f.Memory.KnowsPages()
		}
	}
	return false
}

// Landmarks are the heaps and stacks that the C library has made in a process, as far as they are recognised.
type Landmarks struct {
	// Break is the memory below the program break, without what the program took for itself.
	Break span.Set
	// Extensions are the mappings in which the heap goes on where it cannot use the break.
	Extensions span.Set
	// Heaps are the allocator's other heaps.
	Heaps []span.Range
	// Stacks and ThreadPointers include those of finished threads, and in a forked child those of its parent's threads.
	Stacks         span.Set
	ThreadPointers []uint64
}

// Survey finds the landmarks of a process. It reads Memory, Mappings, Layout, Libc, Threads, Blocks, Claims and
// Threaded.
func Survey(p *Process) Landmarks {
	f := newFinder(p)
	records := f.threadRecords()
	records[p.Layout.MainThreadPointer] = libc.Thread{}
	var stacks []span.Range
	for _, record := range records {
		stacks = append(stacks, record.Stack)
	}
	for i := range p.Mappings {
		if m := &p.Mappings[i]; m.Contains(p.Layout.StackEnd) || m.Path == "[stack]" {
			stacks = append(stacks, m.Range)
		}
	}
	extensions, _ := f.extensions()
	return Landmarks{
		Break: f.breakHeap(), Extensions: extensions, Heaps: f.threadHeaps(),
		Stacks: span.Of(stacks...), ThreadPointers: slices.Sorted(maps.Keys(records)),
	}
}
