package x86

import "encoding/binary"

// A value may be unknown.
type value struct {
	bits  uint64
	known bool
}

func known(bits uint64) value { return value{bits, true} }

func mask(size uint8) uint64 { return 1<<(8*uint(size)) - 1 }

func signed(bits uint64, size uint8) uint64 {
	spare := 64 - 8*uint(size)
	return uint64(int64(bits<<spare) >> spare)
}

type registers [16]value

// A cell is a piece of memory whose contents are known, or known to have changed.
type cell struct {
	address uint64
	value   value
	size    uint8
}

// A machine is what is certain of a thread's state.
type machine struct {
	registers registers
	// flags has the bits of rflags that are in knownFlags.
	flags, knownFlags uint64
	// bias turns an ELF virtual address into one of the process.
	bias uint64
	// cells are oldest first, and come before stack, which is a copy of the memory at stackAt.
	cells   []cell
	stack   []byte
	stackAt uint64
	// invent, if set, stands in for memory that is not known.
	invent func(address uint64) value
}

func (m *machine) address(i *instruction) value {
	at := &i.memory
	sum := known(uint64(at.displacement))
	if at.relative {
		sum.bits += i.next() + m.bias
	}
	if at.base != none {
		sum = value{sum.bits + m.registers[at.base].bits, m.registers[at.base].known}
	}
	if at.index != none {
		sum = value{sum.bits + m.registers[at.index].bits*uint64(at.scale), sum.known && m.registers[at.index].known}
	}
	sum.known = sum.known && !at.unknowable && !at.threadLocal
	return sum
}

func (m *machine) load(address value, size uint8) value {
	if !address.known || size == 0 || size > 8 {
		return value{}
	}
	for n := len(m.cells) - 1; n >= 0; n-- {
		switch c := &m.cells[n]; {
		case c.address == address.bits && c.size >= size:
			return value{c.value.bits & mask(size), c.value.known}
		case c.address < address.bits+uint64(size) && address.bits < c.address+uint64(c.size):
			return value{}
		}
	}
	if offset := address.bits - m.stackAt; offset < uint64(len(m.stack)) && offset+8 <= uint64(len(m.stack)) {
		return known(binary.LittleEndian.Uint64(m.stack[offset:]) & mask(size))
	}
	if m.invent != nil {
		return m.invent(address.bits)
	}
	return value{}
}

// store forgets all memory if the place is not known, since it could be any.
func (m *machine) store(address value, size uint8, v value) {
	if !address.known || size == 0 {
		m.cells, m.stack = m.cells[:0], nil
		return
	}
	m.cells = append(m.cells, cell{address.bits, v, size})
}

func (m *machine) read(i *instruction, position int) value {
	switch o := i.operands[position]; {
	case o.kind == immediate:
		return known(i.constant)
	case o.kind == inMemory:
		return m.load(m.address(i), o.size)
	case o.kind == inRegister && o.size != highByte:
		return value{m.registers[o.register].bits & mask(o.size), m.registers[o.register].known}
	}
	return value{}
}

// result returns what the whole of a register becomes when an operand in it is written.
func (m *machine) result(o operand, v value) value {
	if old := m.registers[o.register]; o.size < 4 {
		return value{old.bits&^mask(o.size) | v.bits&mask(o.size), old.known && v.known}
	}
	return value{v.bits & mask(o.size), v.known && o.size != highByte}
}

const (
	carry    = 1 << 0
	parity   = 1 << 2
	zero     = 1 << 6
	sign     = 1 << 7
	overflow = 1 << 11
	allFlags = carry | parity | zero | sign | overflow
)

// holds evaluates the condition of a jump, a move or a set.
func (m *machine) holds(condition uint8) (holds, certain bool) {
	needed := [8]uint64{overflow, carry, zero, carry | zero, sign, parity, sign | overflow, sign | overflow | zero}[condition/2]
	holds = m.flags&needed != 0
	if condition/2 >= 6 {
		holds = (m.flags&sign != 0) != (m.flags&overflow != 0) || m.flags&needed&zero != 0
	}
	return holds != (condition%2 != 0), m.knownFlags&needed == needed
}
