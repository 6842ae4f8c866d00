package leak

import (
	"cmp"
	"maps"
	"slices"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
)

// An Inquiry says how to search for what holds blocks.
type Inquiry struct {
	// Call describes a site. It is called once for each.
	Call func(site uint32) Call
	// Single makes the search keep what [Holding.ChainToBlock] needs.
	Single bool
}

// A Chain is a path of pointers from a root to some blocks.
type Chain struct {
	// Root is an index into the roots given to HoldAlive, or one of the negative constants.
	Root  int
	Steps []Step
	// Bytes is how much of the subject this chain holds.
	Bytes uint64
}

// These values of Chain.Root stand for none of the caller's roots.
const (
	// RuntimeRoot holds the loader's and the allocator's own blocks.
	RuntimeRoot = -1 - iota
	// LostRoot and CycleRoot begin chains whose first step is definite blocks. With CycleRoot, those are in cycles.
	LostRoot
	CycleRoot
)

// A Step is the blocks of a chain that one source line allocated, with an example of the pointers that lead to them
// from the previous step.
type Step struct {
	Count uint64
	// Pointer lies in From, or in the root, and points to To. Kind is the kind of To.
	Pointer  Pointer
	From, To heap.Block
	Kind     model.Kind
	// AfterGap is set if steps are left out before this one, so that From is not of the previous step.
	AfterGap bool
}

// A Subject is the blocks that a report lists as one leak.
type Subject struct {
	Stack        int32
	Kind         model.Kind
	SuppressedBy string
}

// A Holding is the result of a search for what holds blocks. Its methods do not read the process.
type Holding struct {
	*search
	// rootNames has the Chain.Root of each root.
	rootNames []int
	loads     map[Subject]map[uint32]*load
}

// A load is the part of a subject that is on one route.
type load struct{ bytes, blocks uint64 }

func (l *load) add(other load) { l.bytes, l.blocks = l.bytes+other.bytes, l.blocks+other.blocks }

func (l load) compare(other load) int {
	return cmp.Or(cmp.Compare(l.bytes, other.bytes), cmp.Compare(l.blocks, other.blocks))
}

// weigh fills h.loads with the sum of the visited blocks by subject and route. It also calls each for every such block.
func (h *Holding) weigh(each func(block heap.Block, mark uint32)) {
	type key struct {
		groupKey
		route uint32
	}
	h.loads = map[Subject]map[uint32]*load{}
	known := map[key]*load{}
	var last key
	var sum *load
	for id, block := range h.covered() {
		mark := h.marks.get(id)
		if mark&visited == 0 {
			continue
		}
		each(block, mark)
		k := key{groupKey{site: block.Site, state: h.graph.state(id), rule: h.graph.suppressed.of(id)}, mark & routeMask}
		if k != last {
			last, sum = k, known[k]
			if sum == nil {
				sum = h.loadOf(h.subjectOf(id, block), k.route)
				known[k] = sum
			}
		}
		sum.add(load{block.Size, 1})
	}
}

func (s *search) subjectOf(id uint32, block heap.Block) Subject {
	return Subject{s.call(block.Site).Stack, kinds[s.graph.state(id)], s.graph.suppressed.name(s.graph.suppressed.of(id))}
}

func (h *Holding) loadOf(subject Subject, route uint32) *load {
	if h.loads[subject] == nil {
		h.loads[subject] = map[uint32]*load{}
	}
	if h.loads[subject][route] == nil {
		h.loads[subject][route] = new(load)
	}
	return h.loads[subject][route]
}

// Subjects returns the subjects with that stack that the search has reached, in a fixed order.
func (h *Holding) Subjects(stack int32) (subjects []Subject) {
	rules := []string{""}
	if h.graph.suppressed != nil {
		rules = h.graph.suppressed.names
	}
	for _, kind := range model.Kinds() {
		for _, rule := range rules {
			if subject := (Subject{stack, kind, rule}); h.loads[subject] != nil {
				subjects = append(subjects, subject)
			}
		}
	}
	return subjects
}

// ChainTo returns the chain that holds most of a subject's bytes, or nil if none was found.
func (h *Holding) ChainTo(subject Subject) *Chain {
	loads := h.loads[subject]
	if loads == nil {
		return nil
	}
	routes := slices.Sorted(maps.Keys(loads))
	byShape := map[uint32]load{}
	for _, r := range routes {
		sum := byShape[h.routes[r].shape]
		sum.add(*loads[r])
		byShape[h.routes[r].shape] = sum
	}
	// MaxFunc returns the first of equals, which was found first, and so has the better root and fewer steps.
	best := slices.MaxFunc(routes, func(a, b uint32) int {
		return cmp.Or(byShape[h.routes[a].shape].compare(byShape[h.routes[b].shape]), loads[a].compare(*loads[b]))
	})
	shape := h.routes[best].shape
	chain := h.chainOn(h.routeTree, best)
	chain.Bytes, chain.Steps[len(chain.Steps)-1].Count = byShape[shape].bytes, byShape[shape].blocks
	routes = slices.DeleteFunc(routes, func(r uint32) bool { return h.routes[r].shape != shape })
	for step := len(chain.Steps) - 2; step >= 0; step-- {
		for i, r := range routes {
			routes[i] = h.routes[r].parent
		}
		slices.Sort(routes)
		routes = slices.Compact(routes)
		chain.Steps[step].Count = 0
		for _, r := range routes {
			chain.Steps[step].Count += uint64(h.routes[r].blocks)
		}
	}
	return chain
}

func (h *Holding) chainOn(t *routeTree, last uint32) *Chain {
	chain := &Chain{Root: h.rootNames[t.routes[last].root]}
	for r := t.routes[last]; r.depth > 0; r = t.routes[r.parent] {
		step := Step{
			Count: uint64(r.blocks), Pointer: r.entry, AfterGap: r.afterGap,
			To: h.graph.Blocks.Block(r.entry.Block), Kind: kinds[h.graph.state(r.entry.Block)],
		}
		if r.from != fromRoot {
			step.From = h.graph.Blocks.Block(r.from)
		}
		chain.Steps = append(chain.Steps, step)
	}
	slices.Reverse(chain.Steps)
	return chain
}

// ChainToBlock returns the chain to one block, or nil. Its steps count only the blocks on the path to that block.
func (h *Holding) ChainToBlock(id uint32) *Chain {
	last, reached := h.routeOf(id)
	if !reached {
		return nil
	}
	var path []uint32
	for at := id; at != fromRoot; at = h.parents.get(at) {
		path = append(path, at)
	}
	t := newRouteTree(len(h.roots))
	on, from := h.routes[last].root, uint32(fromRoot)
	for i, to := range slices.Backward(path) {
		pointers := h.graph.pointersOf(from)
		if from == fromRoot {
			pointers = slices.Values(h.roots[on].Pointers)
		}
		for pointer := range pointers {
			if pointer.Block != to || !h.graph.explains(from, pointer) {
				continue
			}
			if r, _ := h.routeOf(to); i == 0 {
				on = t.add(on, h.routes[r].call, from, pointer, false)
				t.routes[on].blocks = 1
			} else {
				on = t.extend(on, h.routes[r].call, from, pointer)
				t.routes[on].closed = h.routes[r].closed
			}
			break
		}
		from = to
	}
	chain := h.chainOn(t, on)
	chain.Bytes = h.graph.Blocks.Block(id).Size
	return chain
}
