package leak

import (
	"slices"
	"sync/atomic"

	"memtrack/internal/ledger/heap"
)

// ScanSampled finds the sampled blocks to which no word of the roots points. The blocks that were not sampled are
// unknown, so the roots must cover all of the heap, and a block that anything points into cannot be judged.
func ScanSampled(p *Process) (*Result, error) {
	s := newSampledSearch(p)
	visit := s.newVisitor()
	visit(p.Registers, 0)
	visit(p.StackPointers, 0)
	if err := p.readRoots(s.newVisitor, func() bool { return s.unseen.Load() == 0 }); err != nil {
		return nil, err
	}
	result := Unscanned(p)
	for id := range p.Blocks.Blocks(0, p.Blocks.Len()) {
		if !s.seen[id].Load() {
			result.setState(id, definite)
		}
	}
	if !hasOwn(result.graph, node.isLost) {
		return result, nil
	}
	return result, acquit(result)
}

// A sampledSearch looks for a pointer to each sampled block.
type sampledSearch struct {
	blocks *heap.Index
	// near leaves out the neighbours of the blocks, to which many words point.
	near *heap.Filter
	// seen is also set for the blocks that need no pointer. unseen counts the others, and the search ends with it.
	seen   []atomic.Bool
	unseen atomic.Int64
}

func newSampledSearch(p *Process) *sampledSearch {
	s := &sampledSearch{blocks: p.Blocks, near: heap.NewFilter(0), seen: make([]atomic.Bool, p.Blocks.Len())}
	for id, block := range p.Blocks.Blocks(0, p.Blocks.Len()) {
		s.near.Add(block.Address, block.Size)
		if block.Ignored || p.Exempt(block.Site) {
			s.seen[id].Store(true)
		} else {
			s.unseen.Add(1)
		}
	}
	return s
}

func (s *sampledSearch) newVisitor() func(words []uint64, address uint64) {
	candidates := newSiftingPicker(s.blocks, s.near)
	return func(words []uint64, address uint64) {
		for _, i := range candidates.indexesIn(words) {
			id, offset, ok := s.blocks.Find(words[i])
			if !ok || s.seen[id].Load() {
				continue
			}
			// A block's pointer to itself does not keep it alive.
			isOutside := address+uint64(i)*8-(words[i]-offset) >= s.blocks.Block(id).Size
			if isOutside && s.seen[id].CompareAndSwap(false, true) {
				s.unseen.Add(-1)
			}
		}
	}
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
