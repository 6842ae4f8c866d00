package leak

import (
	"iter"

	"memtrack/internal/ledger/heap"
)

// A Rank orders roots. A block's chain begins at a root of the lowest rank that leads to it.
type Rank int

// The ranks. The last two are passing: what they hold may be a stale copy, so they take nothing from the others' share.
const (
	Variable Rank = iota
	Region
	Stack
	Register
)

func (r Rank) tier() Rank { return max(r, Region) }

// A Root is the pointers of something that counts as one, such as a variable.
type Root struct {
	Rank     Rank
	Pointers []Pointer
}

// A block's mark is the place of its call in search.calls, plus one, until the search reaches it. It is then its route.
const (
	visited = 1 << 31
	// shared is set on a block that several roots lead to.
	shared    = 1 << 30
	routeMask = shared - 1
)

// A search goes breadth first from roots, so that each block is reached by a shortest chain, and puts it on a route.
type search struct {
	*graph
	*routeTree
	roots []Root
	// covers tells the blocks that the search is about.
	covers func(node) bool
	marks  column
	calls  []Call
	callOf map[uint32]uint32
	// parents is nil unless the chain of a single block may be asked for.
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
			if site, mark = block.Site, s.callOf[block.Site]; mark == 0 {
				s.calls = append(s.calls, q.Call(site))
				mark = uint32(len(s.calls))
				s.callOf[site] = mark
			}
		}
		s.marks.set(id, mark)
	}
	return s
}

func (s *search) covered() iter.Seq2[uint32, heap.Block] { return s.blocksWhere(s.covers) }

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
			for pointer := range s.pointersOf(from) {
				s.visit(on, from, pointer)
			}
		}
	}
}

func (s *search) visit(on, from uint32, pointer Pointer) {
	switch mark := s.marks.get(pointer.Block); {
	case mark == 0 || mark&shared != 0:
	case mark&visited == 0:
		if s.explains(from, pointer) {
			call := class{s.calls[mark-1], s.state(pointer.Block) == possible}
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

// share marks the block that a pointer leads to as one of several roots', unless a lower tier has it already.
func (s *search) share(on, from uint32, pointer Pointer) {
	mark := s.marks.get(pointer.Block)
	if mark&(visited|shared) == visited && s.tierOf(mark&routeMask) == s.tierOf(on) && s.explains(from, pointer) {
		s.marks.set(pointer.Block, mark|shared)
		s.crossings = append(s.crossings, pointer.Block)
	}
}

func (s *search) tierOf(route uint32) Rank { return s.roots[s.routes[route].root].Rank.tier() }

// spreadSharing leaves unmarked just the blocks that a root dominates. On a path from a second root to a block, some
// pointer leads from that root's routes to another's; so all that several roots reach lies at or behind a crossing.
func (s *search) spreadSharing() {
	for len(s.crossings) > 0 {
		from := s.crossings[len(s.crossings)-1]
		s.crossings = s.crossings[:len(s.crossings)-1]
		on, _ := s.routeOf(from)
		for pointer := range s.pointersOf(from) {
			s.share(on, from, pointer)
		}
	}
}
