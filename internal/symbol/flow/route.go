package flow

import (
	"slices"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// routeTo returns the instructions of one path from the entry of a function to an address in it. If no path is known,
// as to a handler of exceptions, the route starts further on.
func (t *Tracer) routeTo(address uint64) []*instruction {
	function := t.functionAt(address)
	if function.End == 0 {
		return nil
	}
	isGoal := func(in *instruction) bool { return in.address <= address && address < in.end }
	if route := t.search(function, function.Start, address, isGoal); route != nil {
		return route
	}
	// A route reads no jump table. The code before an address is a case of a switch, and any indirect jump leads to it.
	route := t.search(function, function.Start, address, func(in *instruction) bool {
		return in.control == jumps && in.target == target{}
	})
	head := len(route)
	for in := t.instructionAt(function.Start); in != nil && in.address <= address; in = t.instructionAt(in.end) {
		route = append(route, in)
		if isGoal(in) {
			return route
		}
		if in.control == jumps || in.control == returns || in.control == traps {
			route = route[:head]
		}
	}
	return nil
}

// routeToTailCall returns a path from a function's entry to a jump out of it. The jump must lead into inner, or if that
// is empty to an import.
func (t *Tracer) routeToTailCall(entry uint64, inner span.Range) []*instruction {
	function := t.functionAt(entry)
	return t.search(function, entry, entry, func(in *instruction) bool {
		if !in.leaves(function) {
			return false
		}
		d := t.destinationOf(in)
		return inner.Contains(d.entry) || inner.End == 0 && d.name != ""
	})
}

// search returns a path inside a function, from its start to an instruction that isGoal accepts, or nil. It first takes
// the jumps that lead nearest to toward without passing it, which spares decoding the code in between.
func (t *Tracer) search(function span.Range, start, toward uint64, isGoal func(*instruction) bool) []*instruction {
	open, taken := append(t.open[:0], routeStep{address: start, from: -1}), t.taken[:0]
	defer func() { t.open, t.taken = open, taken }()
	t.searches++
	for size := min(function.End-function.Start, maxCode); len(open) > 0 && len(taken) < maxSearched; {
		at := open[len(open)-1]
		open = open[:len(open)-1]
		if at.address-function.Start >= size {
			continue
		}
		in := t.instructionAt(at.address)
		if in == nil || in.search == t.searches {
			continue
		}
		in.search, at.in = t.searches, in
		taken = append(taken, at)
		if isGoal(in) {
			return routeOf(taken)
		}
		for _, next := range t.successors(in) {
			if next != 0 {
				open = insertStep(open, routeStep{address: next, from: len(taken) - 1}, toward)
			}
		}
	}
	return nil
}

// A routeStep is an address to go on from. Its instruction is set once it has been taken.
type routeStep struct {
	address uint64
	from    int
	in      *instruction
}

// insertStep keeps the step that is nearest to toward last. An address past toward wraps round to a large distance.
func insertStep(open []routeStep, step routeStep, toward uint64) []routeStep {
	distance := toward - step.address
	if len(open) == 0 || distance < toward-open[len(open)-1].address {
		return append(open, step)
	}
	place := sort.Search(len(open), func(i int) bool { return distance >= toward-open[i].address })
	return slices.Insert(open, place, step)
}

// routeOf returns the instructions that led to the last of some steps.
func routeOf(taken []routeStep) []*instruction {
	length := 0
	for i := len(taken) - 1; i >= 0; i = taken[i].from {
		length++
	}
	route := make([]*instruction, length)
	for i := len(taken) - 1; i >= 0; i = taken[i].from {
		length--
		route[length] = taken[i].in
	}
	return route
}

// successors returns the addresses that can run after an instruction. The unused ones are 0.
func (t *Tracer) successors(in *instruction) (next [2]uint64) {
	if (in.control == branches || in.control == jumps) && in.target.direct {
		next[0] = in.target.address
	}
	if in.control < jumps || in.control == calls && !neverReturns(t.destinationOf(in).name) {
		next[1] = in.end
	}
	return next
}

// before returns the instruction that holds an address, or nil, and what is known before it. One route is enough to
// show where the frame and the arguments are, since all routes agree on that.
func (t *trace) before(address uint64) (holdings, *instruction) {
	route := t.code.routeTo(address)
	if len(route) == 0 {
		return holdings{}, nil
	}
	h := entryHoldings()
	if route[0].address != t.code.functionAt(address).Start {
		h = holdings{}
		h.registers[arch.SP] = content{kind: inFrame}
		h.registers[framePointer] = content{kind: inFrame, offset: unknownFrameSize}
	}
	t.run(&h, route)
	t.isPlain = looksUnoptimised(route)
	for r := range h.registers {
		if h.registers[r].kind == aNumber {
			h.registers[r] = content{}
		}
	}
	return h, route[len(route)-1]
}

// unknownFrameSize keeps the words that are counted from the frame pointer apart from those that are counted from the
// stack pointer, where the distance is not known.
const unknownFrameSize = 1 << 24

// run executes all of a route but its last instruction.
func (t *trace) run(h *holdings, route []*instruction) {
	r := runner{trace: t, held: h}
	for _, r.in = range route[:len(route)-1] {
		switch r.in.control {
		case calls:
			h.clobber()
		case fallsThrough:
			r.execute()
		default:
		}
	}
}

// afterTailCalls returns the arguments as the function that holds inner got them. A callee that only jumps on to it is
// on no stack, but may have reordered them.
func (t *trace) afterTailCalls(h holdings, call *instruction, inner uint64) holdings {
	var goal span.Range
	if inner != 0 {
		goal = t.code.functionAt(inner)
	}
	if d := t.code.destinationOf(call); d.entry != 0 && !goal.Contains(d.entry) {
		if route := t.code.routeToTailCall(d.entry, goal); route != nil {
			h = h.clone()
			t.run(&h, route)
		}
	}
	return h
}
