package leak

import (
	"iter"

	"memtrack/internal/ledger/heap"
)

// A Rank orders roots. A block's chain begins at a root of the lowest rank that leads to it.
type Rank int

// The ranks. A stack or a register may hold a stale copy of a pointer, so it takes nothing from the share of a root
// with a lower rank.
const (
	Variable Rank = iota
	Region
	Stack
	Register
)

// tier groups the ranks whose roots can share a block: Variable and Region count as one.
func (r Rank) tier() Rank { return max(r, Region) }

// A Root is the pointers in one thing that a report can name, such as a variable.
type Root struct {
	Rank     Rank
	Pointers []Pointer
}

// Until the search reaches a block, its mark is one more than the index of its call in search.calls. From then on, the
// mark is its route, with these flags.
const (
	visited = 1 << 31
	// shared is set on a block that several roots lead to.
	shared    = 1 << 30
	routeMask = shared - 1
)

// A search goes breadth first from roots, so that each block is reached by a shortest chain, and puts it on a route.
type search struct {
	graph *graph
	*routeTree
	roots []Root
	// covers selects the blocks to search. The others have the mark 0.
	covers func(node) bool
	marks  column
	calls  []Call
	callOf map[uint32]uint32
	// parents has the block from which each block was reached. It is nil without Inquiry.Single.
	parents column
	// level holds the blocks whose pointers are to be followed next.
	level []uint32
	// crossings are the blocks where the search from one root met that from another.
	crossings []uint32
}

func (g *graph) newSearch(covers func(node) bool, q Inquiry) *search {
	s := &search{graph: g, covers: covers, marks: g.newColumn(), callOf: map[uint32]uint32{}}
	if q.Single {
		s.parents = g.newColumn()
	}
	var site, mark uint32
	for id, block := range s.covered() {
		if block.Site != site {
			site, mark = block.Site, s.callOf[block.Site]
			if mark == 0 {
				s.calls = append(s.calls, q.Call(site))
				mark = uint32(len(s.calls))
				s.callOf[site] = mark
			}
		}
		s.marks.set(id, mark)
	}
	return s
}

func (s *search) covered() iter.Seq2[uint32, heap.Block] { return s.graph.blocksWhere(s.covers) }

func (s *search) call(site uint32) Call { return s.calls[s.callOf[site]-1] }

func (s *search) routeOf(id uint32) (uint32, bool) {
	mark := s.marks.get(id)
	return mark & routeMask, mark&visited != 0
}

// enter follows a root's own pointers.
func (s *search) enter(root int) {
	for _, pointer := range s.roots[root].Pointers {
		s.visit(uint32(root), fromRoot, pointer)
	}
}

// spread follows pointers until nothing new is reached.
func (s *search) spread() {
	var current []uint32
	for len(s.level) > 0 {
		current, s.level = s.level, current[:0]
		for _, from := range current {
			on, _ := s.routeOf(from)
			for pointer := range s.graph.pointersOf(from) {
				s.visit(on, from, pointer)
			}
		}
	}
}

// visit follows a pointer that lies in the block from, which is on the route on.
func (s *search) visit(on, from uint32, pointer Pointer) {
	switch mark := s.marks.get(pointer.Block); {
	case mark == 0 || mark&shared != 0:
	case mark&visited == 0:
		if s.graph.explains(from, pointer) {
			call := class{s.calls[mark-1], s.graph.state(pointer.Block) == possible}
			s.marks.set(pointer.Block, visited|s.extend(on, call, from, pointer))
			s.level = append(s.level, pointer.Block)
			if s.parents != nil {
				s.parents.set(pointer.Block, from)
			}
		}
	case s.routes[mark&routeMask].root != s.routes[on].root:
		s.share(on, from, pointer)
	}
}

// share marks the target of a pointer as shared between roots, unless a root of a lower tier holds it already.
func (s *search) share(on, from uint32, pointer Pointer) {
	mark := s.marks.get(pointer.Block)
	if mark&(visited|shared) == visited && s.tierOf(mark&routeMask) == s.tierOf(on) && s.graph.explains(from, pointer) {
		s.marks.set(pointer.Block, mark|shared)
		s.crossings = append(s.crossings, pointer.Block)
	}
}

func (s *search) tierOf(route uint32) Rank { return s.roots[s.routes[route].root].Rank.tier() }

// spreadSharing marks all that the crossings lead to as shared, which leaves unmarked exactly the blocks that one root
// dominates. Any path from a second root to a block must at some point step from that root's routes onto another's, and
// that step is a crossing.
func (s *search) spreadSharing() {
	for len(s.crossings) > 0 {
		from := s.crossings[len(s.crossings)-1]
		s.crossings = s.crossings[:len(s.crossings)-1]
		on, _ := s.routeOf(from)
		for pointer := range s.graph.pointersOf(from) {
			s.share(on, from, pointer)
		}
	}
}
