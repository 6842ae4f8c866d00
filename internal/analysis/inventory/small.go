package inventory

import "slices"

// groupSize is how many small chunks are kept together.
const groupSize = 32

type smallChunk struct{ start, size, link uint64 }

// smallChunks finds chunks by address. Most of a search is in firsts, which stays in the processor's cache.
type smallChunks struct {
	firsts []uint64
	groups [][]smallChunk
}

// add takes chunks in the order of their addresses.
func (s *smallChunks) add(chunk smallChunk) {
	if len(s.groups) == 0 || len(s.groups[len(s.groups)-1]) == groupSize {
		s.firsts, s.groups = append(s.firsts, chunk.start), append(s.groups, make([]smallChunk, 0, groupSize))
	}
	last := &s.groups[len(s.groups)-1]
	*last = append(*last, chunk)
}

func (s *smallChunks) find(start uint64) (smallChunk, bool) {
	if after, _ := slices.BinarySearch(s.firsts, start+1); after > 0 {
		for _, chunk := range s.groups[after-1] {
			if chunk.start == start {
				return chunk, true
			}
		}
	}
	return smallChunk{}, false
}
