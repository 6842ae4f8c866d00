package leak

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"memtrack/internal/ledger/heap"
)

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

// Cycles sums up the cycles that some definite blocks are in. A cycle is all the blocks that lead to each other, and
// exactly one of them is definite.
type Cycles struct {
	Count uint64
	// Lines counts the blocks of the cycles by source line, nearest to the definite block first. Only Count and To are
	// set.
	Lines []Step
}

type cycleTally struct {
	cycles  uint64
	byRoute map[uint32]uint64
}

// Cycles returns the cycles that a subject's blocks are in, or nil if there are none.
func (l *Loss) Cycles(subject Subject) *Cycles { return l.byLines(l.cycles[subject]) }

// CycleOf returns the cycle that one definite block is in, or nil.
func (l *Loss) CycleOf(head uint32) *Cycles {
	if !l.isBehindCycle(head) {
		return nil
	}
	return l.byLines(l.reverse().walk(head, nil))
}

func (l *Loss) tallyCycles() {
	l.cycles = map[Subject]*cycleTally{}
	backward := l.reverse()
	for head, block := range l.graph.blocksIn(definite) {
		if l.isBehindCycle(head) {
			subject := l.subjectOf(head, block)
			l.cycles[subject] = backward.walk(head, l.cycles[subject])
		}
	}
}

func (h *Holding) isBehindCycle(id uint32) bool {
	on, reached := h.routeOf(id)
	return reached && h.rootNames[h.routes[on].root] == CycleRoot
}

// A reversal lists, for each block that a cycle holds, the blocks that point to it.
type reversal struct {
	*Holding
	// first has, for each block, the index in sources where its linked list begins. Index 0 ends a list.
	first   column
	sources []source
	pending []uint32
}

type source struct{ block, next uint32 }

func (h *Holding) reverse() *reversal {
	edges := 0
	for id := range h.marks.where(h.isBehindCycle) {
		edges += len(h.graph.edgesOf(id))
	}
	r := &reversal{Holding: h, first: h.graph.newColumn(), sources: make([]source, 1, edges+1)}
	for id := range h.marks.where(h.isBehindCycle) {
		for pointer := range h.graph.pointersOf(id) {
			if h.isBehindCycle(pointer.Block) {
				r.sources = append(r.sources, source{id, r.first.get(pointer.Block)})
				r.first.set(pointer.Block, uint32(len(r.sources)-1))
			}
		}
	}
	return r
}

// walk follows pointers backwards from a definite block, and adds the blocks that it meets to a tally, which may be
// nil. Nothing outside the cycle points into it, so those blocks are exactly the cycle.
func (r *reversal) walk(head uint32, t *cycleTally) *cycleTally {
	const met = math.MaxUint32
	if t == nil {
		t = &cycleTally{byRoute: map[uint32]uint64{}}
	}
	t.cycles++
	r.pending = append(r.pending, head)
	for len(r.pending) > 0 {
		id := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		at := r.first.get(id)
		if at == met {
			continue
		}
		r.first.set(id, met)
		on, _ := r.routeOf(id)
		t.byRoute[on]++
		for ; at != 0; at = r.sources[at].next {
			r.pending = append(r.pending, r.sources[at].block)
		}
	}
	return t
}

func (l *Loss) byLines(t *cycleTally) *Cycles {
	if t == nil {
		return nil
	}
	cycles, indexes := &Cycles{Count: t.cycles}, map[int32]int{}
	for _, on := range slices.SortedFunc(maps.Keys(t.byRoute), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(l.routes[a].depth, l.routes[b].depth), cmp.Compare(a, b))
	}) {
		r := &l.routes[on]
		index, known := indexes[r.call.Line]
		if !known {
			index = len(cycles.Lines)
			indexes[r.call.Line] = index
			cycles.Lines = append(cycles.Lines, Step{To: l.graph.Blocks.Block(r.entry.Block)})
		}
		cycles.Lines[index].Count += t.byRoute[on]
	}
	return cycles
}
