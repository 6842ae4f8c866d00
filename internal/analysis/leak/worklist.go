package leak

import "math/bits"

// A stride is the blocks whose pending bits one summary word covers.
const strideSize = 64 * 64

// A worklist holds the blocks whose edges are still to be followed. It returns them a stride at a time and in the
// order of their numbers, sweeping up and down the heap like an elevator. Following pointers wherever they lead would
// miss the cache at every step in a large heap.
type worklist struct {
	// pending has a bit for each block, and summaries has one for each word of pending that is not 0.
	pending, summaries []uint64
	// waiting has a bit for each stride that has pending blocks, and count says how many those are.
	waiting []uint64
	count   int
	// taken is the list that take returned last.
	taken  []uint32
	at     int
	rising bool
}

func newWorklist(blocks int) worklist {
	strides := (blocks + strideSize - 1) / strideSize
	return worklist{
		pending:   make([]uint64, (blocks+63)/64),
		summaries: make([]uint64, strides), waiting: make([]uint64, (strides+63)/64),
	}
}

func (w *worklist) push(id uint32) {
	stride := id / strideSize
	if w.summaries[stride] == 0 {
		w.waiting[stride/64] |= 1 << (stride % 64)
		w.count++
	}
	w.summaries[stride] |= 1 << (id / 64 % 64)
	w.pending[id/64] |= 1 << (id % 64)
}

// take removes and returns the blocks of one stride, or nil if none are left. They are valid until the next call.
func (w *worklist) take() []uint32 {
	if w.count == 0 {
		return nil
	}
	for w.summaries[w.at] == 0 && !w.advance() {
		w.rising = !w.rising
	}
	w.waiting[w.at/64] &^= 1 << (w.at % 64)
	w.count--
	taken := w.taken[:0]
	for summary := w.summaries[w.at]; summary != 0; summary &= summary - 1 {
		word := w.at*64 + bits.TrailingZeros64(summary)
		for pending := w.pending[word]; pending != 0; pending &= pending - 1 {
			taken = append(taken, uint32(word*64+bits.TrailingZeros64(pending)))
		}
		w.pending[word] = 0
	}
	w.summaries[w.at], w.taken = 0, taken
	return taken
}

// advance moves to the nearest waiting stride in the current direction. It returns false if there is none.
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
