package x86

import "golang.org/x/arch/x86/x86asm"

// How many instructions are looked at on either side of a sample.
const (
	stepsBack    = 16
	stepsForward = 64
	// maxSeen bounds the work that a sample makes for its caller.
	maxSeen = 8
)

// A Sample is the state of a thread before the instruction at PC. Its addresses are those of the process.
type Sample struct {
	PC, Flags uint64
	// Registers are in the order in which instructions number them.
	Registers *[16]uint64
	// Stack is a copy of the memory from the stack pointer up.
	Stack []byte
	// Bias is what the loader added to the module's addresses.
	Bias uint64
}

// An Access is one load or store. Its addresses are those of the process.
type Access struct {
	// PC is the instruction's, and is 0 if there is no access.
	PC uint64
	// Address is certain if Known is set. That of a thread-local variable never is.
	Address uint64
	// Displacement is what the instruction adds to a lone base register, or 0.
	Displacement int64
	// SP and BP are the registers before the instruction, or 0.
	SP, BP                    uint64
	Known, Store, ThreadLocal bool
}

// A Recovery is the accesses around a sample.
type Recovery struct {
	// Charged is the one that the sample's time belongs to.
	Charged Access
	// Seen are accesses to data with known addresses, that have just been made or are certain to be next.
	Seen []Access
	// Ahead is the index in Seen of the first that is still to be made.
	Ahead int
	// Undecodable is set if the sample's own instruction is not understood.
	Undecodable bool
	// Framed is set if the sample's function keeps its frame in rbp.
	Framed bool

	behind [stepsBack + 1]registers
	cells  []cell
	// turn alternates between the two sides of a copy.
	turn bool
}

// Recover finds the access that a sample stands for, and reuses r's memory.
//
// The time belongs to the access just before the sample, else to the next, else to one a little before. Fixed places in
// the function's own frame count only if there is no other: unoptimised code reloads its every variable from there.
func (c *Code) Recover(s *Sample, r *Recovery) {
	here := c.at(s.PC - s.Bias)
	r.Charged, r.Seen, r.Ahead, r.Undecodable = Access{}, r.Seen[:0], 0, here == nil
	if here == nil {
		return
	}
	r.Framed = here.framed
	m := machine{bias: s.Bias, cells: r.cells[:0]}
	for n, bits := range s.Registers {
		m.registers[n] = known(bits)
	}
	last, earlier, local := r.replay(&m, here)
	r.Ahead = len(r.Seen)
	m.flags, m.knownFlags, m.stack, m.stackAt = s.Flags, allFlags, s.Stack, s.Registers[rsp]

	// wanted is an instruction whose next run stands in for the one that has lost its address.
	var wanted *instruction
	if last.PC != 0 && !here.repeats {
		if wanted = c.waitedFor(here.previous); wanted == here.previous {
			r.Charged = last
		} else {
			r.Charged = Access{PC: wanted.pc + s.Bias}
		}
	}
	next, guessed, localAhead := c.lookAhead(&m, here, wanted, r)
	r.cells = m.cells
	for _, a := range [...]Access{r.Charged, next, earlier, guessed, local, localAhead} {
		if r.Charged = a; a.PC != 0 {
			break
		}
	}
}

// Describe returns what is known of a precisely sampled access from its instruction alone.
func (c *Code) Describe(pc, bias uint64) Access {
	if i := c.at(pc - bias); i != nil && i.use != unused {
		return (&machine{bias: bias}).access(i)
	}
	return Access{PC: pc}
}

func (m *machine) access(i *instruction) Access {
	address := m.address(i)
	a := Access{PC: i.pc + m.bias, Address: address.bits, Known: address.known, Store: i.use == stores, ThreadLocal: i.memory.threadLocal}
	a.SP, a.BP = flagIf(m.registers[rsp].known, m.registers[rsp].bits), flagIf(m.registers[rbp].known, m.registers[rbp].bits)
	if i.memory.index == none && i.memory.base != none {
		a.Displacement = i.memory.displacement
	}
	if count := m.registers[rcx]; i.repeats && (!count.known || count.bits == 0) {
		a.Known = false
	}
	return a
}

func (r *Recovery) see(a Access) {
	if a.Known && len(r.Seen) < r.Ahead+maxSeen {
		r.Seen = append(r.Seen, a)
	}
}

// replay undoes the instructions that are certain to have run before here, and runs them again. That leaves in m what
// they tell of the frame. It returns the last one's access, the latest known access to data, and that to the frame.
func (r *Recovery) replay(m *machine, here *instruction) (last, earlier, local Access) {
	var path [stepsBack]*instruction
	count, now := 0, m.registers
	// A repeated instruction may be partly done.
	if r.behind[0] = now; here.repeats {
		r.behind[0] = undo(here, &now)
	}
	for i := here.previous; i != nil && count < stepsBack && i.flow <= jump; i = i.previous {
		path[count], r.behind[count+1] = i, undo(i, &r.behind[count])
		count++
	}
	m.registers = r.behind[count]
	for n := count - 1; n >= 0; n-- {
		i, address := path[n], m.address(path[n])
		if last = (Access{}); i.touchesData() {
			last = m.access(i)
			if r.see(last); last.Known {
				earlier = last
			}
		} else if a := m.access(i); i.local && a.Known {
			local = a
		}
		m.step(i)
		for register, v := range r.behind[n] {
			if v.known {
				m.registers[register] = v
			}
		}
		if i.local && i.op == x86asm.MOV && address.known {
			for position, o := range i.operands[:2] {
				if v := m.read(i, position); o.kind == inRegister && v.known {
					m.store(address, o.size, v)
				}
			}
		}
	}
	m.registers = now
	return last, earlier, local
}

// lookAhead runs on from here. It returns the first access to data that is certain to come, the first on the likely path
// after that, and the first to the frame.
func (c *Code) lookAhead(m *machine, here, wanted *instruction, r *Recovery) (next, guessed, local Access) {
	certain := true
	for i, steps := here, 0; i != nil && steps < stepsForward && len(r.Seen) < r.Ahead+maxSeen; steps++ {
		switch {
		case i.use == unused:
		case !certain && !i.local:
			return next, Access{PC: i.pc + m.bias, Store: i.use == stores, ThreadLocal: i.memory.threadLocal}, local
		case !i.local:
			a := r.sideOf(m, i)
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
		if i, sure = c.advance(m, i); !sure && (next.PC != 0 || r.Charged.PC != 0) {
			break
		}
		certain = certain && sure
	}
	return next, guessed, local
}

// sideOf notes an instruction's access. Of a copy it notes both, and returns each in turn.
func (r *Recovery) sideOf(m *machine, i *instruction) Access {
	a := m.access(i)
	if r.see(a); !i.isString() || i.operands[0].kind != inMemory || i.operands[1].kind != inMemory {
		return a
	}
	second, pointer := a, m.registers[rsi+rdi-i.memory.base]
	second.Address, second.Known, second.Store = pointer.bits, a.Known && pointer.known, false
	r.see(second)
	if r.turn = !r.turn; r.turn {
		return second
	}
	return a
}

// advance runs an instruction and returns the next, or nil. A branch that cannot be evaluated is taken to stay in its
// loop: backward it jumps, and forward it does not.
func (c *Code) advance(m *machine, i *instruction) (next *instruction, certain bool) {
	to, certain := known(i.next()), true
	switch i.flow {
	case unknownFlow:
		return nil, true
	case jump, call:
		to.bits = i.constant
	case leave:
		to = m.load(m.registers[rsp], 8)
		to.bits -= m.bias
	case branch:
		var holds bool
		if holds, certain = m.holds(i.condition); certain && holds || !certain && i.constant <= i.pc {
			to.bits = i.constant
		}
	}
	if m.step(i); !to.known {
		return nil, certain
	}
	return c.at(to.bits), certain
}
