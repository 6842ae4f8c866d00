package flow

import (
	"cmp"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

const (
	// pageSize is how much code is read at once. maxInstructionSize more is read, so that no instruction is split.
	pageSize, maxInstructionSize = 4096, 16
	// maxDecoded bounds the instructions that are kept from one trace to the next.
	maxDecoded = 1 << 15
	// maxSearched bounds the instructions that are looked at to find a route, and maxAborter those of a function that
	// is suspected of never returning.
	maxSearched, maxAborter = 1 << 16, 400
)

// A Tracer works out what the functions of one module do with the blocks that their callees give them. Unlike a
// [Program] it needs no debug information, and decodes only the instructions that it reaches. It is for one goroutine
// at a time.
type Tracer struct {
	program *Program
	// extent finds the function, or the separate part of one, that holds an address.
	extent  func(address uint64) (span.Range, bool)
	pages   map[uint64][]byte
	decoded map[uint64]*instruction
	targets map[target]destination
	// aborts says of a function's entry whether the function never returns.
	aborts map[uint64]bool
	// changes has the answers of changedBy.
	changes map[uint64]uint16
	// recent is the extent that was last asked for.
	recent span.Range
}

// NewTracer returns a tracer that has read nothing yet. Of the module, it uses only Code and Import.
func NewTracer(module Module, extent func(address uint64) (span.Range, bool)) *Tracer {
	return &Tracer{
		program: New(module), extent: extent, targets: map[target]destination{}, aborts: map[uint64]bool{},
		changes: map[uint64]uint16{},
	}
}

// trim bounds the memory that the tracer keeps.
func (t *Tracer) trim() {
	if t.decoded == nil || len(t.decoded) > maxDecoded {
		t.pages, t.decoded = map[uint64][]byte{}, map[uint64]*instruction{}
	}
}

// instructionAt returns nil if there is no instruction at the address.
func (t *Tracer) instructionAt(address uint64) *instruction {
	in, known := t.decoded[address]
	if known {
		return in
	}
	start := address &^ (pageSize - 1)
	if t.pages[start] == nil {
		t.pages[start] = t.program.module.Code(start, pageSize+maxInstructionSize)
	}
	code := t.pages[start]
	if address-start < uint64(len(code)) {
		code = code[address-start:]
	} else { // A segment need not start at a page.
		code = t.program.module.Code(address, maxInstructionSize)
	}
	if len(code) > 0 {
		if found, ok := decode(code, address); ok {
			in = &found
		}
	}
	t.decoded[address] = in
	return in
}

func (t *Tracer) functionAt(address uint64) span.Range {
	if !t.recent.Contains(address) {
		t.recent, _ = t.extent(address)
	}
	return t.recent
}

// A destination is a function that is called. It has a name if it is imported, and an entry if it is in this module.
type destination struct {
	name  string
	entry uint64
}

func (t *Tracer) destinationOf(in *instruction) destination {
	d, known := t.targets[in.target]
	if !known {
		slot, isImport := in.target.address, in.target.viaSlot
		if in.target.direct {
			d.entry = in.target.address
			slot, isImport = t.program.slotOfStub(in.target.address)
		}
		if isImport {
			d.name, d.entry = t.program.module.Import(slot)
		}
		t.targets[in.target] = d
	}
	return d
}

// Callee returns the name of the imported function that the call at an address leads to, or "".
func (t *Tracer) Callee(call uint64) string {
	t.trim()
	route := t.routeTo(call)
	if len(route) == 0 || route[len(route)-1].control != calls {
		return ""
	}
	in := route[len(route)-1]
	for range maxTailCalls {
		d := t.destinationOf(in)
		if d.name != "" || d.entry == 0 {
			return d.name
		}
		if route = t.routeToTailCall(d.entry, span.Range{}); route == nil {
			break
		}
		in = route[len(route)-1]
	}
	return ""
}

// comesBack reports whether the instruction after a call can run. If careful is set, it reads the callee.
func (t *Tracer) comesBack(call *instruction, careful bool) bool {
	d := t.destinationOf(call)
	return !neverReturns(d.name) && t.functionAt(call.address).End != call.end &&
		!(careful && d.entry != 0 && t.isAborter(d.entry))
}

func (t *Tracer) isAborter(entry uint64) bool {
	aborts, known := t.aborts[entry]
	if !known {
		function, steps := t.functionAt(entry), 0
		aborts = function.End != 0 && t.search(function, entry, entry, func(in *instruction) bool {
			steps++
			return steps > maxAborter || in.control == returns ||
				in.leaves(function) && !neverReturns(t.destinationOf(in).name)
		}) == nil
		t.aborts[entry] = aborts
	}
	return aborts
}

// changedBy returns the registers that a function may change. That is all of them unless it calls nothing.
func (t *Tracer) changedBy(entry uint64) uint16 {
	changed, known := t.changes[entry]
	if !known {
		function := t.functionAt(entry)
		if function.End == 0 || t.search(function, entry, entry, func(in *instruction) bool {
			changed |= writtenBy(in)
			return in.control == calls || in.leaves(function)
		}) != nil {
			changed = ^uint16(0)
		}
		t.changes[entry] = changed
	}
	return changed
}

// leaves reports whether the instruction may jump out of a function.
func (in *instruction) leaves(function span.Range) bool {
	return (in.control == jumps || in.control == branches) && !(in.target.direct && function.Contains(in.target.address))
}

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
		if route = append(route, in); isGoal(in) {
			return route
		} else if in.control == jumps || in.control == returns || in.control == traps {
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
	// A step is an address to go on from. Its instruction is set once it has been taken.
	type step struct {
		address uint64
		from    int
		in      *instruction
	}
	var taken []step
	seen := make([]bool, min(function.End-function.Start, maxCode))
	for open := []step{{address: start, from: -1}}; len(open) > 0 && len(taken) < maxSearched; {
		at := open[len(open)-1]
		open = open[:len(open)-1]
		offset := at.address - function.Start
		if offset >= uint64(len(seen)) || seen[offset] {
			continue
		}
		seen[offset], at.in = true, t.instructionAt(at.address)
		if at.in == nil {
			continue
		}
		taken = append(taken, at)
		if isGoal(at.in) {
			var route []*instruction
			for i := len(taken) - 1; i >= 0; i = taken[i].from {
				route = append(route, taken[i].in)
			}
			slices.Reverse(route)
			return route
		}
		for _, next := range t.successors(at.in) {
			// The nearest comes last. An address past toward wraps round to a large distance.
			place, _ := slices.BinarySearchFunc(open, toward-next, func(s step, distance uint64) int {
				return cmp.Compare(distance, toward-s.address)
			})
			if next != 0 {
				open = slices.Insert(open, place, step{address: next, from: len(taken) - 1})
			}
		}
	}
	return nil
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
	route := t.routeTo(address)
	if len(route) == 0 {
		return holdings{}, nil
	}
	h := entryHoldings()
	if route[0].address != t.functionAt(address).Start {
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
	r := runner{trace: t, holdings: h}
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
		goal = t.functionAt(inner)
	}
	if d := t.destinationOf(call); d.entry != 0 && !goal.Contains(d.entry) {
		if route := t.routeToTailCall(d.entry, goal); route != nil {
			h = h.clone()
			t.run(&h, route)
		}
	}
	return h
}
