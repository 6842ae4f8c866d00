package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
)

// An arena is a struct malloc_state. It has a lock and flags, perhaps fast bins, and then these words: top,
// last_remainder, 127 bins of two words each, a bitmap of the bins, two links and three counters.
const (
	topWord       = 0
	lastBinWord   = topWord + 2 + 2*126
	nextWord      = lastBinWord + 4
	systemWord    = nextWord + 3
	maxSystemWord = systemWord + 1
	arenaWords    = maxSystemWord + 1
)

const (
	fastBins = 10
	// notContiguous is set in the main arena's first word once it has taken memory by mmap.
	notContiguous = 2 << 32
	// maxArenas bounds the walk along the ring of arenas.
	maxArenas = 1 << 16
)

// An arenaLayout gives what differs between versions: the offset of top, and how many fast bins lie just before it.
type arenaLayout struct{ topOffset, fastBins uint64 }

// arenaLayouts are those of glibc 2.27 to 2.42, of 2.43, and up to 2.26. Each is tried against the process's arenas.
var arenaLayouts = []arenaLayout{{96, fastBins}, {8, 0}, {88, fastBins}}

type arena struct {
	// record is the whole struct. lists is the part that points to chunks.
	record, lists span.Range
	fast          []uint64
	top, next     uint64
	// systemBytes is how much memory the arena has taken from the kernel.
	systemBytes uint64
	contiguous  bool
}

// isEmptyBin recognises a bin with no chunks: both of its words point two words before it.
func isEmptyBin(words []uint64, address uint64) bool {
	return words[0] == address-chunkHeader && words[1] == words[0]
}

// read returns false unless an arena of this layout starts at the address. Its last bin is never used.
func (l arenaLayout) read(memory proc.Reader, start uint64) (arena, bool) {
	all := proc.Words(memory, start, int(l.topOffset/8)+arenaWords)
	if all == nil {
		return arena{}, false
	}
	top, words := start+l.topOffset, all[l.topOffset/8:]
	return arena{
		record: span.Range{Start: start, End: top + 8*arenaWords},
		lists:  span.Range{Start: top - 8*l.fastBins, End: top + 8*(lastBinWord+2)},
		fast:   all[l.topOffset/8-l.fastBins:][:l.fastBins],
		top:    words[topWord], next: words[nextWord],
		systemBytes: words[systemWord], contiguous: all[0]&notContiguous == 0,
	}, isEmptyBin(words[lastBinWord:], top+8*lastBinWord) && words[systemWord] <= words[maxSystemWord]
}

// readRing returns the arena at an address and all that follow it, or nil unless the last one leads back to the first.
func (l arenaLayout) readRing(memory proc.Reader, first uint64) (ring []arena) {
	for at := first; len(ring) < maxArenas; {
		a, ok := l.read(memory, at)
		if !ok {
			return nil
		}
		ring, at = append(ring, a), a.next
		if at == first {
			return ring
		}
	}
	return nil
}

// findArenas returns all arenas, the main one first. There are none if malloc has not run yet, or if no layout fits.
func findArenas(p *Process) []arena {
	if !p.searchedArenas {
		p.arenas, p.searchedArenas = searchArenas(p), true
	}
	return p.arenas
}

// searchArenas looks for the last bin of main_arena in the library's data.
func searchArenas(p *Process) []arena {
	for i := range p.Mappings {
		m := &p.Mappings[i]
		if !m.Writable || m.Anonymous() || !p.Layout.Libc.Contains(m.Start) {
			continue
		}
		words := proc.Words(p.Memory, m.Start, int(span.Len(m.Range))/8)
		for word := len(words) - 2; word >= lastBinWord; word-- {
			bin := m.Start + uint64(8*word)
			if !isEmptyBin(words[word:], bin) {
				continue
			}
			for _, layout := range arenaLayouts {
				if ring := layout.readRing(p.Memory, bin-8*lastBinWord-layout.topOffset); ring != nil {
					return ring
				}
			}
		}
	}
	return nil
}

// MainArena returns the lists of main_arena. They point to chunk headers, which overlap the ends of live blocks.
func (glibc) MainArena(p *Process) span.Range {
	if arenas := findArenas(p); arenas != nil {
		return arenas[0].lists
	}
	return span.Range{}
}

func (glibc) KnowsHeap(p *Process) bool { return findArenas(p) != nil }
