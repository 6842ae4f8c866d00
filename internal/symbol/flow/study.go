package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

const (
	// A block is followed for this many instructions in its caller, and in each function that it is passed to.
	maxInCaller, maxInCallee = 400, 32
	maxTailCalls             = 4
)

// A Clue records that the program stored an address in the block in a pointer of a declared type.
type Clue struct {
	// Type is what the pointer points to, and Offset where in the block.
	Type   *ctype.Type
	Offset uint64
	// Passed is set if the pointer is a parameter. That is weak evidence, as it may be to just the block's first member.
	Passed bool
}

// A Size is what is known of an argument: it is Offset plus a multiple of Stride.
type Size struct {
	Offset, Stride uint64
	// Argument is set if the caller passes on one of its own arguments unchanged. It counts from 1.
	Argument int
}

// Findings are what one function does with the block that a call gives it.
type Findings struct {
	Clues []Clue
	// Element is the T of std::allocator<T>, if that makes the call.
	Element *ctype.Type
	// Virtual is set if a vtable pointer is stored in the block. Class is that of the last one stored, if it is known.
	Virtual bool
	Class   *ctype.Type
	// Returned is set if the function may return the block, and Inside if it returns an address further on in it.
	Returned, Inside bool
	// Arguments are those of the call.
	Arguments [len(argumentRegisters)]Size
}

// A study follows a block along the paths that lead on from its allocation.
type study struct {
	Findings
	inCallee  bool
	tailCalls int
}

// Study follows the block that the call at an address returns, or stores through its first argument. It returns nil if
// there is no call there.
func (p *Program) Study(call uint64, throughArgument bool) *Findings {
	f, i := p.at(call)
	if f == nil || f.instructions[i].control != calls {
		return nil
	}
	s := &study{Findings: Findings{Element: p.module.StandardAllocation(call).Pointee()}}
	m := machine{function: f, state: f.before(i), index: i, study: s}
	for n, r := range argumentRegisters {
		s.Arguments[n] = sizeOf(m.registers[r])
	}
	block, out := value{origin: fromBlock}, m.firstArgument()
	m.execute()
	if throughArgument {
		m.store(out, arch.WordSize, block)
	} else {
		// The callee may be a wrapper that tail-calls the allocator. It is not on the stack, but its result has a type.
		s.note(block, f.program.calleeOf(m.instruction()).result, false)
		m.registers[resultRegister] = block
	}
	s.follow(m, f.next(i), maxInCaller)
	return &s.Findings
}

func sizeOf(v value) Size {
	if v.origin != fromZero {
		return Size{Stride: 1}
	}
	size := Size{Offset: v.offset, Stride: v.stride}
	if v.term < 0 && v.offset == 0 && v.stride == 1 {
		size.Argument = 1 + slices.Index(argumentRegisters[:], register(-1-v.term))
	}
	return size
}

func (s *study) note(v value, pointer *ctype.Type, passed bool) {
	if !v.isExactly(fromBlock) || pointer.Pointee() == nil {
		return
	}
	if clue := (Clue{pointer.Pointee(), v.offset, passed || s.inCallee}); !slices.Contains(s.Clues, clue) {
		s.Clues = append(s.Clues, clue)
	}
}

func (s *study) noteStore(m *machine, address, v value) {
	if v.origin == fromBlock {
		// A variable that is spilled has its new home only from the next instruction on.
		s.note(v, m.pointerIn(address, m.instruction().end), false)
	}
	if address == (value{origin: fromBlock}) && v.isExactly(fromZero) && !s.inCallee {
		if class, isTable := m.function.program.module.Class(v.offset); isTable {
			s.Virtual, s.Class = true, class
		}
	}
}

func (s *state) holdsBlock() bool {
	return slices.ContainsFunc(s.registers[:], func(v value) bool { return v.origin == fromBlock }) ||
		slices.ContainsFunc(s.slots, func(s slot) bool { return s.value.origin == fromBlock })
}

// follow runs each instruction that the block reaches once, the nearest first.
func (s *study) follow(start machine, first, budget int) {
	start.index = first
	seen := map[int]bool{-1: true}
	for paths := []machine{start}; len(paths) > 0 && budget > 0; paths = paths[1:] {
		m := paths[0]
		if seen[m.index] || !m.holdsBlock() {
			continue
		}
		seen[m.index] = true
		budget--
		m.arrive(m.index)
		next, target := s.step(&m)
		for _, m.index = range []int{next, target} {
			paths = append(paths, m)
		}
	}
}

// step runs one instruction, and returns those that can come after it while the block is not null.
func (s *study) step(m *machine) (next, target int) {
	in := m.instruction()
	next, target = m.function.next(m.index), m.function.target(m.index)
	switch {
	case in.control == returns:
		s.noteReturn(m, m.registers[resultRegister])
	case in.control == calls:
		s.enter(m, m.function.program.calleeOf(in), false)
	case in.control == jumps && target < 0:
		c := m.function.program.calleeOf(in)
		s.enter(m, c, true)
		if c.returnsFirst {
			s.noteReturn(m, m.firstArgument())
		}
	case in.control == branches:
		// On the path where the block is null, compilers use its register as any other zero, which gives false clues.
		if tests, takenIfNull := m.testsBlock(); tests && takenIfNull {
			target = -1
		} else if tests {
			next = -1
		}
	}
	m.execute()
	return next, target
}

func (s *study) noteReturn(m *machine, v value) {
	if s.inCallee || v.origin != fromBlock {
		return
	}
	s.note(v, pointerAt(m.function.Result, 0, 0), false)
	// What a void function leaves in the result register means nothing. A function with no types is assumed to return
	// the block, and its caller's use of the register then decides.
	if m.function.Result != nil || m.function.Variables == nil {
		isStart := v == value{origin: fromBlock}
		s.Returned, s.Inside = s.Returned || isStart, s.Inside || !isStart
	}
}

// enter follows the block a short way into a callee, to see the type of a parameter such as a constructor's this.
func (s *study) enter(m *machine, c callee, isTail bool) {
	inner := machine{state: entryState(), study: s}
	for _, r := range argumentRegisters {
		if m.registers[r].origin == fromBlock {
			inner.registers[r] = m.registers[r]
		}
	}
	if s.inCallee || c.entry == 0 || !inner.holdsBlock() {
		return
	}
	inner.function, inner.index = m.function.program.at(c.entry)
	if inner.function == nil {
		return
	}
	if isTail && s.tailCalls < maxTailCalls {
		s.tailCalls++
		s.follow(inner, inner.index, maxInCallee)
		return
	}
	s.inCallee = true
	s.follow(inner, inner.index, maxInCallee)
	s.inCallee = false
}
