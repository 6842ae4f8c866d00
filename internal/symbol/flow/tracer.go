package flow

import (
	"memtrack/internal/base/lists"
	"memtrack/internal/base/span"
)

// maxSearched bounds the instructions that are looked at to find a route, and maxAborter those of a function that is
// suspected of never returning.
const maxSearched, maxAborter = 1 << 16, 400

// A Tracer works out what the functions of one module do with the blocks that their callees give them. Unlike a
// [Program] it needs no debug information, and decodes only the instructions that it reaches. It is for one goroutine
// at a time.
type Tracer struct {
	decodedCode
	program *Program
	// extent finds the function, or the separate part of one, that holds an address.
	extent  func(address uint64) (span.Range, bool)
	targets map[target]destination
	// aborts says of a function's entry whether the function never returns.
	aborts map[uint64]bool
	// changes has the answers of changedBy.
	changes map[uint64]uint16
	// function is the extent that was last asked for.
	function span.Range

	// A trace would spend most of its time on allocation if it did not reuse these.
	nodes       lists.Chunked[node]
	walks       [maxCallDepth + 1]walkLists
	open, taken []routeStep
	// searches counts the calls of search.
	searches uint32
}

// NewTracer returns a tracer that has read nothing yet. Of the module, it uses only Code and Import.
func NewTracer(module Module, extent func(address uint64) (span.Range, bool)) *Tracer {
	return &Tracer{
		program: New(module), extent: extent, targets: map[target]destination{}, aborts: map[uint64]bool{},
		changes: map[uint64]uint16{}, decodedCode: newDecodedCode(module),
	}
}

func (t *Tracer) functionAt(address uint64) span.Range {
	if !t.function.Contains(address) {
		t.function, _ = t.extent(address)
	}
	return t.function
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
		route = t.routeToTailCall(d.entry, span.Range{})
		if route == nil {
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
		(!careful || d.entry == 0 || !t.isAborter(d.entry))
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
	staysInside := in.target.direct && function.Contains(in.target.address)
	return (in.control == jumps || in.control == branches) && !staysInside
}
