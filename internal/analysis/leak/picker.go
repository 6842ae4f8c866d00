package leak

import (
	"math"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch/vector"
)

// A picker lists the words that a vector search marks. It reuses its memory, so a list is valid until the next call.
type picker struct {
	search  func(vector.Marks, []uint64)
	marks   vector.Marks
	indexes []uint32
	values  []uint64
}

// newPicker returns one for the words that lie within the bounds of the blocks, or a low tag beyond them.
func newPicker(blocks *heap.Index) *picker {
	low, extent := blocks.Bounds()
	return &picker{search: vector.Filter{Keep: math.MaxUint64, Low: low, Extent: extent + lowTags}.Mark}
}

// newSiftingPicker is for memory in which most of those words point to no block. It leaves out what a filter rules out.
func newSiftingPicker(blocks *heap.Index, filter *heap.Filter) *picker {
	withinBounds := newPicker(blocks).search
	return &picker{search: func(marks vector.Marks, words []uint64) {
		withinBounds(marks, words)
		filter.Sift(marks, words)
	}}
}

func (p *picker) indexesIn(words []uint64) []uint32 {
	p.marks.Reset(len(words))
	p.search(p.marks, words)
	p.indexes = p.marks.AppendTo(p.indexes[:0])
	return p.indexes
}

func (p *picker) valuesIn(words []uint64) []uint64 {
	values := p.values[:0]
	for _, i := range p.indexesIn(words) {
		values = append(values, words[i])
	}
	p.values = values
	return values
}

// seek returns the place of the first index that is at least wanted, in a sorted list. It starts from a place nearby.
func seek(indexes []uint32, near int, wanted uint32) int {
	for near > 0 && indexes[near-1] >= wanted {
		near--
	}
	for near < len(indexes) && indexes[near] < wanted {
		near++
	}
	return near
}
