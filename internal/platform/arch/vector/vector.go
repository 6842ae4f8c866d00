// Package vector picks out the few words of a copy of memory that deserve a closer look, many words at a time.
//
// A search may mark more words than it was asked for, and never marks fewer. So a processor that has no vector
// instructions gives the same results, only later.
package vector

import (
	"iter"
	"math/bits"
	"slices"
)

// group is how many words the vector code takes at a time. They make one byte of Marks.
const group = 8

// Marks has a bit for each word of a slice. A search sets bits, and clears none.
type Marks []uint64

// Reset makes room for that many words, and unmarks them.
func (m *Marks) Reset(words int) {
	*m = slices.Grow((*m)[:0], (words+63)/64)[:(words+63)/64]
	clear(*m)
}

func (m Marks) set(index int) { m[index/64] |= 1 << (index % 64) }

// All yields the indexes of the marked words, in order.
func (m Marks) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// AppendTo appends the indexes of the marked words to a list, in order.
func (m Marks) AppendTo(indexes []uint32) []uint32 {
	count, marked := len(indexes), 0
	for _, word := range m {
		marked += bits.OnesCount64(word)
	}
	indexes = slices.Grow(indexes, marked)[:count+marked]
	for i := range m.All() {
		indexes[count] = uint32(i)
		count++
	}
	return indexes
}

// A Filter passes the values that lie in [Low, Low+Extent), once they have lost the bits that are not in Keep.
type Filter struct{ Keep, Low, Extent uint64 }

// Mark marks the words that pass.
func (f Filter) Mark(marks Marks, words []uint64) {
	for i := markAligned(marks[:(len(words)+63)/64], words, f); i < len(words); i++ {
		if words[i]&f.Keep-f.Low < f.Extent {
			marks.set(i)
		}
	}
}

// MarkTagged marks the words that pass, but only because they have lost bits.
func (f Filter) MarkTagged(marks Marks, words []uint64) {
	for i := markTagged(marks[:(len(words)+63)/64], words, f); i < len(words); i++ {
		if words[i]&f.Keep-f.Low < f.Extent && words[i]&^f.Keep != 0 {
			marks.set(i)
		}
	}
}

// MarkUnaligned marks the words in which 8 bytes that pass begin at any byte but the first.
func (f Filter) MarkUnaligned(marks Marks, words []uint64) {
	marks.setFrom(markUnaligned(marks[:(len(words)+63)/64], words, f), len(words))
}

func (m Marks) setFrom(from, to int) {
	for i := from; i < to; i++ {
		m.set(i)
	}
}

// PrefixShift is the lowest bit of an address's prefix, which has 15 bits. A process's blocks have few prefixes.
const PrefixShift = 32

// Prefixes are two ranges of prefixes, which must not include 0. Each is its first and its last.
type Prefixes [2][2]uint16

// Cover returns the narrowest ranges that have all of some prefixes, which are in order. There must be at least one.
func Cover(prefixes []uint16) Prefixes {
	first, last := prefixes[0], prefixes[len(prefixes)-1]
	cover := Prefixes{{first, last}, {last, last}}
	widest := uint16(0)
	for i := 1; i < len(prefixes); i++ {
		if gap := prefixes[i] - prefixes[i-1]; gap > widest {
			widest, cover = gap, Prefixes{{first, prefixes[i-1]}, {prefixes[i], last}}
		}
	}
	return cover
}

// MarkDisguised marks the words in which an address with one of the prefixes begins, if it is unaligned or has a tag in
// the bits above its prefix. It is several times as fast as [Filter.MarkUnaligned].
func (p Prefixes) MarkDisguised(marks Marks, words []uint64) {
	marks.setFrom(markPrefixes(marks[:(len(words)+63)/64], words, p), len(words))
}
