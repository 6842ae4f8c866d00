package x86

import (
	"slices"
	"sort"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
)

const (
	// maxInstructions bounds the cache of one module's instructions.
	maxInstructions = 1 << 19
	// maxFunction bounds the bytes that are decoded for one sample.
	maxFunction = 1 << 20
	// fallbackBytes is how much is decoded from a sample onward if the start of its function is not known.
	fallbackBytes = 256
	chunkBits     = 8
)

// Code is the [arch.AccessFinder] of x86-64. It decodes one function at a time, and is not safe for concurrent use.
type Code struct {
	text arch.Text
	// runs lists the decoded sequences of instructions that touch each chunk of addresses. count is their total length.
	runs  map[uint64][][]instruction
	count int
	// chased caches findLink, and exits caches exitsOf.
	chased map[uint64]*instruction
	exits  map[uint64][]uint64

	// cells is memory that Recover reuses.
	cells []cell
	// chargeSource alternates, so that the source and the destination of a copy are charged equally.
	chargeSource bool
}

// NewCode returns a Code that has decoded nothing yet.
func NewCode(text arch.Text) *Code {
	return &Code{
		text: text, runs: map[uint64][][]instruction{}, chased: map[uint64]*instruction{}, exits: map[uint64][]uint64{},
	}
}

// at returns the instruction that starts at an address, or nil.
func (c *Code) at(pc uint64) *instruction {
	if i := c.cached(pc); i != nil {
		return i
	}
	if c.count > maxInstructions {
		clear(c.runs)
		clear(c.chased)
		c.count = 0
	}
	if start, end, ok := c.text.FunctionAt(pc); ok && end-start <= maxFunction && c.cached(start) == nil {
		c.remember(c.function(start, end))
	}
	if c.cached(pc) == nil {
		run, _ := c.sweep(pc, pc+fallbackBytes)
		markLocals(run, false)
		c.remember(run)
	}
	return c.cached(pc)
}

func (c *Code) cached(pc uint64) *instruction {
	for _, run := range c.runs[pc>>chunkBits] {
		if i := find(run, pc); i != nil {
			return i
		}
	}
	return nil
}

// firstFrom returns the index of the first instruction that starts at pc or later.
func firstFrom(run []instruction, pc uint64) int {
	return sort.Search(len(run), func(n int) bool { return run[n].PC >= pc })
}

func find(run []instruction, pc uint64) *instruction {
	if n := firstFrom(run, pc); n < len(run) && run[n].PC == pc {
		return &run[n]
	}
	return nil
}

func (c *Code) remember(run []instruction) {
	if len(run) == 0 {
		return
	}
	for chunk := run[0].PC >> chunkBits; chunk <= run[len(run)-1].PC>>chunkBits; chunk++ {
		c.runs[chunk] = append(c.runs[chunk], run)
	}
	c.count += len(run)
}

// sweep decodes from start, and reports whether it got to the end.
func (c *Code) sweep(start, end uint64) (run []instruction, whole bool) {
	code := c.text.Code(start, int(end-start))
	run = make([]instruction, 0, len(code)/4+1)
	for pc := start; len(code) > 0; {
		i, ok := decodeEffects(code, pc)
		if !ok {
			break
		}
		run, code, pc = append(run, i), code[i.Length:], i.End()
	}
	return run, len(run) > 0 && run[len(run)-1].End() == end
}

func (c *Code) function(start, end uint64) []instruction {
	run, whole := c.sweep(start, end)
	// The prologue need not come first, but "push rbp" is always directly followed by "mov rbp, rsp".
	hasFramePointer := false
	for n := 1; n < len(run) && !hasFramePointer; n++ {
		push, move := &run[n-1], &run[n]
		hasFramePointer = push.Op == x86asm.PUSH && push.isRegister(0, RBP) &&
			move.Op == x86asm.MOV && move.isRegister(0, RBP) && move.isRegister(1, RSP)
	}
	markLocals(run, hasFramePointer)
	// A jump through a table could land anywhere, so in such a function no predecessor is certain.
	isSwitch := func(i instruction) bool { return i.Op == x86asm.JMP && i.flow != jump && !i.Memory.Relative }
	if whole && !slices.ContainsFunc(run, isSwitch) {
		c.link(run, start, end)
	}
	return run
}

// isRegister reports whether the operand at a position is all of r.
func (i *instruction) isRegister(position int, r Register) bool {
	return i.Operands[position] == Operand{Kind: InRegister, Register: r, Size: 8}
}

func markLocals(run []instruction, hasFramePointer bool) {
	for n := range run {
		i, m := &run[n], &run[n].Memory
		isCanary := m.IsThreadLocal() && m.Base == NoRegister && m.Displacement >= 0
		inFrame := m.Base == RSP || m.Base == RBP && hasFramePointer
		i.local = i.use != unused && m.Index == NoRegister && !m.Unknowable && (inFrame || isCanary)
		i.hasFramePointer = hasFramePointer
		// Unoptimised code reloads a global pointer for each use, just as it does a local one.
		loadsGlobal := i.Op == x86asm.MOV && i.use == loads && m.Base == NoRegister && m.Index == NoRegister
		if hasFramePointer && loadsGlobal && m.Size == 8 {
			i.local = i.local || isDereferenced(i.writes, run[n+1:])
		}
	}
}

// isDereferenced reports whether one of the next few instructions accesses memory through one of the pointers.
func isDereferenced(pointers RegisterSet, rest []instruction) bool {
	const reach = 24
	for n := range rest[:min(len(rest), reach)] {
		i := &rest[n]
		from, m := i.Operands[1], &i.Memory
		inAddress := (i.use != unused || i.Op == x86asm.LEA) && (pointers.Has(m.Base) || pointers.Has(m.Index))
		switch {
		case i.flow != fallsThrough:
			return false
		case inAddress && i.use != unused:
			return true
		case inAddress, from.Kind == InRegister && pointers.Has(from.Register):
			pointers |= i.writes
		case i.Op != x86asm.ADD:
			pointers &^= i.writes
		}
	}
	return false
}

// jumps reports whether the instruction may jump to the address in Constant.
func (i *instruction) jumps() bool {
	return i.flow == branch || i.flow == jump || i.flow == unknownFlow && i.Operands[0].Kind == Immediate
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
		if n+1 < len(run) && from.flow != jump && from.flow != ret {
			reach(&run[n+1], from)
		}
		if !from.jumps() {
			continue
		}
		if to := find(run, from.Constant); to != nil {
			reach(to, from)
			continue
		}
		switch partStart, partEnd, ok := c.text.FunctionAt(from.Constant); {
		case ok && (partStart >= end || partEnd <= start):
			parts[partStart] = min(partEnd, partStart+maxFunction)
		case ok:
			// The jump skips a prefix such as lock, and so rejoins at the next instruction.
			joins = append(joins, &run[min(len(run)-1, firstFrom(run, from.Constant))])
		}
	}
	// The compiler moves unlikely paths into a separate part of the function, from which they jump back.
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

// exitsOf returns the targets of the jumps that leave a range of code. It caches them, because most functions jump to
// the same few ranges, such as the PLT.
func (c *Code) exitsOf(start, end uint64) []uint64 {
	exits, known := c.exits[start]
	if !known {
		part, _ := c.sweep(start, end)
		for n := range part {
			if to := part[n].Constant; part[n].jumps() && (to < start || to >= end) {
				exits = append(exits, to)
			}
		}
		c.exits[start] = exits
	}
	return exits
}
