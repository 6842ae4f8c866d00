package ledger

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// A group of words has one bit for each.
const groupWords = 64

// retiredWords is the memory of the chunks that client requests have freed, until it has another use. It changes at
// every request, so it is a bitmap, indexed by the number of a group.
type retiredWords map[uint64]uint64

// maskOf returns the bits of a group for the words from first up to end.
func maskOf(group, first, end uint64) uint64 {
	base := group * groupWords
	if end <= base || first >= base+groupWords {
		return 0
	}
	return ^uint64(0) << (max(first, base) - base) &^ (^uint64(0) << (end - base))
}

// add takes the words that lie wholly in a range, up to a limit that keeps a wrong size from filling the memory.
func (r retiredWords) add(start, size uint64) {
	const maxBytes = 16 << 20
	first, end := (start+arch.WordSize-1)/arch.WordSize, (start+min(size, maxBytes))/arch.WordSize
	for group := first / groupWords; group*groupWords < end; group++ {
		r[group] |= maskOf(group, first, end)
	}
}

// remove takes out every word that a range touches.
func (r retiredWords) remove(start, size uint64) {
	first, end := start/arch.WordSize, (start+size+arch.WordSize-1)/arch.WordSize
	removeFrom := func(group uint64) {
		if rest := r[group] &^ maskOf(group, first, end); rest != 0 {
			r[group] = rest
		} else {
			delete(r, group)
		}
	}
	// Visit the groups of the range, or those of the map, whichever are fewer.
	if (end-first)/groupWords >= uint64(len(r)) {
		for group := range r {
			removeFrom(group)
		}
		return
	}
	for group := first / groupWords; group*groupWords < end; group++ {
		removeFrom(group)
	}
}

func (r retiredWords) set() (ranges span.Set) {
	for _, group := range slices.Sorted(maps.Keys(r)) {
		for bits, word := r[group], group*groupWords; bits != 0; bits, word = bits>>1, word+1 {
			if bits&1 != 0 {
				ranges = span.Extend(ranges, span.Range{Start: word * arch.WordSize, End: (word + 1) * arch.WordSize})
			}
		}
	}
	return ranges
}
