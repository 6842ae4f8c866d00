package leak

import (
	"encoding/binary"
	"iter"
	"math"
	"unsafe"

	"memtrack/internal/ledger/heap"
)

// A selection is a test of nodes, as a table.
type selection struct {
	wanted         [math.MaxUint8 + 1]bool
	wantsReachable bool
}

func newSelection(passes func(node) bool) *selection {
	s := new(selection)
	for n := range s.wanted {
		s.wanted[n] = passes(node(n))
		s.wantsReachable = s.wantsReachable || s.wanted[n] && node(n)&stateMask == reachable
	}
	return s
}

// runs yields ranges of numbers outside which no node is wanted. It is quick over a large heap in which few are.
func (s *selection) runs(nodes []node) iter.Seq2[uint32, uint32] {
	return func(yield func(from, to uint32) bool) {
		for from := 0; from < len(nodes); from += strideSize {
			to, first := min(from+strideSize, len(nodes)), from
			if !s.wantsReachable {
				first += countReachable(nodes[first:to])
			}
			for first < to && !s.wanted[nodes[first]] {
				first++
			}
			if first < to && !yield(uint32(first), uint32(to)) {
				return
			}
		}
	}
}

// countReachable returns how many nodes at the start of a list are reachable, rounded down to a multiple of 8.
func countReachable(nodes []node) (count int) {
	const each = 0x0101_0101_0101_0101
	rest := unsafe.Slice((*byte)(unsafe.SliceData(nodes)), len(nodes))
	for len(rest) >= 8 && binary.NativeEndian.Uint64(rest)&(each*stateMask) == each*uint64(reachable) {
		rest = rest[8:]
	}
	return len(nodes) - len(rest)
}

func (g *graph) blocksIn(state node) iter.Seq2[uint32, heap.Block] {
	return g.blocksWhere(func(n node) bool { return n&stateMask == state })
}

// blocksWhere yields the blocks whose nodes pass a test.
func (g *graph) blocksWhere(passes func(node) bool) iter.Seq2[uint32, heap.Block] {
	return func(yield func(uint32, heap.Block) bool) {
		s := newSelection(passes)
		for from, to := range s.runs(g.nodes) {
			for id, block := range g.Blocks.Blocks(from, to) {
				if s.wanted[g.nodes[id]] && !yield(id, block) {
					return
				}
			}
		}
	}
}

// extentsIn is a faster blocksIn, for where a block's place and site are enough.
func (g *graph) extentsIn(state node) iter.Seq[heap.Extent] {
	return func(yield func(heap.Extent) bool) {
		var extents []heap.Extent
		for from, to := range newSelection(func(n node) bool { return n&stateMask == state }).runs(g.nodes) {
			extents = g.Blocks.AppendExtents(extents[:0], from, to)
			for _, extent := range extents {
				if g.state(extent.ID) == state && !yield(extent) {
					return
				}
			}
		}
	}
}
