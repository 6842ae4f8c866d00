package roots

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
)

// Landmarks are the parts of a process that glibc made, as far as they are recognised.
type Landmarks struct {
	// Break is the memory below the program break, less what the program took for itself.
	Break span.Set
	// MainArena is as [ArenaLists] gives it.
	MainArena span.Range
	// Heaps are the writable parts of the heaps of thread arenas. Each starts with its heap_info.
	Heaps []span.Range
	// Stacks and ThreadPointers include those of finished threads, and of those that a fork left behind.
	Stacks         span.Set
	ThreadPointers []uint64
}

// Survey finds the landmarks of a process.
func Survey(p *Process) Landmarks {
	f := newFinder(p)
	records := map[uint64]threadRecord{}
	if p.Threaded {
		records = f.listedThreads()
	}
	for _, thread := range p.Threads {
		if _, listed := records[thread.ThreadPointer]; !listed {
			records[thread.ThreadPointer], _ = f.readThread(thread.ThreadPointer)
		}
	}
	records[p.Layout.MainThreadPointer] = threadRecord{}
	var stacks []span.Range
	for _, record := range records {
		stacks = append(stacks, record.stack)
	}
	for i := range p.Mappings {
		if m := &p.Mappings[i]; m.Contains(p.Layout.StackEnd) || m.Path == "[stack]" {
			stacks = append(stacks, m.Range)
		}
	}
	return Landmarks{
		Break: f.breakHeap(), MainArena: f.mainArena(), Heaps: f.glibcArenas(),
		Stacks: span.Of(stacks...), ThreadPointers: slices.Sorted(maps.Keys(records)),
	}
}
