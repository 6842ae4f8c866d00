package leak

import (
	"math"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
)

func buildGraph(p *Process) (*graph, error) {
	g, disguised := newGraph(p), searchForHints(p)
	return g, p.inParallel(len(g.segments), func(buffer *readBuffer) func(int) error {
		b := &builder{graph: g, buffer: buffer, candidates: newPicker(p.Blocks)}
		b.hinter.blocks, b.hinter.disguised.search = p.Blocks, disguised
		if len(p.Constant) > 0 {
			b.constant = span.Range{Start: p.Constant[0].Start, End: p.Constant[len(p.Constant)-1].End}
		}
		return b.build
	})
}

// A builder is one worker that makes segments. It reuses its buffers from one segment to the next.
type builder struct {
	*graph
	buffer     *readBuffer
	blocks     []heap.Extent
	candidates *picker
	hinter     hinter

	// window is the latest copy of memory. picked lists its words that may be pointers, and targets has what
	// [heap.Index.FindStarts] says of each.
	window          []uint64
	picked, targets []uint32
	// runs has the words of the window that belong to each block of the batch.
	runs []run
	// constant spans Process.Constant.
	constant span.Range

	// first is the first block of the segment being built.
	first              uint32
	ends, edges, slots []uint32

	// lastTraits caches the traits that the blocks of lastSite have because of their site.
	lastSite   uint32
	lastTraits node
}

// A run is the whole words of a block, as indexes in a window.
type run struct{ from, to uint32 }

func (b *builder) build(index int) (err error) {
	b.first = uint32(index) << segmentBits
	count := min(segmentSize, b.Blocks.Len()-b.first)
	b.ends, b.edges, b.slots = slices.Grow(b.ends[:0], int(count)+1), b.edges[:0], b.slots[:0]
	b.blocks = b.Blocks.AppendExtents(slices.Grow(b.blocks[:0], int(count)), b.first, b.first+count)
	b.hinter.begin()
	for rest := b.blocks; len(rest) > 0 && err == nil; {
		window, count := batch(b.Process, rest)
		if span.Len(window) > bufferBytes {
			err = b.addHuge(&rest[0])
		} else {
			err = b.addBatch(rest[:count], window)
		}
		rest = rest[count:]
	}
	s := &b.segments[index]
	s.hints = b.hinter.finish()
	if len(b.edges) > 0 {
		b.begin(b.first + count)
		s.ends, s.edges, s.slots = slices.Clone(b.ends), b.edges, slices.Clone(b.slots)
		// The last segment has the large blocks, and no other needs the list after it.
		if index < len(b.segments)-1 {
			s.edges = slices.Clone(b.edges)
		}
	}
	return err
}

// begin ends the edge lists of all the blocks before id, so that further edges belong to id.
func (b *builder) begin(id uint32) {
	for len(b.ends) <= int(id-b.first) {
		b.ends = append(b.ends, uint32(len(b.edges)))
	}
}

// read moves the window, and looks up the pointers in it.
func (b *builder) read(r span.Range) (err error) {
	b.window, err = b.buffer.read(b.Memory, r)
	if err != nil || b.Locate {
		return err
	}
	b.hinter.noteDisguised(b.window)
	b.picked = b.candidates.indexesIn(b.window)
	b.targets = slices.Grow(b.targets[:0], len(b.picked))[:len(b.picked)]
	b.Blocks.FindStarts(b.targets, b.window, b.picked)
	b.edges = lists.Reserve(b.edges, 2*len(b.picked))
	return nil
}

func (b *builder) addBatch(blocks []heap.Extent, window span.Range) error {
	if err := b.read(window); err != nil {
		return err
	}
	b.locate(blocks, window.Start)
	b.addTraits(blocks)
	if !b.Locate {
		b.addEdges(blocks)
		return nil
	}
	for i, run := range b.runs {
		b.begin(blocks[i].ID)
		b.addLocated(b.window[run.from:run.to], blocks[i].ID, 0)
	}
	return nil
}

// locate sets the runs of a batch, whose window begins at an address.
func (b *builder) locate(blocks []heap.Extent, start uint64) {
	runs, hasSlop := slices.Grow(b.runs[:0], len(blocks))[:len(blocks)], b.Slop != libc.NoSlop
	for i := range blocks {
		block := &blocks[i]
		end := block.Address + block.Size - start
		from, to := (block.Address-start)/8, end/8
		if hasSlop {
			to = from + b.usableWords(block, start)
		}
		if end >= 8*to+hintBytes {
			b.hinter.note(b.window[to])
		}
		runs[i] = run{uint32(from), uint32(to)}
	}
	b.runs = runs
}

func (b *builder) usableWords(block *heap.Extent, start uint64) uint64 {
	slop := b.slopAt(block.Address)
	r := slop.Extent(block.Address, block.Size)
	return uint64(len(slop.Usable(b.window[(r.Start-start)/8:(r.End-start)/8], block.Size)))
}

// addTraits also shows the blocks to the watcher.
func (b *builder) addTraits(blocks []heap.Extent) {
	runs, nodes, minWatched := b.runs[:len(blocks)], b.nodes, b.MinWatched
	for i := range blocks {
		block, words := &blocks[i], b.window[runs[i].from:runs[i].to]
		if block.Site != b.lastSite {
			b.enterSite(block.Site)
		}
		if block.Size >= minWatched && b.Watch != nil {
			b.Watch(words, block.Address&^7)
		}
		nodes[block.ID] = b.lastTraits | traitsOf(words, block.Size, b.constant)
	}
}

func (b *builder) enterSite(site uint32) {
	b.lastSite, b.lastTraits = site, 0
	if b.Inherited(site) || b.Exempt(site) || b.HeldInside != nil && b.HeldInside(site) {
		b.lastTraits = keptByAnyPointer
	}
}

// addEdges adds the edges in the runs of a batch. A block that has begun already gets more.
func (b *builder) addEdges(blocks []heap.Extent) {
	picked, targets, place := b.picked, b.targets[:len(b.picked)], 0
	for i, run := range b.runs[:len(blocks)] {
		self := blocks[i].ID
		b.begin(self)
		// One word may be in two runs, where a block has slop or shares a word with the next.
		place = seek(picked, place, run.from)
		for previous := self; place < len(picked) && picked[place] < run.to; place++ {
			switch id := targets[place]; {
			case id == heap.NoBlock:
				b.addEdge(place, run, &blocks[i])
				previous = self
			case id != previous && id != self:
				b.edges, previous = append(b.edges, id), id
			}
		}
	}
}

// addEdge is for a picked word that is not known to point to the start of a small block.
func (b *builder) addEdge(place int, within run, holder *heap.Extent) {
	word := b.window[b.picked[place]]
	isRepeated := place > 0 && b.picked[place-1] >= within.from && b.window[b.picked[place-1]] == word
	if isRepeated || word-holder.Address < holder.Size {
		return
	}
	if b.Blocks.MayHold(word) {
		if id, offset, ok := b.Blocks.Find(word); ok {
			if id != holder.ID {
				b.edges = appendEdge(b.edges, id, offset)
			}
			return
		}
	}
	b.hinter.note(word)
}

// addHuge reads a block that does not fit the buffer, piece by piece.
func (b *builder) addHuge(block *heap.Extent) error {
	r := span.Range{Start: block.Address &^ 7, End: withSlop(b.Process, block).End}
	wholeEnd := b.slopAt(block.Address).Extent(block.Address, block.Size).End
	parts := span.Of(r)
	if block.Size >= sparseBytes {
		parts = b.Memory.Touched(r)
	}
	b.begin(block.ID)
	b.enterSite(block.Site)
	b.nodes[block.ID] = b.lastTraits
	last := uint64(0)
	for _, piece := range pieces(parts) {
		if err := b.read(piece); err != nil {
			return err
		}
		words := b.window[:(min(piece.End, wholeEnd)-piece.Start)/8]
		if piece.Start == r.Start {
			b.nodes[block.ID] |= traitsOf(words, block.Size, b.constant)
		}
		if b.Watch != nil {
			b.Watch(words, piece.Start)
		}
		if b.Locate {
			b.addLocated(words, block.ID, (piece.Start-r.Start)/8)
			continue
		}
		b.runs = append(b.runs[:0], run{0, uint32(len(words))})
		b.addEdges([]heap.Extent{*block})
		b.hinter.noteAcross(last, b.window[0])
		last = b.window[len(b.window)-1]
		if piece.End > wholeEnd {
			b.hinter.note(last)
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
