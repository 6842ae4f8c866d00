package flow

import "slices"

// A Handover says where a function's caller finds a block when the function has returned.
type Handover struct {
	// results has a bit for each of resultRegisters.
	results uint8
	// cells are in memory that an argument points to. The unused ones come last, and have the zero value.
	cells [4]argumentCell
}

// An argumentCell is the word at an offset from an argument, which counts from 1.
type argumentCell struct {
	argument uint8
	offset   int32
}

// AsResult is how malloc hands a block over.
func AsResult() Handover { return Handover{results: 1} }

// ThroughArgument is how posix_memalign hands a block over. The argument counts from 1.
func ThroughArgument(argument uint8) Handover {
	return Handover{cells: [4]argumentCell{{argument: argument}}}
}

// IsNone reports whether the caller does not get the block.
func (h Handover) IsNone() bool { return h == Handover{} }

func (h *Handover) addCell(c argumentCell) {
	if free := slices.Index(h.cells[:], argumentCell{}); free >= 0 && !slices.Contains(h.cells[:], c) {
		h.cells[free] = c
	}
}

// A Contract is what is known of the ways in which a function could hand a block to its caller.
type Contract struct {
	// Typed is set if the debug information gives the result's type. Otherwise only the code can tell.
	Typed bool
	// ResultWords is how many words of the result could be a pointer. It is 0 for void and for int.
	ResultWords int
	// ReturnsObject is set if the result is a struct or a class, which may be built in the caller's memory.
	ReturnsObject bool
	// Outs has a bit for each argument that may be the address of a pointer, with the first in bit 0.
	// OutsAfterResult replaces it if the result turns out to be built in the caller's memory. A small class is, if it
	// has a destructor, and the types do not show that.
	Outs, OutsAfterResult uint8
	// AnyMember is set if even a member of an argument counts as the caller's. A std::vector holds its elements for
	// the code that has the vector.
	AnyMember bool
}

// An Outcome is a set of ways in which the paths through a function end for a block.
type Outcome uint8

// The ways.
const (
	Returned Outcome = 1 << iota // The caller gets the block.
	Stored                       // It is in memory that outlives the call.
	Freed                        // It was freed, or its reference count was lowered.
	Given                        // Code that was not read got it, and may have done anything with it.
	Dropped                      // None of those.
)

// A Fate is what one function does with the block that a call gives it.
type Fate struct {
	// Outcomes is what may happen. If it has Returned, Handover says how.
	Outcomes Outcome
	Handover Handover
	// Used is set if the function reads the pointer at all, and Accessed if it reads or writes the block.
	Used, Accessed bool
	// Incidental is set if the block may only be left over in the result register, as a void function can leave it.
	Incidental bool
	// AlsoStored is set if the function stores the very pointer that it returns, and InStatic if it does so in a static
	// variable.
	AlsoStored, InStatic bool
	// LeakAt is the address of a branch one side of which returns the block, while the other can only drop it. It is 0
	// if there is none. LeakIsRare is set if the branch tests for a null pointer, as after an allocation that failed.
	LeakAt     uint64
	LeakIsRare bool
	// Stores, Frees and Uses are the addresses of the function's instructions that do so, or that seem to.
	// Uses has all three.
	Stores, Frees, Uses []uint64
}

// maxSpareNodes bounds the memory that a rare, long trace leaves behind.
const maxSpareNodes = 1 << 10

// Fate follows the block that the call at an address hands over. inner is an address in the function that handed it
// over, or 0 if that is in another module; it need not be the call's target, which may have made a tail call. Fate
// returns nil if the code cannot be read.
func (t *Tracer) Fate(call, inner uint64, got Handover, contract Contract) *Fate {
	fate := t.fate(call, inner, got, contract, false)
	if fate != nil && fate.Outcomes&Returned != 0 && fate.Outcomes&(Dropped|Given) != 0 {
		// Whether another path leaks depends on what the callees do, and on whether they come back. Reading them all is
		// too slow to do for every function.
		return t.fate(call, inner, got, contract, true)
	}
	return fate
}

func (t *Tracer) fate(call, inner uint64, got Handover, contract Contract, careful bool) *Fate {
	t.trim()
	defer t.nodes.Reset(maxSpareNodes)
	tr := &trace{code: t, contract: contract, careful: careful, left: quickBudget}
	h, in := tr.before(call)
	if in == nil || in.control != calls {
		return nil
	}
	if careful || tr.isPlain {
		tr.left = fullBudget
	}
	tr.receive(&h, in, inner, got)
	w := walk{trace: tr, budget: tr.left.inFunction}
	w.explore(in.end, &h)
	tr.fate.Incidental = !contract.Typed && !tr.deliberate
	for _, n := range w.order {
		tr.fate.Outcomes |= n.outcomes
	}
	if w.budget <= 0 {
		tr.fate.Outcomes |= Given
	} else if careful && tr.fate.Outcomes&(Returned|Dropped) == Returned|Dropped && got.results != 0 {
		// A block in an out parameter goes with a status, whose meaning is not known.
		w.findLeak()
	}
	return &tr.fate
}

// receive applies the call that hands the block over.
func (t *trace) receive(h *holdings, in *instruction, inner uint64, got Handover) {
	arguments := *h
	if got.cells[0].argument != 0 {
		arguments = t.afterTailCalls(arguments, in, inner)
	}
	// A callee with no place to put an error can show a failure only by its result.
	if !slices.ContainsFunc(argumentRegisters[:], func(r register) bool { return h.registers[r].kind == inFrame }) {
		h.marks |= markNonNull
	}
	h.clobber()
	h.forgetNumbers()
	for i, r := range resultRegisters {
		if got.results>>i&1 != 0 {
			h.registers[r] = content{kind: inBlock}
		}
	}
	if got.results&1 != 0 {
		h.unread = registerBit(resultRegister)
	}
	r := runner{trace: t, held: h, in: in}
	for _, c := range got.cells {
		if c.argument != 0 {
			r.store(arguments.registers[argumentRegisters[c.argument-1]].plus(number(c.offset)), content{kind: inBlock})
			t.fate.Used = true
		}
	}
}

// leave returns the outcome of a path that returns from the function, and adds to the fate.
func (t *trace) leave(h *holdings) Outcome {
	outcome, handed := Outcome(h.marks)&(Stored|Freed|Given), false
	for i, r := range resultRegisters {
		held, deliberate := h.registers[r], h.unread&registerBit(r) != 0
		if held.kind != inBlock || t.contract.Typed && i >= t.contract.ResultWords ||
			!t.contract.Typed && i > 0 && !deliberate {
			continue
		}
		handed, t.deliberate = true, t.deliberate || deliberate
		t.fate.Handover.results |= 1 << i
		if inStatic, stored := t.stored[held]; stored && outcome&Stored != 0 {
			t.fate.AlsoStored, t.fate.InStatic = true, t.fate.InStatic || inStatic
		}
	}
	for _, c := range h.cells {
		switch {
		case c.value.kind != inBlock || c.at.kind != inArgument:
		case t.isCallers(h, c.at):
			handed, t.deliberate = true, true
			t.fate.Handover.addCell(argumentCell{c.at.argument + 1, c.at.offset})
		default:
			outcome |= Stored
			t.fate.AlsoStored = t.fate.AlsoStored || handed && c.value == h.registers[resultRegister]
		}
	}
	switch {
	case handed:
		return Returned
	case outcome == 0:
		return Dropped
	}
	return outcome
}

// isCallers reports whether a word that an argument points to is a result or an out parameter. If not, it is a member
// of an object, and the function has put the block there to stay.
func (t *trace) isCallers(h *holdings, at content) bool {
	c := &t.contract
	// A function that builds its result in the caller's memory gets that address first, and returns it.
	buildsResult := h.registers[resultRegister] == content{kind: inArgument} &&
		(c.ReturnsObject || !c.Typed && h.unread&registerBit(resultRegister) != 0)
	outs := c.Outs
	if buildsResult && c.Typed {
		outs = c.OutsAfterResult
	}
	isOut := at.offset == 0 && outs>>at.argument&1 != 0 && (c.Typed || t.hasMembers>>at.argument&1 == 0)
	return c.AnyMember || buildsResult && at.argument == 0 || isOut
}

// OnlyPassesOn reports whether the function that makes a call gives it one of its own arguments, or the header before
// that, without having looked inside. It counts only the arguments whose bits are set in candidates.
func (t *Tracer) OnlyPassesOn(call uint64, candidates uint8) bool {
	t.trim()
	tr := &trace{code: t}
	h, in := tr.before(call)
	return in != nil && slices.ContainsFunc(argumentRegisters[:], func(r register) bool {
		v := h.registers[r]
		return v.kind == inArgument && v.offset <= 0 && (candidates&^tr.accessedArguments)>>v.argument&1 != 0
	})
}
