package roots

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
)

// Landmarks are the heaps and stacks that the C library has made in a process, as far as they are recognised.
type Landmarks struct {
	// Break is the memory below the program break, without what the program took for itself.
	Break span.Set
	// Heaps are the allocator's other heaps.
	Heaps []span.Range
	// Stacks and ThreadPointers include those of finished threads, and in a forked child those of its parent's threads.
	Stacks         span.Set
	ThreadPointers []uint64
}

// Survey finds the landmarks of a process. It reads Memory, Mappings, Layout, Libc, Threads, Claims and Threaded.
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
	return Landmarks{
		Break: f.breakHeap(), Heaps: f.threadHeaps(),
		Stacks: span.Of(stacks...), ThreadPointers: slices.Sorted(maps.Keys(records)),
	}
}
