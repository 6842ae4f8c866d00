package flow

import (
	"slices"
	"sort"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// A Graph is the control flow of one function. It never changes, and is safe for concurrent use.
type Graph struct {
	// Steps are the instructions, in the order of their addresses. Entry is the index of the first to run.
	Steps []Step
	Entry int
	// Result is the type that the function returns, and IsVoid is set if it is known to return nothing.
	Result *ctype.Type
	IsVoid bool
}

// A Kind is a sort of instruction.
type Kind uint8

// The kinds of instruction.
const (
	Plain  Kind = iota
	Jump        // Within the function, to one place.
	Branch      // A conditional jump.
	Switch      // A jump through a table.
	Call
	Return
)

// A Step is one instruction.
type Step struct {
	Address, End uint64
	Kind         Kind
	// Next and Previous are the steps that can run just after and just before it. Taken is the one that a branch jumps
	// to, or -1.
	Next, Previous []int
	Taken          int
	// IsTailCall is set for a jump or a branch that goes to another function.
	IsTailCall bool
	// Callee is the function that a call or a tail call goes to. If that is 0, CalleeSlot may be a word that holds it.
	Callee, CalleeSlot uint64
	Operands
}

// Operands says what an instruction does with its data.
type Operands struct {
	// Reads may have too many registers, but not too few. Neither set includes what a callee does.
	Reads, Writes arch.RegisterSet
	// Static is the address in the module that the instruction mentions, or 0.
	Static uint64
	// MaySetLocal is set if it stores at FromFP bytes from the frame pointer, or takes the address of that place.
	MaySetLocal bool
	FromFP      int64
	// Selects is set if it chooses between two values by a condition.
	Selects bool
	// IsTaken evaluates the condition of a branch.
	IsTaken func(*arch.Registers) bool
}

// Graph returns the control flow of the function that holds an address, or nil. isFrameless reports whether the stack
// is, at an address, as it was at the function's entry.
func (p *Program) Graph(address uint64, isFrameless func(address uint64) bool) *Graph {
	f, _ := p.at(address)
	if f == nil || f.starting(f.Code[0].Start) < 0 {
		return nil
	}
	if f.graph != nil {
		return f.graph
	}
	g := &Graph{Entry: f.starting(f.Code[0].Start), Result: f.Result, IsVoid: f.Result == nil && f.Variables != nil}
	for i := range f.instructions {
		g.Steps = append(g.Steps, f.step(i, isFrameless))
	}
	cases := f.blockStarts()
	for i := range g.Steps {
		if g.Steps[i].Kind == Switch {
			g.Steps[i].Next = cases
		}
		// The padding after a jump never runs, so it is no way into the code that follows it.
		isIdle := f.instructions[i].control == pads && i != g.Entry && !f.joins[i] && len(g.Steps[i].Previous) == 0
		if isIdle {
			g.Steps[i].Next = nil
		}
		for _, next := range g.Steps[i].Next {
			g.Steps[next].Previous = append(g.Steps[next].Previous, i)
		}
	}
	f.graph = g
	return g
}

// blockStarts returns the instructions that nothing falls through to. Jump tables are not read, so each of them is
// taken for a case of every switch.
func (f *function) blockStarts() (starts []int) {
	reached := true
	for i := range f.instructions {
		if !reached && (f.instructions[i].control != pads || f.joins[i]) {
			starts, reached = append(starts, i), true
		}
		reached = reached && f.next(i) >= 0
	}
	return starts
}

func (f *function) step(i int, isFrameless func(uint64) bool) Step {
	in := &f.instructions[i]
	s := Step{Address: in.address, End: in.end, Taken: f.target(i)}
	s.Operands = operandsOf(in, f.program.module.Code(in.address, int(in.end-in.address)))
	for _, next := range []int{f.next(i), s.Taken} {
		if next >= 0 {
			s.Next = append(s.Next, next)
		}
	}
	switch in.control {
	case calls:
		s.Kind = Call
	case returns:
		s.Kind = Return
	case branches:
		s.Kind, s.IsTailCall = Branch, s.Taken < 0 && f.holding(in.target.address) < 0 && isFrameless(in.address)
	case jumps:
		s.Kind, s.IsTailCall = Jump, s.Taken < 0 && !f.jumpsThroughTable(i) && isFrameless(in.address)
		if !s.IsTailCall && !in.target.direct {
			s.Kind = Switch
		}
	default:
	}
	if s.Kind == Call || s.IsTailCall {
		s.Callee, s.CalleeSlot = f.program.destination(in.target)
	}
	return s
}

// destination returns the function that a call goes to, or else the word that holds its address, looking through a
// stub.
func (p *Program) destination(to target) (entry, slot uint64) {
	if !to.direct {
		return 0, to.address
	}
	// A function that is only a tail call through a pointer looks like a stub, but has a name.
	if slot, isStub := p.slotOfStub(to.address); isStub {
		if _, isFunction := p.module.Function(to.address); !isFunction {
			return 0, slot
		}
	}
	return to.address, 0
}

// Holding returns the index of the step that holds an address, or -1. g may be nil.
func (g *Graph) Holding(address uint64) int {
	if g == nil {
		return -1
	}
	i := sort.Search(len(g.Steps), func(i int) bool { return g.Steps[i].End > address })
	if i == len(g.Steps) || g.Steps[i].Address > address {
		return -1
	}
	return i
}

// Reach marks the steps that can be reached from some, those included. links returns the steps that one leads to.
func (g *Graph) Reach(from []int, links func(i int) []int) []bool {
	reached := make([]bool, len(g.Steps))
	for pending := slices.Clone(from); len(pending) > 0; {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !reached[i] {
			reached[i] = true
			pending = append(pending, links(i)...)
		}
	}
	return reached
}

// MayRead reports whether the value that a register has before a step may be used, by the function, a callee or the
// caller.
func (g *Graph) MayRead(from, register int) (read bool) {
	// A value does not usually outlast a call in a register that is not preserved. But gcc knows which registers a
	// function of the same file leaves alone, so an instruction that names the register after a call still counts.
	var afterCalls []int
	follow := func(isFresh bool) func(int) []int {
		return func(i int) []int {
			s := &g.Steps[i]
			read = read || s.Reads.Has(register) || isFresh && g.passes(s, register)
			isResult := register == arch.ResultRegister || register == arch.SecondResultRegister
			switch {
			case s.Writes.Has(register), s.Kind == Call && isResult:
				return nil
			case s.Kind == Call && isFresh && !arch.PreservedRegisters.Has(register):
				afterCalls = append(afterCalls, s.Next...)
				return nil
			}
			return s.Next
		}
	}
	g.Reach([]int{from}, follow(true))
	g.Reach(afterCalls, follow(false))
	return read
}

// passes reports whether a step may hand a register to another function.
func (g *Graph) passes(s *Step, register int) bool {
	switch {
	case s.Kind != Call && s.Kind != Return && !s.IsTailCall:
		return false
	case arch.PreservedRegisters.Has(register):
		return s.Kind != Call
	case s.Kind != Return:
		return arch.ArgumentRegisters.Has(register)
	case register == arch.SecondResultRegister:
		return !g.IsVoid && (g.Result == nil || g.Result.Size > arch.WordSize)
	}
	return register == arch.ResultRegister && !g.IsVoid
}
