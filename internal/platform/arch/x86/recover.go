package x86

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
)

const (
	// stepsBack and stepsForward are how many instructions are looked at on either side of a sample.
	stepsBack    = 16
	stepsForward = 64
	// maxSeen bounds the accesses that are reported on either side, and so the work that a sample makes for the caller.
	maxSeen = 8
)

// Recover implements [arch.AccessFinder].
//
// It charges the access just before the sample, else the next one, else one a little earlier. It charges a fixed place
// in the function's frame only if there is nothing else, since unoptimised code reloads every variable from there.
func (c *Code) Recover(s arch.Sample, r *arch.Recovery) {
	here := c.at(s.PC - s.Bias)
	*r = arch.Recovery{Seen: r.Seen[:0], Undecodable: here == nil}
	if here == nil {
		return
	}
	r.HasFramePointer = here.hasFramePointer
	m := machine{bias: s.Bias, cells: c.cells[:0]}
	for n, bits := range s.General {
		m.registers[n] = known(bits)
	}
	last, earlier, local := m.replay(here, r)
	r.Ahead = len(r.Seen)
	m.flags, m.knownFlags = s.Flags, allFlags
	m.stack, m.stackAt = s.Stack, s.General[RSP]

	// wanted is the instruction to charge. If its address is lost, its next run supplies one.
	var wanted *instruction
	if last.PC != 0 && !here.repeats {
		wanted, r.Charged = c.waitedFor(here.previous), last
		if wanted != here.previous {
			r.Charged = arch.Access{PC: wanted.PC + s.Bias}
		}
	}
	next, guessed, localAhead := c.lookAhead(&m, here, wanted, r)
	c.cells = m.cells
	for _, a := range [...]arch.Access{next, earlier, guessed, local, localAhead} {
		if r.Charged.PC == 0 {
			r.Charged = a
		}
	}
}

// Describe implements [arch.AccessFinder].
func (c *Code) Describe(pc, bias uint64) arch.Access {
	if i := c.at(pc - bias); i != nil && i.use != unused {
		return (&machine{bias: bias}).access(i)
	}
	return arch.Access{PC: pc}
}

func (m *machine) access(i *instruction) arch.Access {
	address, sp, bp := m.address(i), m.registers[RSP], m.registers[RBP]
	a := m.unlocated(i)
	a.Address, a.Known = address.bits, address.known
	a.Frame = arch.FrameRegisters{SP: flagIf(sp.known, sp.bits), FP: flagIf(bp.known, bp.bits)}
	if i.Memory.Index == NoRegister && i.Memory.Base != NoRegister {
		a.Displacement = i.Memory.Displacement
	}
	if count := m.registers[RCX]; i.repeats && (!count.known || count.bits == 0) {
		a.Known = false
	}
	return a
}

// unlocated returns an instruction's access without an address.
func (m *machine) unlocated(i *instruction) arch.Access {
	return arch.Access{PC: i.PC + m.bias, Store: i.use == stores, ThreadLocal: i.Memory.IsThreadLocal()}
}

func addSeen(r *arch.Recovery, a arch.Access) {
	if a.Known && len(r.Seen) < r.Ahead+maxSeen {
		r.Seen = append(r.Seen, a)
	}
}

// replay undoes the instructions that are certain to have run before here, and runs them again, which leaves in m the
// values that they moved to and from the frame. It returns the access of the very last instruction, the latest access
// to data whose address is known, and the latest such access to the frame.
func (m *machine) replay(here *instruction, r *arch.Recovery) (last, earlier, local arch.Access) {
	// path runs backward from here, and after[n] has the registers after path[n].
	var path [stepsBack]*instruction
	var after [stepsBack + 1]registers
	count, now := 0, m.registers
	after[0] = now
	if here.repeats { // It may be partly done.
		after[0] = undo(here, &now)
	}
	for i := here.previous; i != nil && count < stepsBack && i.flow <= jump; i = i.previous {
		path[count], after[count+1] = i, undo(i, &after[count])
		count++
	}
	m.registers = after[count]
	for n := count - 1; n >= 0; n-- {
		i, address := path[n], m.address(path[n])
		last = arch.Access{}
		if a := m.access(i); i.touchesData() {
			last = a
			addSeen(r, a)
			if a.Known {
				earlier = a
			}
		} else if i.local && a.Known {
			local = a
		}
		m.step(i)
		for register, v := range after[n] {
			if v.known {
				m.registers[register] = v
			}
		}
		if i.local && i.Op == x86asm.MOV && address.known {
			for position, o := range i.Operands[:2] {
				if v := m.read(i, position); o.Kind == InRegister && v.known {
					m.store(address, o.Size, v)
				}
			}
		}
	}
	m.registers = now
	return last, earlier, local
}

// lookAhead simulates the instructions from here on. It returns the first access to data that is certain to come, the
// first one past a branch whose outcome it had to guess, and the first access to the frame.
func (c *Code) lookAhead(m *machine, here, wanted *instruction, r *arch.Recovery) (next, guessed, local arch.Access) {
	certain := true
	for i, steps := here, 0; i != nil && steps < stepsForward && len(r.Seen) < r.Ahead+maxSeen; steps++ {
		switch {
		case i.use == unused:
		case !certain && !i.local:
			return next, m.unlocated(i), local
		case !i.local:
			a := c.sideOf(m, i, r)
			if next.PC == 0 {
				next = a
			}
			if i == wanted && a.Known && !r.Charged.Known {
				r.Charged = a
			}
		case certain && local.PC == 0 && m.address(i).known:
			local = m.access(i)
		}
		var sure bool
		i, sure = c.advance(m, i)
		if !sure && (next.PC != 0 || r.Charged.PC != 0) {
			break
		}
		certain = certain && sure
	}
	return next, guessed, local
}

// sideOf adds an instruction's access to r, and returns it. For a copy it adds both sides, and returns them in turn.
func (c *Code) sideOf(m *machine, i *instruction, r *arch.Recovery) arch.Access {
	a := m.access(i)
	addSeen(r, a)
	if !i.isString() || i.Operands[0].Kind != InMemory || i.Operands[1].Kind != InMemory {
		return a
	}
	second, pointer := a, m.registers[RSI+RDI-i.Memory.Base]
	second.Address, second.Known, second.Store = pointer.bits, a.Known && pointer.known, false
	addSeen(r, second)
	c.chargeSource = !c.chargeSource
	if c.chargeSource {
		return second
	}
	return a
}

// advance runs an instruction and returns the next, or nil. If it cannot evaluate a branch, it assumes the path that
// stays in a loop: a backward branch is taken, and a forward one is not.
func (c *Code) advance(m *machine, i *instruction) (next *instruction, certain bool) {
	to, certain := known(i.End()), true
	switch i.flow {
	case unknownFlow:
		return nil, true
	case jump, call:
		to.bits = i.Constant
	case ret:
		to = m.load(m.registers[RSP], 8)
		to.bits -= m.bias
	case branch:
		var holds bool
		holds, certain = m.holds(i.condition)
		if certain && holds || !certain && i.Constant <= i.PC {
			to.bits = i.Constant
		}
	}
	m.step(i)
	if !to.known {
		return nil, certain
	}
	return c.at(to.bits), certain
}
