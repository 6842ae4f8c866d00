package leak

import (
	"cmp"
	"maps"
	"slices"

	"memtrack/internal/heap"
)

// A Loss is what holds the indirect blocks, and the cycles that the definite ones are in.
type Loss struct {
	*Holding
	cycles map[Subject]*Cycles
}

// Cycles are those that the definite blocks of one subject are in. Each has one definite block.
type Cycles struct {
	Count uint64
	// Lines counts their blocks by line, the nearest to the definite blocks first. Only Count and To are set.
	Lines []Step
}

// Cycles returns nil if none of a subject's blocks is in a cycle.
func (l *Loss) Cycles(subject Subject) *Cycles { return l.cycles[subject] }

// HoldLost works on the lost blocks alone, so it is cheap where those are few.
func (r *Result) HoldLost(q Inquiry) *Loss {
	h := &Holding{search: r.newSearch(node.isLost, q)}
	// A lost block can point to a definite one only from within that one's cycle.
	inCycle, anyCycle := r.newColumn(), false
	var heads []uint32
	for id := range h.covered() {
		if h.state(id) == definite && len(h.edgesOf(id)) > 0 {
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
		loss.findCycles()
	}
	return loss
}

func (h *Holding) isBehindCycle(id uint32) bool {
	on, reached := h.routeOf(id)
	return reached && h.rootNames[h.routes[on].root] == CycleRoot
}

// reversed returns the pointers among the blocks that cycles hold, as lists of their sources by target.
func (h *Holding) reversed() (first column, sources []source) {
	first, sources = h.newColumn(), make([]source, 1)
	for id := range h.covered() {
		if !h.isBehindCycle(id) {
			continue
		}
		for pointer := range h.pointersOf(id) {
			if h.isBehindCycle(pointer.Block) {
				sources = append(sources, source{id, first.get(pointer.Block)})
				first.set(pointer.Block, uint32(len(sources)-1))
			}
		}
	}
	return first, sources
}

// A source is a block in a list, which ends where next is 0.
type source struct{ block, next uint32 }

// findCycles walks back from each definite block. Nothing outside its cycle points into it, so it meets just the cycle.
func (l *Loss) findCycles() {
	type tally struct {
		cycles  uint64
		byRoute map[uint32]uint64
	}
	tallies := map[Subject]*tally{}
	first, sources := l.reversed()
	const met = ^uint32(0)
	var pending []uint32
	for head, block := range l.blocksIn(definite) {
		if !l.isBehindCycle(head) {
			continue
		}
		subject := l.subjectOf(head, block)
		if tallies[subject] == nil {
			tallies[subject] = &tally{byRoute: map[uint32]uint64{}}
		}
		t := tallies[subject]
		t.cycles++
		for pending = append(pending, head); len(pending) > 0; {
			id := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			at := first.get(id)
			if at == met {
				continue
			}
			first.set(id, met)
			on, _ := l.routeOf(id)
			for t.byRoute[on]++; at != 0; at = sources[at].next {
				pending = append(pending, sources[at].block)
			}
		}
	}
	l.cycles = map[Subject]*Cycles{}
	for subject, t := range tallies {
		l.cycles[subject] = &Cycles{Count: t.cycles, Lines: l.byLines(t.byRoute)}
	}
}

func (l *Loss) byLines(byRoute map[uint32]uint64) (lines []Step) {
	places := map[int32]int{}
	for _, on := range slices.SortedFunc(maps.Keys(byRoute), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(l.routes[a].depth, l.routes[b].depth), cmp.Compare(a, b))
	}) {
		r := &l.routes[on]
		place, known := places[r.call.Line]
		if !known {
			place, places[r.call.Line] = len(lines), len(lines)
			lines = append(lines, Step{To: l.Blocks.Block(r.entry.Block)})
		}
		lines[place].Count += byRoute[on]
	}
	return lines
}
