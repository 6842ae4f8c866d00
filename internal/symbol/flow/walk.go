package flow

import (
	"cmp"
	"slices"
	"strings"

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
	*Tracer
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
	nodes         map[nodeKey]*node
	order, queue  []*node
	// exit covers what is known after each return of a callee. It is nil if none was reached.
	exit *holdings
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

func (w *walk) explore(start uint64, h holdings) {
	w.nodes = map[nodeKey]*node{}
	w.reach(&node{}, start, h)
	for ; len(w.queue) > 0 && w.budget > 0; w.queue = w.queue[1:] {
		n := w.queue[0]
		n.queued = false
		w.runNode(n)
	}
}

// reach takes over h.
func (w *walk) reach(from *node, address uint64, h holdings) {
	key := nodeKey{address, h.custody()}
	n, changed := w.nodes[key], true
	if n == nil {
		n = &node{address: address, holdings: h}
		w.nodes[key], w.order = n, append(w.order, n)
	} else {
		changed = n.holdings.absorb(&h)
	}
	if !slices.Contains(from.next, n) {
		from.next = append(from.next, n)
	}
	if changed && !n.queued {
		n.queued, w.queue = true, append(w.queue, n)
	}
}

func (w *walk) runNode(n *node) {
	h := n.holdings.clone()
	r := runner{trace: w.trace, holdings: &h}
	for address := n.address; w.budget > 0; address = r.in.end {
		w.budget--
		r.in = w.instructionAt(address)
		if r.in == nil {
			w.lose(n, &h)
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
			w.finish(n, &h)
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
	outcome := Outcome(r.marks) & (Stored | Freed | Given)
	if outcome&Stored != 0 && !w.careful {
		w.afterStore++
	}
	// A careful trace goes on to see whether a path that has dropped the block ends in an abort.
	isGone := r.in.control == calls && r.custody() == uint64(r.marks) && (outcome != 0 || !w.careful)
	if !isGone && (outcome&Stored == 0 || w.afterStore < maxAfterStore) {
		return false
	}
	n.outcomes |= cmp.Or(outcome, Dropped)
	return true
}

// noteChoice notes that the node ends in a choice whose outcome is not known.
func (n *node) noteChoice(r *runner) {
	if !r.verdict.ofBlock && r.marks&markNonNull != 0 {
		n.branch, n.isRare = r.in.address, r.verdict.ofResult
	}
}

// forkAtMove treats a conditional move like the branch that it stands for.
func (w *walk) forkAtMove(n *node, r *runner) {
	n.noteChoice(r)
	w.reach(n, r.in.end, r.clone())
	r.set(0, r.get(1))
	w.reach(n, r.in.end, *r.holdings)
}

func (w *walk) fork(n *node, r *runner) {
	taken, known := r.condition()
	if !known {
		n.noteChoice(r)
	}
	if !known || !taken {
		w.reach(n, r.in.end, r.clone())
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
			w.reach(n, address, r.clone())
		}
	case in.target.direct && w.functionAt(in.address).Contains(in.target.address),
		in.target.direct && w.destinationOf(in) == destination{entry: in.target.address}:
		w.reach(n, in.target.address, *r.holdings)
	case in.target == target{} && w.depth == 0 && r.registers[arch.SP] != content{kind: inFrame}: // Not a tail call.
		w.lose(n, r.holdings)
	case w.call(n, r):
		r.unread = 0
		w.finish(n, r.holdings)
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
		w.exit = h
	default:
		w.exit.absorb(h)
	}
}

// call applies a call, and reports whether the path goes on.
func (w *walk) call(n *node, r *runner) bool {
	d := w.destinationOf(r.in)
	if neverReturns(d.name) || r.in.control == calls && !w.comesBack(r.in, w.careful && w.depth == 0) {
		return false
	}
	first, offered := r.registers[argumentRegisters[0]], slices.ContainsFunc(argumentRegisters[:], r.offersBlock)
	// The last registers for arguments more often hold a stale copy than an argument.
	if slices.ContainsFunc(argumentRegisters[:3], func(a register) bool { return r.registers[a].kind == inBlock }) {
		r.note(&w.fate.Uses)
	}
	if d.name == "" && d.entry != 0 {
		defer w.keepRegisters(r.holdings, d.entry)()
	}
	switch {
	case frees(d.name):
		if first.kind == inBlock {
			r.marks |= mark(Freed)
			r.note(&w.fate.Frees)
			w.fate.Used = true
		}
		r.clobber()
		if first.kind == inBlock && w.depth == 0 {
			n.outcomes |= Freed
			return false
		}
	case onlyBorrows(d.name):
		r.borrow(d.name, offered)
	case d.entry != 0 && w.enter(r, d.entry, offered):
	default:
		if offered {
			r.marks |= mark(Given)
			w.fate.Used = true
		}
		r.skipCall()
	}
	return true
}

// keepRegisters returns the function that puts the block back in the registers that a callee leaves alone. gcc relies
// on that when it has seen the callee's code, whatever the calling convention allows.
func (w *walk) keepRegisters(h *holdings, entry uint64) (restore func()) {
	var before [len(scratchRegisters)]content
	for i, r := range scratchRegisters {
		before[i] = h.registers[r]
	}
	return func() {
		for i, r := range scratchRegisters {
			if before[i].kind == inBlock && w.changedBy(entry)&registerBit(r) == 0 {
				h.registers[r] = before[i]
			}
		}
	}
}

// enter runs a callee, and reports whether it found a way through.
func (w *walk) enter(r *runner, entry uint64, offered bool) bool {
	inner := walk{trace: w.trace, depth: w.depth + 1, budget: w.left.inOneCallee}
	if !offered {
		// Only code that is not optimised calls a function to get the address of a member.
		first := r.registers[argumentRegisters[0]]
		if !w.isPlain || !first.isCell() {
			return false
		}
		inner.budget = maxInAccessor
	}
	left := &w.budget
	if w.depth == 0 {
		left, w.site = &w.left.inCallees, r.in.address
		defer func() { w.site = 0 }()
	}
	inner.budget = min(inner.budget, *left)
	granted, sp := inner.budget, r.registers[arch.SP]
	if granted <= 0 || inner.depth > maxCallDepth || !sp.isCell() {
		return false
	}
	h := r.clone()
	h.registers = holdings{}.registers
	for _, argument := range argumentRegisters {
		h.registers[argument] = r.registers[argument]
	}
	h.registers[arch.SP] = sp.plus(number(-arch.CallPush))
	inner.explore(entry, h)
	*left -= granted - inner.budget
	exit := inner.exit
	if exit == nil || inner.budget <= 0 && !offered {
		return false
	}
	r.clobber()
	r.cells = slices.DeleteFunc(exit.cells, func(c cell) bool { return c.at.kind == inFrame && c.at.offset < sp.offset })
	r.marks = exit.marks
	for _, result := range resultRegisters {
		r.registers[result] = exit.registers[result]
	}
	r.unread = exit.unread & registerBit(resultRegister)
	if inner.budget <= 0 {
		// The paths that were not run may return anything.
		r.marks |= mark(Given)
		r.forgetNumbers()
		r.registers[resultRegister] = r.registers[resultRegister].or(content{})
	}
	return true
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

// frees reports whether an imported function ends the life of the block in its first argument.
func frees(name string) bool {
	switch name {
	case "free", "realloc", "reallocarray", "free_sized", "fclose", "closedir":
		return true
	}
	return strings.HasPrefix(name, "_ZdlPv") || strings.HasPrefix(name, "_ZdaPv")
}

// onlyBorrows reports whether an imported function is known neither to keep nor to free its arguments.
func onlyBorrows(name string) bool {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_chk")
	switch name {
	case "malloc", "calloc", "_Znwm", "_Znam", "errno_location", "perror",
		"memset", "memcpy", "memmove", "mempcpy", "memcmp", "memchr", "bcmp", "bzero", "stpcpy", "stpncpy",
		"strcpy", "strncpy", "strcat", "strncat", "strlen", "strnlen", "strdup", "strndup", "strerror",
		"strcmp", "strncmp", "strcasecmp", "strncasecmp", "strchr", "strrchr", "strstr", "strspn", "strcspn",
		"strtol", "strtoul", "strtoll", "strtoull", "strtod", "atoi", "atol", "atof",
		"read", "pread", "recv", "write", "fread", "fwrite", "fgets", "fputs", "puts", "fputc", "putchar",
		"open", "close", "fopen", "ferror", "feof":
		return true
	}
	return strings.HasSuffix(name, "printf") || strings.HasSuffix(name, "scanf")
}
