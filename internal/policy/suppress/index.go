package suppress

import (
	"cmp"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// An index narrows a set down to the few entries that may match a stack, so that a leak does not pay for every entry.
// Whether one does match is still for its rule to say.
//
// Valgrind's entries form a tree, in which those that begin with the same steps share nodes. A stack goes down all the
// paths that accept it at once, a frame at a time.
type index struct {
	frames *frameIndex
	// Node 0 is the root.
	nodes    []node
	children map[edge]int
	// round counts the frames that have gone down the tree.
	round int
}

type node struct {
	// entries holds, in ascending order, the entries that need no further frame.
	entries []int
	// skipping is the child for a step "...", or 0. skips is set in that child.
	skipping int
	skips    bool
	// round is the last in which a stack reached the node.
	round int
}

type edge struct{ node, step int }

func newIndex(entries []*entry) *index {
	x := &index{nodes: make([]node, 1), children: map[edge]int{}}
	var steps []step
	numbers, templates := map[step]int{}, map[int]template{}
	for i, e := range entries {
		switch rule := e.rule.(type) {
		case template:
			templates[i] = rule
		case *valgrindRule:
			at := 0
			for _, s := range rule.neededSteps() {
				if s.field == anyFrames {
					at = x.skippingChild(at)
				} else {
					at = x.child(edge{at, int(lists.Intern(numbers, &steps, s))})
				}
			}
			x.nodes[at].entries = append(x.nodes[at].entries, i)
		}
	}
	x.frames = newFrameIndex(steps, templates)
	return x
}

func (x *index) child(e edge) int {
	if x.children[e] == 0 {
		x.children[e] = len(x.nodes)
		x.nodes = append(x.nodes, node{})
	}
	return x.children[e]
}

func (x *index) skippingChild(parent int) int {
	if x.nodes[parent].skipping == 0 {
		x.nodes[parent].skipping = len(x.nodes)
		x.nodes = append(x.nodes, node{skips: true})
	}
	return x.nodes[parent].skipping
}

// A search is one stack's way through an index.
type search struct {
	*index
	// found holds lists of entries. Each is in ascending order.
	found [][]int
}

// candidates returns lists of entries, each in ascending order, among which are all that match a stack. The lists are
// in the order of their first entries.
func (x *index) candidates(stack []model.Frame) [][]int {
	s := search{index: x}
	var reached, spare []int
	for _, names := range allocatorFrames(symbolOf(&stack[0])) {
		s.round++
		path := s.arrive(nil, 0)
		for _, name := range names {
			path = s.advance(nil, path, &stack[0], name)
		}
		reached = append(reached, path...)
	}
	for i := 1; i < len(stack); i++ {
		reached, spare = s.advance(spare[:0], reached, &stack[i], ""), reached
	}
	slices.SortFunc(s.found, func(a, b []int) int { return cmp.Or(a[0]-b[0], len(a)-len(b)) })
	return slices.CompactFunc(s.found, func(a, b []int) bool { return &a[0] == &b[0] })
}

// advance appends to next the nodes that one more frame leads to. allocator is as in [frameKey].
func (s *search) advance(next, reached []int, frame *model.Frame, allocator string) []int {
	matches := s.frames.matches(frame, allocator)
	s.note(matches.templates)
	s.round++
	for _, at := range reached {
		if s.nodes[at].skips || frame.Inlined {
			next = s.arrive(next, at)
		}
		for _, step := range matches.steps {
			if child := s.children[edge{at, step}]; child != 0 {
				next = s.arrive(next, child)
			}
		}
	}
	return next
}

// arrive appends a node, and those that "..." leads to without a frame, unless this round has reached them already.
func (s *search) arrive(reached []int, at int) []int {
	for n := &s.nodes[at]; n.round != s.round; n = &s.nodes[at] {
		n.round = s.round
		s.note(n.entries)
		reached = append(reached, at)
		at = cmp.Or(n.skipping, at)
	}
	return reached
}

func (s *search) note(entries []int) {
	if len(entries) > 0 {
		s.found = append(s.found, entries)
	}
}
