package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const wordSize = 8

// realigned is how far below the frame the stack pointer is taken to be once it has been rounded down, so that no slot
// after that can be mistaken for one before.
const realigned = 1 << 40

// A machine runs the instructions of a function on what is known of their operands.
type machine struct {
	*function
	state
	index int
	// study is set while a block is followed from its allocation.
	study *study
}

func (m *machine) instruction() *instruction { return &m.instructions[m.index] }

// register gives an unknown number a term as it is read, so that its copies are known to be equal.
func (m *machine) register(r register) value {
	if r == noRegister {
		return constant(0)
	}
	if v := &m.registers[r]; v.origin == fromZero && v.stride != 0 && v.term == 0 {
		v.term = 1 + int32(m.index)*int32(registerCount) + int32(r)
	}
	return m.registers[r]
}

func (m *machine) address(o operand) value {
	v := m.register(o.base).plus(constant(o.number))
	if o.index != noRegister {
		index := m.register(o.index)
		if o.scale > 1 {
			index = index.times(constant(uint64(o.scale)))
		}
		v = v.plus(index)
	}
	if o.threadLocal {
		v = v.plus(value{origin: fromThread})
	}
	return v
}

// narrowed returns what is left of a value in size bytes.
func narrowed(v value, size uint8) value {
	if size == wordSize || size == 4 && v.origin == fromZero {
		return v
	}
	return unknown
}

func (m *machine) get(o operand) value {
	switch o.kind {
	case inRegister:
		return narrowed(m.register(o.base), o.size)
	case immediate:
		return constant(o.number)
	case memory:
		return m.load(m.address(o), o.size)
	default:
		return unknown
	}
}

func (m *machine) set(o operand, v value) {
	switch v = narrowed(v, o.size); o.kind {
	case inRegister:
		m.registers[o.base] = v
	case memory:
		m.store(m.address(o), o.size, v)
	default:
	}
}

// execute runs the instruction that the machine has arrived at.
func (m *machine) execute() {
	in := m.instruction()
	to, from := in.operands[0], in.operands[1]
	switch op := in.op; {
	case op == x86asm.CALL:
		m.call(m.calleeOf(in))
	case op == x86asm.PUSH:
		m.registers[rsp] = m.registers[rsp].minus(constant(wordSize))
		m.store(m.registers[rsp], wordSize, unknown)
	case op == x86asm.POP:
		m.registers[rsp] = m.registers[rsp].plus(constant(wordSize))
		m.set(to, unknown)
	case op == x86asm.LEAVE:
		m.registers[rsp], m.registers[rbp] = m.registers[rbp].plus(constant(wordSize)), unknown
	case op == x86asm.JNE:
		m.leaveProbeLoop()
	case op == x86asm.CDQE, op == x86asm.CMP, op == x86asm.TEST, op == x86asm.BT, op == x86asm.NOP, op == x86asm.JMP:
	case op == x86asm.XCHG:
		a, b := m.get(to), m.get(from)
		m.set(to, b)
		m.set(from, a)
	case op == x86asm.XADD, op == x86asm.MULX:
		m.set(to, unknown)
		m.set(from, unknown)
	case op == x86asm.IMUL && from.kind != other, in.alsoWrites() == nil:
		m.set(to, m.result(in))
	default:
		m.set(to, unknown)
		for _, r := range in.alsoWrites() {
			m.registers[r] = unknown
		}
	}
}

// result returns what an instruction puts in its first operand.
func (m *machine) result(in *instruction) value {
	to, from := in.operands[0], in.operands[1]
	switch op := in.op; {
	case op == x86asm.MOV, op == x86asm.MOVSXD:
		return m.get(from)
	case op == x86asm.LEA && from.kind == memory:
		return m.address(from)
	case (op == x86asm.XOR || op == x86asm.SUB) && to == from:
		return constant(0)
	case op == x86asm.ADD:
		return m.get(to).plus(m.get(from))
	case op == x86asm.SUB:
		return m.get(to).minus(m.get(from))
	case op == x86asm.INC:
		return m.get(to).plus(constant(1))
	case op == x86asm.DEC:
		return m.get(to).minus(constant(1))
	case op == x86asm.SHL && from.kind == immediate:
		return m.get(to).times(constant(1 << (from.number % 64)))
	case op == x86asm.IMUL && in.operands[2].kind == immediate:
		return m.get(from).times(m.get(in.operands[2]))
	case op == x86asm.IMUL:
		return m.get(to).times(m.get(from))
	case op == x86asm.AND && from.kind == immediate:
		return masked(m.get(to), from.number, to.base == rsp)
	case x86asm.CMOVA <= op && op <= x86asm.CMOVS:
		return m.get(to).or(m.get(from))
	}
	return unknown
}

func masked(v value, mask uint64, isStackPointer bool) value {
	switch {
	case isStackPointer && v.isExactly(fromFrame):
		return v.minus(constant(realigned))
	case v.origin == fromZero && mask != 0:
		return value{stride: mask & -mask}
	}
	return unknown
}

// leaveProbeLoop knows the loop with which -fstack-clash-protection makes a large frame a page at a time. It ends when
// the stack pointer equals another register.
func (m *machine) leaveProbeLoop() {
	if m.index == 0 {
		return
	}
	if test := &m.instructions[m.index-1]; test.op == x86asm.CMP && test.operands[0].kind == inRegister && test.operands[0].base == rsp {
		m.registers[rsp] = m.get(test.operands[1])
	}
}

func (m *machine) call(c callee) {
	// The callee may write through any pointer that it gets, now or earlier, and a stale number would be believed.
	m.forget(func(s slot) bool {
		return s.value.origin == fromZero && s.value.stride == 0 ||
			slices.ContainsFunc(argumentRegisters[:], func(r register) bool { return m.registers[r] == value{origin: fromFrame, offset: s.offset} })
	})
	result := pointerTo(c.result)
	if c.returnsFirst {
		result = m.registers[rdi]
	}
	for _, r := range scratchRegisters {
		m.registers[r] = unknown
	}
	m.registers[rax] = result
}
