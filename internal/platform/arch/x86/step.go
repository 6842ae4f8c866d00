package x86

import "golang.org/x/arch/x86/x86asm"

// step applies an instruction, all but where it goes. What it does not evaluate becomes unknown.
func (m *machine) step(i *instruction) {
	address, before, top := m.address(i), m.registers, m.registers[rsp]
	if !i.keepsFlags {
		m.knownFlags = 0
	}
	result, destination := m.evaluate(i), i.operands[0]
	if destination.kind == inRegister && i.writes.has(destination.register) {
		result = m.result(destination, result)
	}
	for r := range register(len(m.registers)) {
		if i.writes.has(r) {
			m.registers[r] = value{}
		}
	}
	switch {
	case i.op == x86asm.PUSH || i.flow == call:
		m.registers[rsp] = value{top.bits - 8, top.known}
		m.store(m.registers[rsp], 8, result)
		return
	case i.op == x86asm.POP || i.flow == leave:
		m.registers[rsp] = value{top.bits + 8, top.known}
	case i.op == x86asm.LEAVE:
		m.registers[rsp], m.registers[rbp] = value{before[rbp].bits + 8, before[rbp].known}, m.load(before[rbp], 8)
	case i.op == x86asm.CDQE:
		m.registers[rax] = value{signed(before[rax].bits, 4), before[rax].known}
	case i.op == x86asm.CDQ:
		m.registers[rdx] = value{signed(before[rax].bits, 4) >> 32, before[rax].known}
	case i.op == x86asm.CQO:
		m.registers[rdx] = value{uint64(int64(before[rax].bits) >> 63), before[rax].known}
	}
	switch {
	case i.use == stores && i.isString():
		m.store(value{}, 0, value{})
	case i.use == stores:
		m.store(address, i.memory.size, result)
	case destination.kind == inRegister && i.writes.has(destination.register):
		m.registers[destination.register] = result
	}
}

// evaluate returns what an instruction writes to its first operand or pushes, and sets the flags that it can.
func (m *machine) evaluate(i *instruction) value {
	switch i.op {
	case x86asm.MOV, x86asm.MOVZX:
		return m.read(i, 1)
	case x86asm.MOVSX, x86asm.MOVSXD:
		v := m.read(i, 1)
		return value{signed(v.bits, min(i.operands[1].size, 4)), v.known}
	case x86asm.LEA:
		return m.address(i)
	case x86asm.PUSH:
		return m.read(i, 0)
	case x86asm.POP:
		return m.load(m.registers[rsp], 8)
	case x86asm.CALL:
		return known(i.next() + m.bias)
	case x86asm.IMUL:
		if i.operands[2].kind == immediate {
			v := m.read(i, 1)
			return value{v.bits * i.constant, v.known}
		}
		return m.arithmetic(i, m.read(i, 0), m.read(i, 1))
	case x86asm.XOR, x86asm.SUB:
		if i.operands[0].kind == inRegister && i.operands[0] == i.operands[1] {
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
	case i.op >= x86asm.CMOVA && i.op <= x86asm.CMOVS && holds:
		return m.read(i, 1)
	case i.op >= x86asm.CMOVA && i.op <= x86asm.CMOVS:
		return m.read(i, 0)
	case i.op >= x86asm.SETA && i.op <= x86asm.SETS:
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
	size := i.operands[0].size
	if !left.known || !right.known || size == 0 || size > 8 {
		return value{}
	}
	a, b, top := left.bits&mask(size), right.bits&mask(size), uint64(1)<<(8*size-1)
	count := b & (31 | flagIf(size == 8, 32))
	var result, flags uint64
	switch i.op {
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

// undo returns the registers from before an instruction, as far as those after it tell.
func undo(i *instruction, after *registers) registers {
	m := machine{registers: *after}
	for r := range register(len(after)) {
		if i.writes.has(r) {
			m.registers[r] = value{}
		}
	}
	to, from := i.operands[0], i.operands[1]
	// added undoes the addition of an amount to a whole register.
	added := func(r register, amount value) {
		m.registers[r] = value{after[r].bits - amount.bits, after[r].known && amount.known}
	}
	switch {
	case i.op == x86asm.PUSH:
		added(rsp, known(^uint64(7)))
	case i.op == x86asm.POP && !i.names(0, rsp):
		added(rsp, known(8))
	case to.kind != inRegister || to.size != 8:
	case i.op == x86asm.ADD:
		added(to.register, m.read(i, 1))
	case i.op == x86asm.SUB:
		amount := m.read(i, 1)
		added(to.register, value{-amount.bits, amount.known})
	case i.op == x86asm.INC:
		added(to.register, known(1))
	case i.op == x86asm.DEC:
		added(to.register, known(^uint64(0)))
	case i.op == x86asm.LEA && i.memory.base == to.register && i.memory.index == none && !i.memory.unknowable:
		added(to.register, known(uint64(i.memory.displacement)))
	case i.op == x86asm.MOV && from.kind == inRegister && after[to.register].known:
		m.registers[from.register] = after[to.register]
	}
	return m.registers
}
