package libc

import "slices"

const groupSize = 32

type smallChunk struct{ start, size, link uint64 }

// smallChunks finds chunks by address. It keeps them in groups, so that most of a search runs in firsts, the start of
// each group, which stays in the processor's cache.
type smallChunks struct {
	firsts []uint64
	groups [][]smallChunk
}

// add must be called in address order.
func (s *smallChunks) add(chunk smallChunk) {
	if len(s.groups) == 0 || len(s.groups[len(s.groups)-1]) == groupSize {
		s.firsts = append(s.firsts, chunk.start)
		s.groups = append(s.groups, make([]smallChunk, 0, groupSize))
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
