package leak

import (
	"iter"
	"slices"
	"sync/atomic"

	"memtrack/internal/ledger/heap"
)

const (
	filterBits = 1 << 18
	// filterShift makes each bit stand for only 512 bytes, because sampled blocks are few and far apart, while pointers
	// to their neighbours are many.
	filterShift = 9
)

// A filter quickly rules out words that point into none of a few blocks. It is a bitmap indexed by a hash of the
// address.
type filter [filterBits / 64]uint64

func newFilter(blocks iter.Seq2[uint32, heap.Block]) *filter {
	f := new(filter)
	for _, block := range blocks {
		f.add(block.Address>>filterShift, (block.Address+block.Size)>>filterShift+1)
	}
	return f
}

// add sets the bits in [from, to), a word of them at a time.
func (f *filter) add(from, to uint64) {
	for to = min(to, from+filterBits); from < to; {
		count := min(64-from%64, to-from)
		f[from%filterBits/64] |= (1<<count - 1) << (from % 64)
		from += count
	}
}

func (f *filter) mayHold(word uint64) bool {
	return f[word>>(filterShift+6)%(filterBits/64)]&(1<<(word>>filterShift%64)) != 0
}

// keep removes from a list the indexes of the words that the filter rules out.
func (f *filter) keep(words []uint64, indexes []uint32) []uint32 {
	kept := indexes[:0]
	for _, i := range indexes {
		if f.mayHold(words[i]) {
			kept = append(kept, i)
		}
	}
	return kept
}

// ScanSampled finds the sampled blocks to which no word of the roots points. The blocks that were not sampled are
// unknown, so the roots must cover all of the heap, and a block that anything points into cannot be judged.
func ScanSampled(p *Process) (*Result, error) {
	seen := make([]atomic.Bool, p.Blocks.Len())
	near := newFilter(p.Blocks.Blocks(0, p.Blocks.Len()))
	start := func() func([]uint64, uint64) {
		candidates := newPicker(p.Blocks)
		return func(words []uint64, address uint64) {
			for _, i := range near.keep(words, candidates.indexesIn(words)) {
				id, offset, ok := p.Blocks.Find(words[i])
				if !ok || seen[id].Load() {
					continue
				}
				// A block's pointer to itself does not keep it alive.
				if at := address + uint64(i)*8 - (words[i] - offset); at >= p.Blocks.Block(id).Size {
					seen[id].Store(true)
				}
			}
		}
	}
	visit := start()
	visit(p.Registers, 0)
	visit(p.StackPointers, 0)
	if err := p.readRoots(start); err != nil {
		return nil, err
	}
	result := Unscanned(p)
	for id, block := range p.Blocks.Blocks(0, p.Blocks.Len()) {
		if !seen[id].Load() && !block.Ignored && !p.Exempt(block.Site) {
			result.setState(id, definite)
		}
	}
	if !hasOwn(result.graph, node.isLost) {
		return result, nil
	}
	return result, acquit(result)
}

// acquit takes a second look at the sampled blocks that seem lost.
func acquit(r *Result) error {
	r.second = newSecondLook(r.graph)
	if err := r.second.lookAgain(definite, true); err != nil {
		return err
	}
	for _, pointer := range slices.Concat(r.PointersAmong(r.Registers), r.KernelPointers()) {
		r.setState(pointer.Block, unjudged)
	}
	for _, s := range r.second.inRoots {
		r.setState(s.to, unjudged)
	}
	r.Undecided = r.second.excuse(unjudged)
	return nil
}

// Unscanned returns the result for a process that could not be scanned, in which every block is unfreed. It uses
// only p.Blocks and p.Inherited.
func Unscanned(p *Process) *Result {
	g := newGraph(p)
	for id := range g.nodes {
		g.nodes[id] = unjudged
	}
	return &Result{graph: g}
}
