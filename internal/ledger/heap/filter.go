package heap

import "math/bits"

const (
	filterBits = 1 << 18
	// maxSetBits keeps down the share of distant addresses that pass.
	maxSetBits = filterBits / 8
	// minFilterShift makes a bit stand for at least 256 bytes.
	minFilterShift = 8
)

// A Filter quickly rules out most addresses that lie in none of some blocks. It has a bit for each stretch of
// addresses, which is set if a block touches it. Distant stretches share bits.
type Filter struct {
	shift uint8
	words [filterBits / 64]uint64
}

// NewFilter returns an empty filter for blocks that have so many bytes in all. The fewer, the finer it is.
func NewFilter(bytes uint64) *Filter {
	return &Filter{shift: uint8(max(minFilterShift, bits.Len64(bytes/maxSetBits)))}
}

// Add takes in a block, and the address just past its end.
func (f *Filter) Add(address, size uint64) {
	from, to := address>>f.shift, (address+size)>>f.shift+1
	for to = min(to, from+filterBits); from < to; {
		count := min(64-from%64, to-from)
		f.words[from%filterBits/64] |= (1<<count - 1) << (from % 64)
		from += count
	}
}

func (f *Filter) bit(address uint64) uint64 {
	stretch := address >> (f.shift & 63)
	return f.words[stretch%filterBits/64] >> (stretch % 64) & 1
}

// MayHold reports false only if no block that was added holds the address.
func (f *Filter) MayHold(address uint64) bool { return f.bit(address) != 0 }

// Sift takes a bit for each word, and clears those of the words that the filter rules out. It does not branch on the
// words, so it is faster than a loop over MayHold.
func (f *Filter) Sift(marks, words []uint64) {
	for i, marked := range marks {
		kept := uint64(0)
		for ; marked != 0; marked &= marked - 1 {
			place := bits.TrailingZeros64(marked)
			kept |= f.bit(words[64*i+place]) << (place & 63)
		}
		marks[i] = kept
	}
}
