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
	// minMappedChunk is the size from which malloc, by default, gives a chunk a mapping to itself.
	minMappedChunk = 128 << 10

	previousInUse = 1
	isMapped      = 2
	chunkFlags    = 7
)

// The heaps of a thread arena are aligned to their maximum size, which is 64 MiB, or 8 MiB with huge pages. Each starts
// with a heap_info, and in an arena's first heap the arena follows that.
const (
	minHeapAlignment = 8 << 20
	maxHeapBytes     = 64 << 20
	maxHeapInfo      = 128
)

// An arena is a struct malloc_state, which is the same from glibc 2.27 to 2.42. Its lists are the fast bins, top,
// last_remainder, and then 127 bins of two words each.
const (
	fastBins       = 10
	arenaListBytes = 8 * (fastBins + 2 + 2*127)
	// The tail follows the lists: a bitmap of the bins, two links and three counters.
	arenaTailBytes = 56
	arenaBytes     = 2200
)

func (glibc) Slop() Slop { return ChunkSlop }

// isFirstInPage reports whether a block's chunk starts a page, as a mapped chunk does.
func isFirstInPage(address uint64) bool { return address&(arch.PageSize-1) == chunkHeader }

func (glibc) MayBeMapped(address uint64) bool { return isFirstInPage(address) }

// MainArena finds main_arena. Its lists point to chunk headers, which overlap the ends of live blocks.
func (glibc) MainArena(p *Process) span.Range {
	for i := range p.Mappings {
		m := &p.Mappings[i]
		if !m.Writable || m.Anonymous() || !p.Layout.Libc.Contains(m.Start) {
			continue
		}
		if lists := findArenaLists(p.Memory, m.Range); lists.End != 0 {
			return lists
		}
	}
	return span.Range{}
}

// findArenaLists searches a range for the lists of an arena, and returns an empty range if it has none. It looks for
// the last bin, which is never used: both words of an empty bin point two words before the bin.
func findArenaLists(memory proc.Reader, within span.Range) span.Range {
	words := proc.Words(memory, within.Start, int(span.Len(within))/8)
	for i := len(words) - 2; i >= 0; i-- {
		if bin := within.Start + uint64(8*i); words[i] == bin-chunkHeader && words[i+1] == words[i] {
			return span.Range{Start: bin + 16 - arenaListBytes, End: bin + 16}
		}
	}
	return span.Range{}
}

// heapInfo is the start of glibc's heap_info. A heap is writable up to protected, and holds chunks up to size.
type heapInfo struct{ arena, previous, size, protected uint64 }

func readHeapInfo(memory proc.Reader, address uint64) (heapInfo, bool) {
	words := proc.Words(memory, address, 4)
	if words == nil {
		return heapInfo{}, false
	}
	return heapInfo{arena: words[0], previous: words[1], size: words[2], protected: words[3]}, true
}

func (h heapInfo) isPlausible(data span.Set) bool {
	return h.arena%minHeapAlignment-1 < maxHeapInfo && data.Contains(h.arena) && h.previous%minHeapAlignment == 0 &&
		h.size > 0 && h.size <= h.protected && h.protected <= maxHeapBytes && (h.size|h.protected)%arch.PageSize == 0
}

// ThreadHeaps returns the writable part of each heap that starts with a plausible heap_info.
func (glibc) ThreadHeaps(p *Process) (heaps []span.Range) {
	for _, r := range p.Data {
		for base := (r.Start + minHeapAlignment - 1) &^ (minHeapAlignment - 1); base < r.End; base += minHeapAlignment {
			if len(p.Memory.Touched(span.Range{Start: base, End: base + arch.PageSize})) == 0 {
				continue
			}
			if info, ok := readHeapInfo(p.Memory, base); ok && info.isPlausible(p.Data) {
				heaps = append(heaps, span.Range{Start: base, End: base + info.protected})
			}
		}
	}
	return heaps
}

// GuessHeaps takes for a thread arena's heap the writable start of an aligned 64 MiB whose rest is inaccessible.
func (glibc) GuessHeaps(mappings []proc.Mapping) span.Set {
	var heaps []span.Range
	for i := range mappings {
		m := &mappings[i]
		if m.Path == "[heap]" {
			heaps = append(heaps, m.Range)
		}
		if m.Path != "" || !m.Writable || m.Start%maxHeapBytes != 0 || i+1 == len(mappings) {
			continue
		}
		if rest := &mappings[i+1]; rest.Start == m.End && rest.Path == "" && !rest.Readable && rest.End%maxHeapBytes == 0 {
			heaps = append(heaps, m.Range)
		}
	}
	return span.Of(heaps...)
}

// mappedSize returns the size in the second word of a mapped chunk's header, or 0 if the word is no such size.
func mappedSize(field uint64) uint64 {
	if field&(arch.PageSize-1) != isMapped {
		return 0
	}
	return field - isMapped
}

// MappedChunk tries each page from the address downwards as the chunk's header, because the kernel merges adjacent
// mappings.
func (glibc) MappedChunk(memory proc.Reader, mapping *proc.Mapping, address uint64) span.Range {
	const maxPages = 1 << 16
	if mapping.Path != "" || !mapping.Writable || mapping.Shared {
		return span.Range{}
	}
	start := address &^ (arch.PageSize - 1)
	for n := 0; n < maxPages && start >= mapping.Start; n++ {
		size := mappedSize(proc.Word(memory, start+sizeField))
		if size > address-start && size <= mapping.End-start && proc.Word(memory, start) == 0 {
			return span.Range{Start: start, End: start + size}
		}
		start -= arch.PageSize
	}
	return span.Range{}
}
