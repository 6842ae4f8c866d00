package leak

import (
	"math"

	"memtrack/internal/ledger/heap"
)

const (
	segmentBits = 14
	segmentSize = 1 << segmentBits

	// An edge is the number of the block that it points to. If interiorEdge is set in it, the next element is the
	// offset in that block.
	interiorEdge = 1 << 31
	// The offsets from disguisedEdge on stand for a tagged or unaligned pointer. They say how many bytes into its word
	// it begins. Real offsets stop at maxOffset.
	disguisedEdge = math.MaxUint32 - 7
	maxOffset     = disguisedEdge - 1

	// sparseBytes is the block size from which it pays to ask the kernel which pages were ever touched.
	sparseBytes = 2 * bufferBytes
)

// A segment holds the edges of a run of consecutive blocks.
type segment struct {
	// The edges of the i-th block are edges[ends[i]:ends[i+1]].
	ends  []uint32
	edges []uint32
	// slots runs parallel to edges, and says which word of its block holds each pointer. It is empty without
	// Process.Locate.
	slots []uint32
	// hints say whether a second look need read the blocks again.
	hints hints
}

type graph struct {
	*Process
	segments []segment
	// nodes holds a state and traits for each block.
	nodes []node
	// suppressed is set by the last call of Groups that had suppressions. It is nil before that.
	suppressed *suppressions
}

func (g *graph) edgesOf(id uint32) []uint32 {
	s, i := &g.segments[id>>segmentBits], id%segmentSize
	if s.edges == nil {
		return nil
	}
	return s.edges[s.ends[i]:s.ends[i+1]]
}

// appendEdges adds an edge for each word that points into a block other than self.
func appendEdges(edges []uint32, blocks *heap.Index, words []uint64, self uint32) []uint32 {
	previous := uint64(0)
	for _, word := range words {
		if !blocks.MayHold(word) || word == previous {
			continue
		}
		previous = word
		if id, offset, ok := blocks.Find(word); ok && id != self {
			edges = appendEdge(edges, id, offset)
		}
	}
	return edges
}

func appendEdge(edges []uint32, id uint32, offset uint64) []uint32 {
	if offset == 0 {
		return append(edges, id)
	}
	return append(edges, id|interiorEdge, uint32(min(offset, maxOffset)))
}

func newGraph(p *Process) *graph {
	count := p.Blocks.Len()
	return &graph{Process: p, segments: make([]segment, (count+segmentSize-1)/segmentSize), nodes: make([]node, count)}
}
