package leak

import "math/bits"

// A front hands out the blocks whose edges are still to be followed a segment at a time, sweeping up and down the heap
// like a lift. Following pointers wherever they lead would miss the cache at every step of a large heap.
type front struct {
	lists [][]uint32
	// waiting has a bit for each segment whose list is not empty, and count says how many those are.
	waiting []uint64
	count   int
	// taken is the list last handed out, and spare holds those before it, for their memory.
	taken  []uint32
	spare  [][]uint32
	at     int
	rising bool
}

func newFront(segments int) front {
	return front{lists: make([][]uint32, segments), waiting: make([]uint64, (segments+63)/64)}
}

func (f *front) push(id uint32) {
	segment := id >> segmentBits
	if len(f.lists[segment]) == 0 {
		f.waiting[segment/64] |= 1 << (segment % 64)
		f.count++
		if last := len(f.spare) - 1; last >= 0 {
			f.lists[segment], f.spare = f.spare[last], f.spare[:last]
		}
	}
	f.lists[segment] = append(f.lists[segment], id)
}

// take returns blocks of one segment, which are valid until the next call, or nil if there are none.
func (f *front) take() []uint32 {
	if f.count == 0 {
		return nil
	}
	for !f.advance() {
		f.rising = !f.rising
	}
	f.waiting[f.at/64] &^= 1 << (f.at % 64)
	f.count--
	const maxSpare = 64
	if len(f.spare) < maxSpare {
		f.spare = append(f.spare, f.taken[:0])
	}
	f.taken, f.lists[f.at] = f.lists[f.at], nil
	return f.taken
}

// advance moves to the nearest waiting segment in the present direction, which may be this one.
func (f *front) advance() bool {
	word, bit := f.at/64, f.at%64
	if f.rising {
		for mask := ^uint64(0) << bit; word < len(f.waiting); word, mask = word+1, ^uint64(0) {
			if found := f.waiting[word] & mask; found != 0 {
				f.at = word*64 + bits.TrailingZeros64(found)
				return true
			}
		}
		return false
	}
	for mask := ^uint64(0) >> (63 - bit); word >= 0; word, mask = word-1, ^uint64(0) {
		if found := f.waiting[word] & mask; found != 0 {
			f.at = word*64 + bits.Len64(found) - 1
			return true
		}
	}
	return false
}
