package baseline

import "strings"

// An index finds the entries whose functions are the first of a route, without looking at the others.
type index struct{ current, version1 node }

// A node is one place in a tree of routes, whose root is the allocation.
type node struct {
	place
	// entries are those whose routes end here.
	entries []*entry
	// callers go by their function, and the same nodes in exactly by their [place.position].
	callers map[string][]*node
	exactly map[place][]*node
}

func newIndex(entries []*entry) *index {
	type edge struct {
		from *node
		to   place
	}
	x, nodes := &index{}, make(map[edge]*node)
	for _, e := range entries {
		at := &x.current
		if e.ending == version1 {
			at = &x.version1
		}
		for _, p := range e.places {
			if nodes[edge{at, p}] == nil {
				nodes[edge{at, p}] = at.addCaller(p)
			}
			at = nodes[edge{at, p}]
		}
		at.entries = append(at.entries, e)
	}
	return x
}

func (n *node) addCaller(p place) *node {
	if n.callers == nil {
		n.callers, n.exactly = make(map[string][]*node), make(map[place][]*node)
	}
	caller := &node{place: p}
	n.callers[p.function] = append(n.callers[p.function], caller)
	n.exactly[p.position()] = append(n.exactly[p.position()], caller)
	return caller
}

// position is equal for places that [pair.isSame] accepts.
func (p place) position() place {
	p.file, p.copies, p.code = "", 0, strings.ReplaceAll(p.code, " ", "")
	return p
}

// same returns the entries that have the site's very places.
func (x *index) same(s *site) []*entry {
	return x.search(s, func(n *node, seen *sighting) []*node { return n.exactly[seen.position()] }, pair.isSame)
}

// along returns the entries of which each place agrees with the site's step at that depth.
func (x *index) along(s *site, agrees func(pair) bool) []*entry {
	return x.search(s, func(n *node, seen *sighting) []*node { return n.callers[seen.function] }, agrees)
}

// search is along for those of each node's callers that candidates returns.
func (x *index) search(s *site, candidates func(*node, *sighting) []*node, agrees func(pair) bool) (found []*entry) {
	var visit func(n *node, steps []step)
	visit = func(n *node, steps []step) {
		found = append(found, n.entries...)
		if len(steps) == 0 {
			return
		}
		for _, caller := range candidates(n, steps[0].sighting) {
			if agrees(pair{recorded: caller.place, seen: steps[0].sighting}) {
				visit(caller, steps[1:])
			}
		}
	}
	visit(&x.current, s.route.steps)
	visit(&x.version1, s.version1Route.steps)
	return found
}
