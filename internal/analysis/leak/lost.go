package leak

import "memtrack/internal/ledger/heap"

// A Loss says what holds the indirect blocks, and which cycles the definite blocks are in.
type Loss struct {
	*Holding
	cycles map[Subject]*cycleTally
}

// HoldLost finds the chains from the definite blocks to the indirect ones. It visits only lost blocks, so it is cheap
// if those are few.
func (r *Result) HoldLost(q Inquiry) *Loss {
	h := &Holding{search: r.newSearch(node.isLost, q)}
	// If a lost block points to a definite one, the two are in one cycle.
	inCycle, anyCycle := r.newColumn(), false
	var heads []uint32
	for id := range h.marks.where(func(id uint32) bool { return len(h.graph.edgesOf(id)) > 0 }) {
		if h.graph.state(id) == definite {
			heads = append(heads, id)
		}
		for pointer := range h.graph.pointersOf(id) {
			if h.graph.state(pointer.Block) == definite {
				inCycle.set(pointer.Block, 1)
				anyCycle = true
			}
		}
	}
	// The second pair of roots is for suppressed blocks. They are searched last, because a block that an unsuppressed
	// one also holds is reported on account of that one.
	h.rootNames = []int{LostRoot, CycleRoot, LostRoot, CycleRoot}
	h.roots, h.routeTree = make([]Root, len(h.rootNames)), newRouteTree(len(h.rootNames))
	for _, id := range heads {
		root := &h.roots[inCycle.get(id)+2*uint32(min(h.graph.suppressed.of(id), 1))]
		root.Pointers = append(root.Pointers, Pointer{Block: id})
	}
	for first := 0; first < len(h.roots); first += 2 {
		before := len(h.routes)
		h.enter(first)
		h.enter(first + 1)
		for i := range h.routes[before:] {
			h.routes[before+i].closed = true
		}
		h.spread()
	}
	h.weigh(func(heap.Block, uint32) {})
	loss := &Loss{Holding: h}
	if anyCycle {
		loss.tallyCycles()
	}
	return loss
}
