package x86

import (
	"slices"
	"sort"

	"golang.org/x/arch/x86/x86asm"
)

const (
	// maxInstructions bounds what is remembered of a module, and maxFunction what is decoded for one sample.
	maxInstructions = 1 << 19
	maxFunction     = 1 << 20
	// looseBytes is how much is decoded from a sample onward where the function's start is not known.
	looseBytes = 256
)

// A Text is the code of a module, by ELF virtual addresses.
type Text interface {
	// Code returns up to size bytes.
	Code(address uint64, size int) []byte
	// FunctionAt returns the extent of the function, or the separate part of one, that holds an address.
	FunctionAt(address uint64) (start, end uint64, ok bool)
}

// Code decodes a module a function at a time. It is not safe for concurrent use.
type Code struct {
	text Text
	// runs holds stretches of instructions by each of the chunks of addresses that they touch.
	runs   map[uint64][][]instruction
	count  int
	chased map[uint64]*instruction
	exits  map[uint64][]uint64
}

const chunkBits = 8

// NewCode has decoded nothing yet.
func NewCode(text Text) *Code {
	return &Code{text: text, runs: map[uint64][][]instruction{}, chased: map[uint64]*instruction{}, exits: map[uint64][]uint64{}}
}

// at returns the instruction that starts at an address, or nil.
func (c *Code) at(pc uint64) *instruction {
	if i := c.known(pc); i != nil {
		return i
	}
	if c.count > maxInstructions {
		clear(c.runs)
		clear(c.chased)
		c.count = 0
	}
	if start, end, ok := c.text.FunctionAt(pc); ok && end-start <= maxFunction && c.known(start) == nil {
		c.remember(c.function(start, end))
	}
	if c.known(pc) == nil {
		run, _ := c.sweep(pc, pc+looseBytes)
		markLocals(run, false)
		c.remember(run)
	}
	return c.known(pc)
}

func (c *Code) known(pc uint64) *instruction {
	for _, run := range c.runs[pc>>chunkBits] {
		if i := find(run, pc); i != nil {
			return i
		}
	}
	return nil
}

func find(run []instruction, pc uint64) *instruction {
	if n := sort.Search(len(run), func(n int) bool { return run[n].pc >= pc }); n < len(run) && run[n].pc == pc {
		return &run[n]
	}
	return nil
}

func (c *Code) remember(run []instruction) {
	if len(run) == 0 {
		return
	}
	for chunk := run[0].pc >> chunkBits; chunk <= run[len(run)-1].pc>>chunkBits; chunk++ {
		c.runs[chunk] = append(c.runs[chunk], run)
	}
	c.count += len(run)
}

// sweep decodes from start, and reports whether it got to the end.
func (c *Code) sweep(start, end uint64) (run []instruction, whole bool) {
	code := c.text.Code(start, int(end-start))
	run = make([]instruction, 0, len(code)/4+1)
	for pc := start; len(code) > 0; {
		i, ok := decode(code, pc)
		if !ok {
			break
		}
		run, code, pc = append(run, i), code[i.length:], i.next()
	}
	return run, len(run) > 0 && run[len(run)-1].next() == end
}

func (c *Code) function(start, end uint64) []instruction {
	run, whole := c.sweep(start, end)
	// A function may test its arguments before it makes a frame, but it saves rbp just before it sets it.
	hasFramePointer := false
	for n := 1; n < len(run) && !hasFramePointer; n++ {
		hasFramePointer = run[n-1].op == x86asm.PUSH && run[n-1].names(0, rbp) && run[n].op == x86asm.MOV && run[n].names(0, rbp) && run[n].names(1, rsp)
	}
	markLocals(run, hasFramePointer)
	// A jump through a table could land anywhere.
	isSwitch := func(i instruction) bool { return i.op == x86asm.JMP && i.flow != jump && !i.memory.relative }
	if whole && !slices.ContainsFunc(run, isSwitch) {
		c.link(run, start, end)
	}
	return run
}

func (i *instruction) names(position int, r register) bool {
	return i.operands[position] == operand{inRegister, r, 8}
}

func markLocals(run []instruction, hasFramePointer bool) {
	for n := range run {
		m := &run[n].memory
		isCanary := m.threadLocal && m.base == none && m.displacement >= 0
		run[n].local = run[n].use != unused && m.index == none && !m.unknowable && (m.base == rsp || m.base == rbp && hasFramePointer || isCanary)
		run[n].framed = hasFramePointer
		if hasFramePointer && run[n].op == x86asm.MOV && run[n].use == loads && m.base == none && m.index == none && m.size == 8 {
			run[n].local = run[n].local || isDereferenced(run[n].writes, run[n+1:])
		}
	}
}

// isDereferenced reports whether the next few instructions make an address from some registers. Unoptimised code reloads a
// global pointer for each use, just as it does a local one.
func isDereferenced(pointers registerSet, rest []instruction) bool {
	const reach = 24
	for n := range rest[:min(len(rest), reach)] {
		i := &rest[n]
		from, m := i.operands[1], &i.memory
		inAddress := (i.use != unused || i.op == x86asm.LEA) && (m.base != none && pointers.has(m.base) || m.index != none && pointers.has(m.index))
		switch {
		case i.flow != onward:
			return false
		case inAddress && i.use != unused:
			return true
		case inAddress, from.kind == inRegister && pointers.has(from.register):
			pointers |= i.writes
		case i.op != x86asm.ADD:
			pointers &^= i.writes
		}
	}
	return false
}

// jumps reports whether the constant is a place that the instruction may go to.
func (i *instruction) jumps() bool {
	return i.flow == branch || i.flow == jump || i.flow == unknownFlow && i.operands[0].kind == immediate
}

// link sets the predecessor of each instruction that can have only one.
func (c *Code) link(run []instruction, start, end uint64) {
	joins := []*instruction{&run[0]}
	reach := func(to, from *instruction) {
		if to.previous != nil {
			joins = append(joins, to)
		}
		to.previous = from
	}
	parts := map[uint64]uint64{}
	for n := range run {
		from := &run[n]
		if n+1 < len(run) && from.flow != jump && from.flow != leave {
			reach(&run[n+1], from)
		}
		if !from.jumps() {
			continue
		}
		if to := find(run, from.constant); to != nil {
			reach(to, from)
		} else if partStart, partEnd, ok := c.text.FunctionAt(from.constant); ok && (partStart >= end || partEnd <= start) {
			parts[partStart] = min(partEnd, partStart+maxFunction)
		} else if ok {
			// It jumps past a prefix, and so rejoins at the next instruction.
			joins = append(joins, &run[min(len(run)-1, sort.Search(len(run), func(n int) bool { return run[n].pc > from.constant }))])
		}
	}
	// The compiler moves unlikely paths elsewhere, from where they jump back.
	for partStart, partEnd := range parts {
		for _, to := range c.exitsOf(partStart, partEnd) {
			if back := find(run, to); back != nil {
				joins = append(joins, back)
			}
		}
	}
	for _, i := range joins {
		i.previous = nil
	}
}

// exitsOf returns where the jumps out of some code go. Most functions lead to the same few, such as the linker's stubs.
func (c *Code) exitsOf(start, end uint64) []uint64 {
	exits, known := c.exits[start]
	if !known {
		part, _ := c.sweep(start, end)
		for n := range part {
			if to := part[n].constant; part[n].jumps() && (to < start || to >= end) {
				exits = append(exits, to)
			}
		}
		c.exits[start] = exits
	}
	return exits
}
