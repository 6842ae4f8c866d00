package x86

import "golang.org/x/arch/x86/x86asm"

// step applies an instruction to the registers, flags and memory. Whatever it cannot evaluate becomes unknown.
func (m *machine) step(i *instruction) {
	address, before, top := m.address(i), m.registers, m.registers[RSP]
	if !i.keepsFlags {
		m.knownFlags = 0
	}
	result, destination := m.evaluate(i), i.Operands[0]
	if destination.Kind == InRegister && i.writes.Has(destination.Register) {
		result = m.result(destination, result)
	}
	m.forget(i.writes)
	switch {
	case i.Op == x86asm.PUSH || i.flow == call:
		m.registers[RSP] = value{top.bits - 8, top.known}
		m.store(m.registers[RSP], 8, result)
		return
	case i.Op == x86asm.POP || i.flow == ret:
		m.registers[RSP] = value{top.bits + 8, top.known}
	case i.Op == x86asm.LEAVE:
		m.registers[RSP], m.registers[RBP] = value{before[RBP].bits + 8, before[RBP].known}, m.load(before[RBP], 8)
	case i.Op == x86asm.CDQE:
		m.registers[RAX] = value{signed(before[RAX].bits, 4), before[RAX].known}
	case i.Op == x86asm.CDQ:
		m.registers[RDX] = value{signed(before[RAX].bits, 4) >> 32, before[RAX].known}
	case i.Op == x86asm.CQO:
		m.registers[RDX] = value{uint64(int64(before[RAX].bits) >> 63), before[RAX].known}
	}
	switch {
	case i.use == stores && i.isString():
		m.store(value{}, 0, value{})
	case i.use == stores:
		m.store(address, i.Memory.Size, result)
	case destination.Kind == InRegister && i.writes.Has(destination.Register):
		m.registers[destination.Register] = result
	}
}

func (m *machine) forget(set RegisterSet) {
	for r := range Register(len(m.registers)) {
		if set.Has(r) {
			m.registers[r] = value{}
		}
	}
}

// evaluate returns what an instruction writes to its first operand or pushes, and sets the flags that it can.
func (m *machine) evaluate(i *instruction) value {
	switch i.Op {
	case x86asm.MOV, x86asm.MOVZX:
		return m.read(i, 1)
	case x86asm.MOVSX, x86asm.MOVSXD:
		v := m.read(i, 1)
		return value{signed(v.bits, min(i.Operands[1].Size, 4)), v.known}
	case x86asm.LEA:
		return m.address(i)
	case x86asm.PUSH:
		return m.read(i, 0)
	case x86asm.POP:
		return m.load(m.registers[RSP], 8)
	case x86asm.CALL:
		return known(i.End() + m.bias)
	case x86asm.IMUL:
		if i.Operands[2].Kind == Immediate {
			v := m.read(i, 1)
			return value{v.bits * i.Constant, v.known}
		}
		return m.arithmetic(i, m.read(i, 0), m.read(i, 1))
	case x86asm.XOR, x86asm.SUB:
		if i.Operands[0].Kind == InRegister && i.Operands[0] == i.Operands[1] {
			return m.arithmetic(i, known(0), known(0))
		}
		return m.arithmetic(i, m.read(i, 0), m.read(i, 1))
	case x86asm.ADD, x86asm.CMP, x86asm.AND, x86asm.TEST, x86asm.OR, x86asm.SHL, x86asm.SHR, x86asm.SAR:
		return m.arithmetic(i, m.read(i, 0), m.read(i, 1))
	case x86asm.INC, x86asm.DEC:
		v := m.arithmetic(i, m.read(i, 0), known(1))
		m.knownFlags &^= carry
		return v
	case x86asm.NEG:
		return m.arithmetic(i, known(0), m.read(i, 0))
	}
	holds, certain := m.holds(i.condition)
	switch {
	case !certain:
	case i.Op >= x86asm.CMOVA && i.Op <= x86asm.CMOVS && holds:
		return m.read(i, 1)
	case i.Op >= x86asm.CMOVA && i.Op <= x86asm.CMOVS:
		return m.read(i, 0)
	case i.Op >= x86asm.SETA && i.Op <= x86asm.SETS:
		return known(flagIf(holds, 1))
	}
	return value{}
}

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func (m *machine) arithmetic(i *instruction, left, right value) value {
	size := i.Operands[0].Size
	if !left.known || !right.known || size == 0 || size > 8 {
		return value{}
	}
	a, b, top := left.bits&mask(size), right.bits&mask(size), uint64(1)<<(8*size-1)
	count := b & (31 | flagIf(size == 8, 32))
	var result, flags uint64
	switch i.Op {
	case x86asm.IMUL:
		return known(a * b)
	case x86asm.SHL:
		return known(a << count)
	case x86asm.SHR:
		return known(a >> count)
	case x86asm.SAR:
		return known(uint64(int64(signed(a, size)) >> count))
	case x86asm.ADD, x86asm.INC:
		result = (a + b) & mask(size)
		flags = flagIf(result < a, carry) | flagIf((a^result)&(b^result)&top != 0, overflow)
	case x86asm.SUB, x86asm.CMP, x86asm.DEC, x86asm.NEG:
		result = (a - b) & mask(size)
		flags = flagIf(a < b, carry) | flagIf((a^b)&(a^result)&top != 0, overflow)
	case x86asm.AND, x86asm.TEST:
		result = a & b
	case x86asm.OR:
		result = a | b
	default:
		result = a ^ b
	}
	m.flags, m.knownFlags = flags|flagIf(result == 0, zero)|flagIf(result&top != 0, sign), allFlags&^parity
	return known(result)
}

// undo returns the registers from before an instruction, as far as they can be worked out from those after it.
func undo(i *instruction, after *registers) registers {
	m := machine{registers: *after}
	m.forget(i.writes)
	to, from := i.Operands[0], i.Operands[1]
	// added undoes the addition of an amount to a whole register.
	added := func(r Register, amount value) {
		m.registers[r] = value{after[r].bits - amount.bits, after[r].known && amount.known}
	}
	switch {
	case i.Op == x86asm.PUSH:
		added(RSP, known(^uint64(7)))
	case i.Op == x86asm.POP && !i.isRegister(0, RSP):
		added(RSP, known(8))
	case to.Kind != InRegister || to.Size != 8:
	case i.Op == x86asm.ADD:
		added(to.Register, m.read(i, 1))
	case i.Op == x86asm.SUB:
		amount := m.read(i, 1)
		added(to.Register, value{-amount.bits, amount.known})
	case i.Op == x86asm.INC:
		added(to.Register, known(1))
	case i.Op == x86asm.DEC:
		added(to.Register, known(^uint64(0)))
	case i.Op == x86asm.LEA && i.Memory.Base == to.Register && i.Memory.Index == NoRegister && !i.Memory.Unknowable:
		added(to.Register, known(uint64(i.Memory.Displacement)))
	case i.Op == x86asm.MOV && from.Kind == InRegister && after[to.Register].known:
		m.registers[from.Register] = after[to.Register]
	}
	return m.registers
}
