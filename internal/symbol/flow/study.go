package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/symbol/ctype"
)

const (
	// How many instructions a block is followed for, in its caller and in each function that it is passed to.
	maxInCaller, maxInCallee = 400, 32
	maxTailCalls             = 4
)

// A Clue is a pointer type that a block, or an address in it, was given.
type Clue struct {
	// Type is what the pointer points to, and Offset where in the block.
	Type   *ctype.Type
	Offset uint64
	// Passed is set for a parameter, which often gets just the first member of a block.
	Passed bool
}

// A Size is what is known of an argument: it is Offset plus a multiple of Stride.
type Size struct {
	Offset, Stride uint64
	// Argument is the number from 1 of the caller's own argument, if it is just that.
	Argument int
}

// Findings are what one function does with the block that a call gives it.
type Findings struct {
	Clues []Clue
	// Element is the T of std::allocator<T>, if that makes the call.
	Element *ctype.Type
	// Virtual is set if the block gets a table of virtual functions. Class is that of the last table, if it is known.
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

// Study follows the block that the call at an address returns, or stores through its first argument.
func (p *Program) Study(call uint64, throughArgument bool) (Findings, bool) {
	f, i := p.at(call)
	if f == nil || f.instructions[i].op != x86asm.CALL {
		return Findings{}, false
	}
	s := &study{Findings: Findings{Element: p.module.StandardAllocation(call).Pointee()}}
	m := machine{function: f, state: f.before(i), index: i, study: s}
	for n, r := range argumentRegisters {
		s.Arguments[n] = sizeOf(m.registers[r])
	}
	block, out := value{origin: fromBlock}, m.registers[rdi]
	if m.execute(); throughArgument {
		m.store(out, wordSize, block)
	} else {
		// A wrapper that ends in a jump to the allocator is not on the stack, but its result has a type.
		s.note(block, f.calleeOf(m.instruction()).result, false)
		m.registers[rax] = block
	}
	s.follow(m, f.next(i), maxInCaller)
	return s.Findings, true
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
		if class, isTable := m.module.Class(v.offset); isTable {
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
		seen[m.index], budget = true, budget-1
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
	next, target = m.next(m.index), m.target(m.index)
	switch {
	case in.op == x86asm.RET:
		s.noteReturn(m, m.registers[rax])
	case in.op == x86asm.CALL:
		s.enter(m, m.calleeOf(in), false)
	case in.op == x86asm.JMP && target < 0:
		c := m.calleeOf(in)
		if s.enter(m, c, true); c.returnsFirst {
			s.noteReturn(m, m.registers[rdi])
		}
	case in.op == x86asm.JE && m.testsBlock():
		target = -1
	case in.op == x86asm.JNE && m.testsBlock():
		next = -1
	}
	m.execute()
	return next, target
}

// testsBlock reports whether the flags at a branch come from comparing the block with null. On the path where it is null,
// compilers use it as any other zero.
func (m *machine) testsBlock() bool {
	i := m.index - 1
	for i > 0 && (m.instructions[i].op == x86asm.MOV || m.instructions[i].op == x86asm.LEA) {
		i--
	}
	if i < 0 {
		return false
	}
	test := &m.instructions[i]
	a, b := test.operands[0], test.operands[1]
	return (test.op == x86asm.TEST && a == b || test.op == x86asm.CMP && b == operand{kind: immediate}) && m.get(a).origin == fromBlock
}

func (s *study) noteReturn(m *machine, v value) {
	if s.inCallee || v.origin != fromBlock {
		return
	}
	s.note(v, pointerAt(m.Result, 0, 0), false)
	// What a void function leaves in the register means nothing. Without DWARF, the caller's use of it tells.
	if m.Result != nil || m.Variables == nil {
		isStart := v == value{origin: fromBlock}
		s.Returned, s.Inside = s.Returned || isStart, s.Inside || !isStart
	}
}

// enter looks at the start of a function that gets the block, where its parameters, such as a constructor's this, show.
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
	if inner.function, inner.index = m.at(c.entry); inner.function == nil {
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
