package baseline

// An index finds the entries whose functions are the first of a route, without looking at the others.
type index struct{ current, version1 node }

// A node is one place in a tree of routes, whose root is the allocation.
type node struct {
	place
	// entries are those whose routes end here.
	entries []*entry
	callers map[string][]*node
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
		n.callers = make(map[string][]*node)
	}
	caller := &node{place: p}
	n.callers[p.function] = append(n.callers[p.function], caller)
	return caller
}

// along returns the entries of which each place agrees with the site's step at that depth.
func (x *index) along(s *site, agrees func(pair) bool) []*entry {
	return x.version1.along(x.current.along(nil, s.route.steps, agrees), s.version1Route.steps, agrees)
}

func (n *node) along(found []*entry, steps []step, agrees func(pair) bool) []*entry {
	found = append(found, n.entries...)
	if len(steps) == 0 {
		return found
	}
	for _, caller := range n.callers[steps[0].function] {
		if agrees(pair{recorded: caller.place, seen: steps[0].sighting}) {
			found = caller.along(found, steps[1:], agrees)
		}
	}
	return found
}
