package leak

import "math/bits"

// A worklist holds the blocks whose edges are still to be followed. It returns them a segment at a time, sweeping up
// and down the heap like an elevator. Following pointers wherever they lead would miss the cache at every step in a
// large heap.
type worklist struct {
	lists [][]uint32
	// waiting has a bit for each segment whose list is not empty, and count says how many those are.
	waiting []uint64
	count   int
	// taken is the list that take returned last. spare holds earlier ones, whose memory is reused.
	taken  []uint32
	spare  [][]uint32
	at     int
	rising bool
}

func newWorklist(segments int) worklist {
	return worklist{lists: make([][]uint32, segments), waiting: make([]uint64, (segments+63)/64)}
}

func (w *worklist) push(id uint32) {
	segment := id >> segmentBits
	if len(w.lists[segment]) == 0 {
		w.waiting[segment/64] |= 1 << (segment % 64)
		w.count++
		if last := len(w.spare) - 1; last >= 0 {
			w.lists[segment], w.spare = w.spare[last], w.spare[:last]
		}
	}
	w.lists[segment] = append(w.lists[segment], id)
}

// take removes and returns the blocks of one segment, or nil if none are left. They are valid until the next call.
func (w *worklist) take() []uint32 {
	if w.count == 0 {
		return nil
	}
	for !w.advance() {
		w.rising = !w.rising
	}
	w.waiting[w.at/64] &^= 1 << (w.at % 64)
	w.count--
	const maxSpare = 64
	if len(w.spare) < maxSpare {
		w.spare = append(w.spare, w.taken[:0])
	}
	w.taken, w.lists[w.at] = w.lists[w.at], nil
	return w.taken
}

// advance moves to the nearest waiting segment in the current direction, starting with the current segment. It returns
// false if there is none.
func (w *worklist) advance() bool {
	word, bit := w.at/64, w.at%64
	if w.rising {
		for mask := ^uint64(0) << bit; word < len(w.waiting); word, mask = word+1, ^uint64(0) {
			if found := w.waiting[word] & mask; found != 0 {
				w.at = word*64 + bits.TrailingZeros64(found)
				return true
			}
		}
		return false
	}
	for mask := ^uint64(0) >> (63 - bit); word >= 0; word, mask = word-1, ^uint64(0) {
		if found := w.waiting[word] & mask; found != 0 {
			w.at = word*64 + bits.Len64(found) - 1
			return true
		}
	}
	return false
}
