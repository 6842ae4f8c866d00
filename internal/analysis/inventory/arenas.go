package inventory

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
)

// struct malloc_state is the same from glibc 2.27 to 2.42.
const (
	fastBins   = 10
	arenaBytes = 2200
	// arenaTail follows the bins: their map, two links and three counters.
	arenaTail = 56
)

// An arena is the heads of the lists that cannot be told from the chunks themselves.
type arena struct {
	fast []uint64
	top  uint64
}

type arenas struct {
	all []arena
	// heaps are those of thread arenas, and records the structures at the start of each.
	heaps, records span.Set
	// trimmed are the ends of heaps that have shrunk. They stay writable, but their pages have been given back.
	trimmed span.Set
	// runs are the parts of the heaps that chunks fill. Two never touch, since each heap starts with a record.
	runs span.Set
}

func (a *auditor) findArenas() *arenas {
	var found arenas
	read := func(lists span.Range) {
		if words := proc.Words(a.Memory, lists.Start, fastBins+1); words != nil {
			found.all = append(found.all, arena{fast: words[:fastBins], top: words[fastBins]})
		}
	}
	if lists := a.Library().MainArena(libc.NewProcess(a.Memory, a.Mappings, &a.Layout)); lists.End != 0 {
		read(lists)
	}
	var heaps, records, trimmed []span.Range
	for _, r := range a.landmarks.Heaps {
		info := proc.Words(a.Memory, r.Start, 3)
		if info == nil {
			continue
		}
		// An arena lies just after the heap_info of its first heap, which tells the size of that struct.
		const infoSizes = 1 << 12
		owner, end := info[0], r.Start+min(info[2], lengthOf(r))
		firstChunk := r.Start + owner%infoSizes
		if owner == firstChunk {
			if lists := libc.ArenaLists(a.Memory, span.Range{Start: owner, End: owner + arenaBytes}); lists.End != 0 {
				read(lists)
				firstChunk = lists.End + arenaTail
			}
		}
		heaps, trimmed = append(heaps, span.Range{Start: r.Start, End: end}), append(trimmed, span.Range{Start: end, End: r.End})
		records = append(records, span.Range{Start: r.Start, End: aligned(firstChunk)})
	}
	found.heaps, found.records, found.trimmed = span.Of(heaps...), span.Of(records...), span.Of(trimmed...)
	found.runs = found.heaps.Without(found.records)
	return &found
}

func aligned(address uint64) uint64 { return (address + chunkAlignment - 1) &^ (chunkAlignment - 1) }

func (s *arenas) topHeaders() (headers []span.Range) {
	for _, arena := range s.all {
		headers = append(headers, span.Range{Start: arena.top, End: arena.top + chunkHeader})
	}
	return headers
}
