package leak

import (
	"math"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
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
		switch id, offset, ok := blocks.Find(word); {
		case !ok || id == self:
		case offset == 0:
			edges = append(edges, id)
		default:
			edges = append(edges, id|interiorEdge, uint32(min(offset, maxOffset)))
		}
	}
	return edges
}

func newGraph(p *Process) *graph {
	count := p.Blocks.Len()
	return &graph{Process: p, segments: make([]segment, (count+segmentSize-1)/segmentSize), nodes: make([]node, count)}
}

func buildGraph(p *Process) (*graph, error) {
	g := newGraph(p)
	return g, p.inParallel(len(g.segments), func(buffer *readBuffer) func(int) error {
		return (&builder{graph: g, buffer: buffer}).build
	})
}

// A builder is one worker that makes segments. It reuses its buffers from one segment to the next.
type builder struct {
	*graph
	buffer *readBuffer
	// batch holds blocks that lie so close together that one read of window copies them all.
	batch  []batched
	window span.Range

	// first is the first block of the segment being built.
	first              uint32
	ends, edges, slots []uint32

	// lastKept caches whether the blocks of lastSite are kept by any pointer.
	lastSite uint32
	lastKept bool
}

type batched struct {
	// extent is the memory to read for the block.
	extent span.Range
	size   uint64
	id     uint32
	slop   libc.Slop
}

func (b *builder) build(index int) error {
	b.first = uint32(index) << segmentBits
	count := min(segmentSize, b.Blocks.Len()-b.first)
	b.ends, b.edges, b.slots = append(b.ends[:0], 0), b.edges[:0], b.slots[:0]
	for id, block := range b.Blocks.Blocks(b.first, b.first+count) {
		if block.Site != b.lastSite {
			b.lastSite = block.Site
			b.lastKept = b.Inherited(block.Site) || b.Exempt(block.Site) || b.HeldInside != nil && b.HeldInside(block.Site)
		}
		if b.lastKept {
			b.nodes[id] |= keptByAnyPointer
		}
		slop := b.slopAt(block.Address)
		if err := b.add(batched{slop.Extent(block.Address, block.Size), block.Size, id, slop}); err != nil {
			return err
		}
	}
	if err := b.flush(); err != nil || len(b.edges) == 0 {
		return err
	}
	b.begin(b.first + count)
	b.segments[index] = segment{slices.Clone(b.ends), slices.Clone(b.edges), slices.Clone(b.slots)}
	return nil
}

// begin ends the edge lists of all the blocks before id, so that further edges belong to id.
func (b *builder) begin(id uint32) {
	for len(b.ends) <= int(id-b.first) {
		b.ends = append(b.ends, uint32(len(b.edges)))
	}
}

func (b *builder) add(block batched) error {
	r := block.extent
	// A gap of less than a page is safe to read, because it lies in the pages of the blocks on either side.
	if w := b.window; len(b.batch) > 0 &&
		(r.Start < w.Start || r.Start >= w.End+arch.PageSize || r.End > w.Start+bufferBytes) {
		if err := b.flush(); err != nil {
			return err
		}
	}
	if span.Len(r) > bufferBytes {
		return b.addHuge(block)
	}
	if len(b.batch) == 0 {
		b.window = r
	}
	b.window.End = max(b.window.End, r.End)
	b.batch = append(b.batch, block)
	return nil
}

func (b *builder) flush() error {
	if len(b.batch) == 0 {
		return nil
	}
	window, err := b.buffer.read(b.Memory, b.window)
	if err != nil {
		return err
	}
	for _, block := range b.batch {
		r := block.extent
		words := block.slop.Usable(window[(r.Start-b.window.Start)/8:(r.End-b.window.Start)/8], block.size)
		b.begin(block.id)
		b.nodes[block.id] |= b.traitsOf(words, block.size)
		if block.size >= b.MinWatched && b.Watch != nil {
			b.Watch(words, r.Start+block.slop.HeaderBytes())
		}
		if b.Locate {
			b.addLocated(words, block.id, 0)
		} else {
			b.edges = appendEdges(b.edges, b.Blocks, words, block.id)
		}
	}
	b.batch = b.batch[:0]
	return nil
}

// addHuge reads a block that does not fit the buffer, piece by piece.
func (b *builder) addHuge(block batched) error {
	r := block.extent
	r.Start += block.slop.HeaderBytes()
	parts := span.Of(r)
	if block.size >= sparseBytes {
		parts = b.Memory.Touched(r)
	}
	b.begin(block.id)
	for _, piece := range pieces(parts) {
		words, err := b.buffer.read(b.Memory, piece)
		if err != nil {
			return err
		}
		if piece.Start == r.Start {
			b.nodes[block.id] |= b.traitsOf(words, block.size)
		}
		if b.Watch != nil {
			b.Watch(words, piece.Start)
		}
		if b.Locate {
			b.addLocated(words, block.id, (piece.Start-r.Start)/8)
		} else {
			b.edges = appendEdges(b.edges, b.Blocks, words, block.id)
		}
	}
	return nil
}

// addLocated adds the edges of a run of a block's words, together with their slots.
func (b *builder) addLocated(words []uint64, self uint32, firstSlot uint64) {
	for i, word := range words {
		if b.Blocks.MayHold(word) && (i == 0 || word != words[i-1]) {
			b.edges = appendEdges(b.edges, b.Blocks, words[i:i+1], self)
			for len(b.slots) < len(b.edges) {
				b.slots = append(b.slots, uint32(min(firstSlot+uint64(i), math.MaxUint32)))
			}
		}
	}
}
