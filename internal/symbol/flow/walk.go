package flow

import (
	"cmp"
	"slices"

	"memtrack/internal/platform/arch"
)

// A budget bounds the instructions that a trace runs.
type budget struct {
	inFunction int
	// inCallees is for all callees together, and inOneCallee for one call with all that it calls.
	inCallees, inOneCallee int
}

var (
	// Optimised code has inlined its small callees, and a block that it returns is seldom far from the return.
	quickBudget = budget{inFunction: 500, inCallees: 200, inOneCallee: 60}
	fullBudget  = budget{inFunction: 4000, inCallees: 6000, inOneCallee: 1500}
)

const (
	// maxInAccessor is for a callee that does not get the block, but may return an address that it will be stored at.
	maxInAccessor = 150
	// maxAfterStore is for all the paths on which the block has been stored, and could only be returned as well.
	maxAfterStore = 150
	maxCallDepth  = 16
)

// A trace is the work of finding one [Fate].
type trace struct {
	code     *Tracer
	contract Contract
	fate     Fate
	// careful is set if the full budget applies, and callees are read to see whether they ever return.
	careful bool
	// isPlain is set if the function looks unoptimised.
	isPlain bool
	// deliberate is set once a path has handed the block over in a way that cannot be chance.
	deliberate bool
	// stored has the pointers that were stored, and says of each whether it was in a static variable.
	stored map[content]bool
	// accessedArguments has a bit for each argument that was followed, and hasMembers for each that was followed to
	// more than one word.
	accessedArguments, hasMembers uint8
	left                          budget
	afterStore                    int
	// site is the call in the traced function while a callee runs, and otherwise 0.
	site uint64
}

// A walk explores the paths through one call of a function. Paths that reach a branch with the block in the same
// places are merged, so that it takes about one pass.
type walk struct {
	*trace
	// depth is 0 in the traced function.
	depth, budget int
	*walkLists
	// exit covers what is known after each return of a callee. It is nil if none was reached.
	exit *holdings
}

// walkLists are a walk's nodes. Only one walk of each depth runs at a time, so the next one reuses the lists.
type walkLists struct {
	nodes        map[nodeKey]*node
	order, queue []*node
}

type nodeKey struct{ address, custody uint64 }

// A node is a stretch of code up to the next branch.
type node struct {
	address  uint64
	holdings holdings
	queued   bool
	next     []*node
	// outcomes are those of the paths that end here, and after findLeak also of those that lead on.
	outcomes Outcome
	// branch is the address of the branch that ends the node, if that is a choice of the function's, made while it
	// believes that it has the block. isRare is as Fate.LeakIsRare.
	branch uint64
	isRare bool
}

func (w *walk) explore(start uint64, h *holdings) {
	w.walkLists = &w.code.walks[w.depth]
	const maxCleared = 32 // To clear a map takes as long as it has ever been large.
	if w.nodes == nil || len(w.nodes) > maxCleared {
		w.nodes = map[nodeKey]*node{}
	}
	clear(w.nodes)
	w.order, w.queue = w.order[:0], w.queue[:0]
	// The node before the start lends its holdings to each node as it runs.
	running := w.code.newNode(0, h)
	w.reach(running, start, h)
	for i := 0; i < len(w.queue) && w.budget > 0; i++ {
		n := w.queue[i]
		n.queued = false
		running.holdings.assign(&n.holdings)
		w.runNode(n, &running.holdings)
	}
}

// newNode returns a node with a copy of h. It is good until the next trace.
func (t *Tracer) newNode(address uint64, h *holdings) *node {
	n := t.nodes.Add()
	n.address, n.next = address, n.next[:0]
	n.queued, n.outcomes, n.branch, n.isRare = false, 0, 0, false
	n.holdings.assign(h)
	return n
}

func (w *walk) reach(from *node, address uint64, h *holdings) {
	key := nodeKey{address, h.custody()}
	n, changed := w.nodes[key], true
	if n == nil {
		n = w.code.newNode(address, h)
		w.nodes[key], w.order = n, append(w.order, n)
	} else {
		changed = n.holdings.absorb(h)
	}
	if !slices.Contains(from.next, n) {
		from.next = append(from.next, n)
	}
	if changed && !n.queued {
		n.queued, w.queue = true, append(w.queue, n)
	}
}

func (w *walk) runNode(n *node, h *holdings) {
	r := runner{trace: w.trace, held: h}
	for address := n.address; w.budget > 0; address = r.in.end {
		w.budget--
		r.in = w.code.instructionAt(address)
		if r.in == nil {
			w.lose(n, h)
			return
		}
		switch r.in.control {
		case fallsThrough, pads:
			if r.mayMoveBlock() {
				w.forkAtMove(n, &r)
				return
			}
			r.execute()
		case calls:
			if !w.call(n, &r) {
				return
			}
		case branches:
			w.fork(n, &r)
			return
		case jumps:
			w.jump(n, &r)
			return
		case returns:
			w.finish(n, h)
			return
		case traps:
			return
		}
		if w.depth == 0 && w.endsEarly(n, &r) {
			return
		}
	}
}

// endsEarly ends a path of the traced function whose rest cannot matter, and reports whether it did.
func (w *walk) endsEarly(n *node, r *runner) bool {
	outcome := Outcome(r.held.marks) & (Stored | Freed | Given)
	if outcome&Stored != 0 && !w.careful {
		w.afterStore++
	}
	// A careful trace goes on to see whether a path that has dropped the block ends in an abort.
	isGone := r.in.control == calls && r.held.custody() == uint64(r.held.marks) && (outcome != 0 || !w.careful)
	if !isGone && (outcome&Stored == 0 || w.afterStore < maxAfterStore) {
		return false
	}
	n.outcomes |= cmp.Or(outcome, Dropped)
	return true
}

// noteChoice notes that the node ends in a choice whose outcome is not known.
func (n *node) noteChoice(r *runner) {
	if !r.held.verdict.ofBlock && r.held.marks&markNonNull != 0 {
		n.branch, n.isRare = r.in.address, r.held.verdict.withNull
	}
}

// forkAtMove treats a conditional move like the branch that it stands for.
func (w *walk) forkAtMove(n *node, r *runner) {
	n.noteChoice(r)
	w.reach(n, r.in.end, r.held)
	r.set(0, r.get(1))
	w.reach(n, r.in.end, r.held)
}

func (w *walk) fork(n *node, r *runner) {
	taken, known := r.condition()
	if !known {
		n.noteChoice(r)
	}
	if !known || !taken {
		w.reach(n, r.in.end, r.held)
	}
	if !known || taken {
		w.jump(n, r)
	}
}

// jump follows a tail call within the module like any other jump.
func (w *walk) jump(n *node, r *runner) {
	in := r.in
	var cases []uint64
	if in.target == (target{}) {
		cases = r.cases()
	}
	switch {
	case cases != nil:
		for _, address := range cases {
			w.reach(n, address, r.held)
		}
	case in.target.direct && w.code.functionAt(in.address).Contains(in.target.address),
		in.target.direct && w.code.destinationOf(in) == destination{entry: in.target.address}:
		w.reach(n, in.target.address, r.held)
	case in.target == target{} && w.depth == 0 && r.held.registers[arch.SP] != content{kind: inFrame}: // Not a tail call.
		w.lose(n, r.held)
	case w.call(n, r):
		r.held.unread = 0
		w.finish(n, r.held)
	}
}

// lose ends a path that cannot be followed.
func (w *walk) lose(n *node, h *holdings) {
	n.outcomes |= Given
	if w.depth > 0 {
		h.marks |= mark(Given)
		h.clobber()
		w.finish(n, h)
	}
}

func (w *walk) finish(n *node, h *holdings) {
	switch {
	case w.depth == 0:
		n.outcomes |= w.leave(h)
	case w.exit == nil:
		w.exit = &w.code.newNode(0, h).holdings
	default:
		w.exit.absorb(h)
	}
}

// findLeak looks for a branch that chooses between returning the block and dropping it. A path that drops the block
// is not enough: where a reference count is lowered, one path frees the block and one seems to drop it.
func (w *walk) findLeak() {
	for changed := true; changed; {
		changed = false
		for _, n := range slices.Backward(w.order) {
			for _, next := range n.next {
				changed = changed || next.outcomes&^n.outcomes != 0
				n.outcomes |= next.outcomes
			}
		}
	}
	for _, n := range w.order {
		onlyDrops := slices.ContainsFunc(n.next, func(next *node) bool { return next.outcomes == Dropped })
		if n.branch != 0 && n.outcomes&Returned != 0 && onlyDrops && (w.fate.LeakAt == 0 || w.fate.LeakIsRare) {
			w.fate.LeakAt, w.fate.LeakIsRare = n.branch, n.isRare
		}
	}
}
