package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

type glibcHeap struct {
	window  window
	arenas  []arena
	regions Regions
	// records are the structures at the start of each thread heap.
	records span.Set
}

func newWindow(p *Process) window {
	return window{memory: p.Memory, allowed: proc.Select(p.Mappings, (*proc.Mapping).PrivateAnonymous)}
}

func (g glibc) ReadHeap(p *Process, threadHeaps []span.Range) Heap {
	h := &glibcHeap{window: newWindow(p), arenas: findArenas(p)}
	var heaps, records, trimmed []span.Range
	for _, a := range h.arenas {
		h.regions.Tops = append(h.regions.Tops, span.Range{Start: a.top, End: a.top + chunkHeader})
		if !p.Layout.Libc.Contains(a.record.Start) {
			records = append(records, span.Range{Start: a.record.Start, End: aligned(a.record.End)})
		}
	}
	for _, r := range threadHeaps {
		info, ok := readHeapInfo(p.Memory, r.Start)
		if !ok {
			continue
		}
		end := r.Start + min(info.size, span.Len(r))
		heaps = append(heaps, span.Range{Start: r.Start, End: end})
		trimmed = append(trimmed, span.Range{Start: end, End: r.End})
		// An arena follows the heap_info of its first heap, so its offset in a page is the size of a heap_info.
		records = append(records, span.Range{Start: r.Start, End: aligned(r.Start + info.arena%arch.PageSize)})
	}
	h.regions.Heaps, h.regions.Trimmed, h.records = span.Of(heaps...), span.Of(trimmed...), span.Of(records...)
	h.regions.Cached = g.CachedMappings(p, p.Data.Without(h.regions.Heaps))
	return h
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
		c = Chunk{Range: mappedPages(start, before, field), HeaderBytes: chunkHeader, Mapped: true}
	}
	return c, chunkBytes%chunkAlignment == 0 && h.window.allowed.Covers(c.Range) && c.End-start >= size+c.HeaderBytes
}

func (h *glibcHeap) MappedChunks(within span.Set) span.Set {
	return span.Of(h.window.mappedChunks(within)...)
}
