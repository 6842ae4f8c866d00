package x86

import "encoding/binary"

// A value is the contents of a register or of memory. Its bits mean nothing unless known is set.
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

// A cell records a simulated store. If its value is unknown, it still hides the memory's earlier contents.
type cell struct {
	address uint64
	value   value
	size    uint8
}

// A machine simulates a thread, and holds the part of its state that is certain.
type machine struct {
	registers registers
	// flags is rflags, of which only the bits in knownFlags are valid.
	flags, knownFlags uint64
	// bias turns an ELF virtual address into one of the process.
	bias uint64
	// cells are oldest first. They override stack, which is a copy of the memory at stackAt.
	cells   []cell
	stack   []byte
	stackAt uint64
	// invent, if set, supplies a value for memory that is not known.
	invent func(address uint64) value
}

func (m *machine) address(i *instruction) value {
	at := &i.Memory
	sum := known(uint64(at.Displacement))
	if at.Relative {
		sum.bits += i.End() + m.bias
	}
	if at.Base != NoRegister {
		sum = value{sum.bits + m.registers[at.Base].bits, m.registers[at.Base].known}
	}
	if at.Index != NoRegister {
		sum = value{sum.bits + m.registers[at.Index].bits*uint64(at.Scale), sum.known && m.registers[at.Index].known}
	}
	sum.known = sum.known && !at.Unknowable && !at.IsThreadLocal()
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

// store forgets all memory if the address is not known, since the store could have overwritten any of it.
func (m *machine) store(address value, size uint8, v value) {
	if !address.known || size == 0 {
		m.cells, m.stack = m.cells[:0], nil
		return
	}
	m.cells = append(m.cells, cell{address.bits, v, size})
}

func (m *machine) read(i *instruction, position int) value {
	switch o := i.Operands[position]; {
	case o.Kind == Immediate:
		return known(i.Constant)
	case o.Kind == InMemory:
		return m.load(m.address(i), o.Size)
	case o.Kind == InRegister && o.Size != highByte:
		return value{m.registers[o.Register].bits & mask(o.Size), m.registers[o.Register].known}
	}
	return value{}
}

// result returns the value of a whole register after v is written to the part of it that o names.
func (m *machine) result(o Operand, v value) value {
	if old := m.registers[o.Register]; o.Size < 4 {
		return value{old.bits&^mask(o.Size) | v.bits&mask(o.Size), old.known && v.known}
	}
	return value{v.bits & mask(o.Size), v.known && o.Size != highByte}
}

const (
	carry    = 1 << 0
	parity   = 1 << 2
	zero     = 1 << 6
	sign     = 1 << 7
	overflow = 1 << 11
	allFlags = carry | parity | zero | sign | overflow
)

// conditionFlags has the flags that each pair of conditions tests. The odd one of a pair is the even one's opposite.
var conditionFlags = [8]uint64{
	overflow, carry, zero, carry | zero, sign, parity, sign | overflow, sign | overflow | zero,
}

// holds evaluates the condition of a jump, a move or a set.
func (m *machine) holds(condition uint8) (holds, certain bool) {
	needed := conditionFlags[condition/2]
	holds = m.flags&needed != 0
	if condition/2 >= 6 {
		holds = (m.flags&sign != 0) != (m.flags&overflow != 0) || m.flags&needed&zero != 0
	}
	return holds != (condition%2 != 0), m.knownFlags&needed == needed
}
