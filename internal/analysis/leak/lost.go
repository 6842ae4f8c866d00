package leak

import "memtrack/internal/ledger/heap"

// A Loss is what holds the indirect blocks, and the cycles that the definite ones are in.
type Loss struct {
	*Holding
	cycles map[Subject]*cycleTally
}

// HoldLost works on the lost blocks alone, so it is cheap where those are few.
func (r *Result) HoldLost(q Inquiry) *Loss {
	h := &Holding{search: r.newSearch(node.isLost, q)}
	// A lost block can point to a definite one only from within that one's cycle.
	inCycle, anyCycle := r.newColumn(), false
	var heads []uint32
	for id := range h.marks.where(func(id uint32) bool { return len(h.edgesOf(id)) > 0 }) {
		if h.state(id) == definite {
			heads = append(heads, id)
		}
		for pointer := range h.pointersOf(id) {
			if h.state(pointer.Block) == definite {
				inCycle.set(pointer.Block, 1)
				anyCycle = true
			}
		}
	}
	// The suppressed come last, as what an unsuppressed block holds too is reported because of that one.
	h.rootNames = []int{LostRoot, CycleRoot, LostRoot, CycleRoot}
	h.roots, h.routeTree = make([]Root, len(h.rootNames)), newRouteTree(len(h.rootNames))
	for _, id := range heads {
		root := &h.roots[inCycle.get(id)+2*uint32(min(h.suppressed.of(id), 1))]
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
