package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
)

// realigned is the distance that the analysis pretends the stack pointer moves when code rounds it down by an unknown
// amount. It is so large that no slot addressed afterwards can be mistaken for one addressed before.
const realigned = 1 << 40

// A machine runs the instructions of a function on what is known of their operands. The processor's own files give it
// the methods execute, accessed and testsBlock.
type machine struct {
	function *function
	state
	// index is that of the current instruction.
	index int
	// study is set while a block is followed from its allocation.
	study *study
}

func (m *machine) instruction() *instruction { return &m.function.instructions[m.index] }

// register reads a register. It first gives an unknown number a term, so that its copies are known to be equal.
func (m *machine) register(r register) value {
	if v := &m.registers[r]; v.origin == fromZero && v.stride != 0 && v.term == 0 {
		v.term = 1 + int32(m.index)*arch.GeneralRegisters + int32(r)
	}
	return m.registers[r]
}

// narrowed returns what is left of a value in size bytes.
func narrowed(v value, size uint8) value {
	if size == arch.WordSize || size == 4 && v.origin == fromZero {
		return v
	}
	return unknown
}

// masked returns v AND mask.
func masked(v value, mask uint64, isStackPointer bool) value {
	switch {
	case isStackPointer && v.isExactly(fromFrame):
		return v.minus(constant(realigned))
	case v.origin == fromZero && mask != 0:
		return value{stride: mask & -mask}
	}
	return unknown
}

func (m *machine) load(address value, size uint8) value {
	stored := unknown
	if address.isExactly(fromFrame) {
		stored = m.slotAt(address.offset, size)
	}
	if size != arch.WordSize || stored.origin == fromBlock {
		return stored
	}
	if declared := pointerTo(m.pointerIn(address, m.instruction().address)); declared != unknown {
		return declared
	}
	if address.isExactly(fromZero) {
		if _, own := m.function.program.module.Import(address.offset); own != 0 {
			return constant(own)
		}
	}
	return stored
}

func (m *machine) store(address value, size uint8, v value) {
	if m.study != nil {
		m.study.noteStore(m, address, v)
	}
	if address.isExactly(fromFrame) {
		m.setSlot(address.offset, max(size, 1), v)
	}
}

// call applies the effects that the current instruction's callee may have.
func (m *machine) call() {
	c := m.function.program.calleeOf(m.instruction())
	// The callee may write to any slot whose address it gets now. It may also have kept an address from an earlier
	// call, so every slot with an exact number goes too: a stale number would be trusted as an offset.
	m.forget(func(s slot) bool {
		isAddress := func(r register) bool { return m.registers[r] == value{origin: fromFrame, offset: s.offset} }
		return s.value.isExactly(fromZero) || slices.ContainsFunc(argumentRegisters[:], isAddress)
	})
	result := pointerTo(c.result)
	if c.returnsFirst {
		result = m.firstArgument()
	}
	for _, r := range scratchRegisters {
		m.registers[r] = unknown
	}
	m.registers[resultRegister] = result
}

func (m *machine) firstArgument() value { return m.registers[argumentRegisters[0]] }
