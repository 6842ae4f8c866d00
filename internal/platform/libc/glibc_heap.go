package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// An arena holds the pointers to the free chunks that cannot be recognised by their headers.
type arena struct {
	fast []uint64
	top  uint64
}

type glibcHeap struct {
	window  window
	arenas  []arena
	regions Regions
	// records are the structures at the start of each thread heap.
	records span.Set
}

func (g glibc) ReadHeap(p *Process, threadHeaps []span.Range) Heap {
	h := &glibcHeap{window: window{memory: p.Memory, allowed: proc.Select(p.Mappings, (*proc.Mapping).PrivateAnonymous)}}
	if lists := g.MainArena(p); lists.End != 0 {
		h.addArena(lists)
	}
	var heaps, records, trimmed []span.Range
	for _, r := range threadHeaps {
		info, ok := readHeapInfo(p.Memory, r.Start)
		if !ok {
			continue
		}
		// An arena follows the heap_info of its first heap, so its offset in a page is the size of a heap_info.
		firstChunk := r.Start + info.arena%arch.PageSize
		if firstChunk == info.arena {
			if lists := findArenaLists(p.Memory, span.Range{Start: info.arena, End: info.arena + arenaBytes}); lists.End != 0 {
				h.addArena(lists)
				firstChunk = lists.End + arenaTailBytes
			}
		}
		end := r.Start + min(info.size, span.Len(r))
		heaps = append(heaps, span.Range{Start: r.Start, End: end})
		trimmed = append(trimmed, span.Range{Start: end, End: r.End})
		records = append(records, span.Range{Start: r.Start, End: aligned(firstChunk)})
	}
	h.regions.Heaps, h.regions.Trimmed, h.records = span.Of(heaps...), span.Of(trimmed...), span.Of(records...)
	return h
}

func (h *glibcHeap) addArena(lists span.Range) {
	if words := proc.Words(h.window.memory, lists.Start, fastBins+1); words != nil {
		top := words[fastBins]
		h.arenas = append(h.arenas, arena{fast: words[:fastBins], top: top})
		h.regions.Tops = append(h.regions.Tops, span.Range{Start: top, End: top + chunkHeader})
	}
}

func aligned(address uint64) uint64 { return (address + chunkAlignment - 1) &^ (chunkAlignment - 1) }

func (h *glibcHeap) Regions() Regions { return h.regions }

func (*glibcHeap) BlockOffset() uint64 { return chunkHeader }

func (h *glibcHeap) Chunk(address, size uint64) (Chunk, bool) {
	start := address - chunkHeader
	before, field := h.window.pair(start)
	chunkBytes := field &^ chunkFlags
	c := Chunk{Range: span.Range{Start: start, End: start + chunkBytes}, HeaderBytes: sizeField}
	if field&isMapped != 0 {
		// The first word says how far the chunk of an aligned block lies from the start of its mapping.
		c.Start -= before &^ chunkFlags
		if c.Start&(arch.PageSize-1) != 0 || c.Start > start || c.End < start {
			return c, false
		}
		c = Chunk{Range: span.Pages(c.Range), HeaderBytes: chunkHeader, Mapped: true}
	}
	return c, chunkBytes%chunkAlignment == 0 && h.window.allowed.Covers(c.Range) && c.End-start >= size+c.HeaderBytes
}

// MappedChunks tries the start of each touched page as the header of a mapped chunk.
func (h *glibcHeap) MappedChunks(within span.Set) span.Set {
	var chunks []span.Range
	for _, r := range within {
		at := r.Start
		for _, touched := range h.window.memory.Touched(r) {
			for at = max(at, span.Pages(touched).Start); at < touched.End; {
				before, field := h.window.pair(at)
				size := mappedSize(field)
				if before != 0 || size == 0 || size > r.End-at {
					at += arch.PageSize
					continue
				}
				chunks = span.Extend(chunks, span.Range{Start: at, End: at + size})
				at += size
			}
		}
	}
	return span.Of(chunks...)
}
