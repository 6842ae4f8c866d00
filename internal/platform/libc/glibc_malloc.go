package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// A chunk is a header of two words, followed by the block. The second word is the size of the chunk, with flags in its
// low bits. The first is the size of the previous chunk if that is free, and otherwise part of that chunk's block.
const (
	chunkAlignment = 16
	chunkHeader    = 16
	sizeField      = 8
	minChunk       = 32
	// maxPadding bounds the usable bytes beyond the requested size of a block in an arena.
	maxPadding = 40

	previousInUse = 1
	isMapped      = 2
	inThreadArena = 4
	chunkFlags    = 7
)

// The heaps of a thread arena are aligned to their maximum size, which is 64 MiB, or four huge pages. Each starts with
// a heap_info, and in an arena's first heap the arena follows that.
const (
	minHeapAlignment = 8 << 20
	maxHeapInfo      = 128
)

func (glibc) Slop() Slop { return ChunkSlop }

// isFirstInPage reports whether a block's chunk starts a page, as a mapped chunk does.
func isFirstInPage(address uint64) bool { return address&(arch.PageSize-1) == chunkHeader }

func (glibc) MayBeMapped(address uint64) bool { return isFirstInPage(address) }

// heapInfo is the start of glibc's heap_info. A heap is writable up to protected, and holds chunks up to size.
type heapInfo struct{ arena, previous, size, protected uint64 }

func readHeapInfo(memory proc.Reader, address uint64) (heapInfo, bool) {
	words := proc.Words(memory, address, 4)
	if words == nil {
		return heapInfo{}, false
	}
	return heapInfo{arena: words[0], previous: words[1], size: words[2], protected: words[3]}, true
}

func (h heapInfo) isPlausible(start uint64, data span.Set) bool {
	return h.arena%minHeapAlignment-1 < maxHeapInfo && data.Contains(h.arena) && h.previous%minHeapAlignment == 0 &&
		h.size > 0 && h.size <= h.protected && h.protected <= start&-start && (h.size|h.protected)%arch.PageSize == 0
}

// ThreadHeaps returns the writable part of each heap that starts with a plausible heap_info.
func (glibc) ThreadHeaps(p *Process) (heaps []span.Range) {
	for _, r := range p.Data {
		for _, base := range touchedBases(p.Memory, r) {
			if info, ok := readHeapInfo(p.Memory, base); ok && info.isPlausible(base, p.Data) {
				heaps = append(heaps, span.Range{Start: base, End: base + info.protected})
			}
		}
	}
	return heaps
}

// touchedBases returns the addresses in a range at which a heap could start, and whose pages have been touched.
func touchedBases(memory proc.AddressSpace, r span.Range) (bases []uint64) {
	alignUp := func(address uint64) uint64 { return (address + minHeapAlignment - 1) &^ (minHeapAlignment - 1) }
	if alignUp(r.Start) >= r.End {
		return nil
	}
	for _, touched := range memory.Touched(span.Range{Start: alignUp(r.Start), End: r.End}) {
		for base := alignUp(touched.Start); base < touched.End; base += minHeapAlignment {
			bases = append(bases, base)
		}
	}
	return bases
}

// GuessHeaps takes for a thread arena's heap the writable start of an aligned reservation whose rest is inaccessible.
func (glibc) GuessHeaps(mappings []proc.Mapping) span.Set {
	var heaps []span.Range
	for i := range mappings {
		m := &mappings[i]
		if m.Path == "[heap]" {
			heaps = append(heaps, m.Range)
		}
		if !m.PrivateData() || m.Start%minHeapAlignment != 0 || i+1 == len(mappings) {
			continue
		}
		rest := &mappings[i+1]
		if rest.Start == m.End && rest.PrivateAnonymous() && !rest.Readable && isHeapSize(rest.End-m.Start, m.Start) {
			heaps = append(heaps, m.Range)
		}
	}
	return span.Of(heaps...)
}

// isHeapSize reports whether a heap at an address can reserve so much: 64 MiB, or four huge pages of 2 MiB or 1 GiB.
func isHeapSize(size, start uint64) bool {
	return (size == 64<<20 || size == 8<<20 || size == 4<<30) && start%size == 0
}

// mappedPages returns the mapping of the chunk at an address, given the two words of its header. The result is empty
// unless they are those of a chunk that has a mapping to itself.
func mappedPages(chunk, before, field uint64) span.Range {
	// The first word says how far the chunk of an aligned block lies from the start of its mapping. From glibc 2.43 on,
	// it also has a flag for huge pages, and the size leaves out the room for one more header at the end.
	r := span.Range{Start: chunk - before&^1, End: chunk + field&^chunkFlags}
	if field&chunkFlags != isMapped || r.Start%arch.PageSize != 0 || r.Start > chunk || r.End <= chunk ||
		r.End%arch.PageSize != 0 && (r.End+chunkHeader)%arch.PageSize != 0 {
		return span.Range{}
	}
	return span.Pages(r)
}

func (glibc) MappingOfBlock(memory proc.Reader, address uint64) span.Range {
	header := proc.Words(memory, address-chunkHeader, 2)
	if header == nil {
		return span.Range{}
	}
	return mappedPages(address-chunkHeader, header[0], header[1])
}

// MappedChunk tries each page from the address downwards as the chunk's header, because the kernel merges adjacent
// mappings.
func (g glibc) MappedChunk(memory proc.Reader, mapping *proc.Mapping, address uint64) span.Range {
	const maxPages = 1 << 16
	if !mapping.PrivateData() {
		return span.Range{}
	}
	start := address &^ (arch.PageSize - 1)
	for n := 0; n < maxPages && start >= mapping.Start; n++ {
		if r := g.MappingOfBlock(memory, start+chunkHeader); r.Start == start && address < r.End && r.End <= mapping.End {
			return r
		}
		start -= arch.PageSize
	}
	return span.Range{}
}
