package flow

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

// address evaluates an instruction's memory operand.
func (m *machine) address(in *x86.Instruction) value {
	at, v := &in.Memory, constant(displacement(in))
	if at.Base != x86.NoRegister {
		v = m.register(at.Base).plus(v)
	}
	if at.Index != x86.NoRegister {
		index := m.register(at.Index)
		if at.Scale > 1 {
			index = index.times(constant(uint64(at.Scale)))
		}
		v = v.plus(index)
	}
	if at.IsThreadLocal() {
		v = v.plus(value{origin: fromThread})
	}
	return v
}

// accessed returns the address that the current instruction loads or stores, or unknown unless there is exactly one.
func (m *machine) accessed() value {
	in, count := &m.instruction().native, 0
	for position := range in.Operands {
		if isFollowed(in, position) {
			count++
		}
	}
	if count != 1 || in.Op == x86asm.LEA || in.Op == x86asm.NOP {
		return unknown
	}
	return m.address(in)
}

func (m *machine) get(in *x86.Instruction, position int) value {
	switch o := in.Operands[position]; {
	case o.Kind == x86.InRegister:
		return narrowed(m.register(o.Register), o.Size)
	case o.Kind == x86.Immediate:
		return constant(in.Constant)
	case !isFollowed(in, position):
		return unknown
	}
	address, size := m.address(in), in.Memory.Size
	if size == arch.WordSize && address == (value{origin: fromThread}) {
		return address // The word at the thread pointer points to itself.
	}
	return m.load(address, size)
}

func (m *machine) set(in *x86.Instruction, position int, v value) {
	switch o := in.Operands[position]; {
	case o.Kind == x86.InRegister:
		m.registers[o.Register] = narrowed(v, o.Size)
	case isFollowed(in, position):
		m.store(m.address(in), o.Size, narrowed(v, o.Size))
	}
}

// execute runs the current instruction.
func (m *machine) execute() {
	in, sp := &m.instruction().native, &m.registers[x86.RSP]
	switch in.Op {
	case x86asm.CALL:
		m.call()
	case x86asm.PUSH:
		*sp = sp.minus(constant(arch.WordSize))
		m.store(*sp, arch.WordSize, unknown)
	case x86asm.POP:
		*sp = sp.plus(constant(arch.WordSize))
		m.set(in, 0, unknown)
	case x86asm.LEAVE:
		*sp = m.registers[x86.RBP].plus(constant(arch.WordSize))
		m.registers[x86.RBP] = unknown
	case x86asm.JNE:
		m.leaveProbeLoop()
	case x86asm.CDQE, x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.JMP:
	case x86asm.XCHG:
		a, b := m.get(in, 0), m.get(in, 1)
		m.set(in, 0, b)
		m.set(in, 1, a)
	case x86asm.XADD, x86asm.MULX:
		m.set(in, 0, unknown)
		m.set(in, 1, unknown)
	default:
		// Only the imul with one operand writes rax and rdx.
		written := implicitWrites(in)
		if written == 0 || in.Op == x86asm.IMUL && in.Operands[1].Kind != x86.Other {
			m.set(in, 0, m.result(in))
			return
		}
		m.set(in, 0, unknown)
		for r := range register(len(m.registers)) {
			if written.Has(r) {
				m.registers[r] = unknown
			}
		}
	}
}

// result returns what an instruction puts in its first operand.
func (m *machine) result(in *x86.Instruction) value {
	to, from := in.Operands[0], in.Operands[1]
	switch op := in.Op; {
	case op == x86asm.MOV, op == x86asm.MOVSXD:
		return m.get(in, 1)
	case op == x86asm.LEA && isFollowed(in, 1):
		return m.address(in)
	case (op == x86asm.XOR || op == x86asm.SUB) && to == from:
		return constant(0)
	case op == x86asm.ADD:
		return m.get(in, 0).plus(m.get(in, 1))
	case op == x86asm.SUB:
		return m.get(in, 0).minus(m.get(in, 1))
	case op == x86asm.INC:
		return m.get(in, 0).plus(constant(1))
	case op == x86asm.DEC:
		return m.get(in, 0).minus(constant(1))
	case op == x86asm.SHL && from.Kind == x86.Immediate:
		return m.get(in, 0).times(constant(1 << (in.Constant % 64)))
	case op == x86asm.IMUL && in.Operands[2].Kind == x86.Immediate:
		return m.get(in, 1).times(m.get(in, 2))
	case op == x86asm.IMUL:
		return m.get(in, 0).times(m.get(in, 1))
	case op == x86asm.AND && from.Kind == x86.Immediate:
		return masked(m.get(in, 0), in.Constant, isStackPointer(to))
	case isConditionalMove(op):
		return m.get(in, 0).or(m.get(in, 1))
	}
	return unknown
}

func isStackPointer(o x86.Operand) bool { return o.Kind == x86.InRegister && o.Register == x86.RSP }

// leaveProbeLoop handles the loop with which -fstack-clash-protection grows a large frame one page at a time. The loop
// ends when the stack pointer equals another register, so that register gives the stack pointer's value.
func (m *machine) leaveProbeLoop() {
	if m.index == 0 {
		return
	}
	if test := &m.function.instructions[m.index-1].native; test.Op == x86asm.CMP && isStackPointer(test.Operands[0]) {
		m.registers[x86.RSP] = m.get(test, 1)
	}
}

// testsBlock reports whether the current branch depends on whether the block is null, and if so, whether it is taken
// for null.
func (m *machine) testsBlock() (tests, takenIfNull bool) {
	op, i := m.instruction().native.Op, m.index-1
	if op != x86asm.JE && op != x86asm.JNE || i < 0 {
		return false, false
	}
	// These two leave the flags alone, so compilers put them between a test and its branch.
	for code := m.function.instructions; i > 0 && (code[i].native.Op == x86asm.MOV || code[i].native.Op == x86asm.LEA); {
		i--
	}
	test := &m.function.instructions[i].native
	comparesWithZero := test.Op == x86asm.TEST && test.Operands[0] == test.Operands[1] ||
		test.Op == x86asm.CMP && test.Operands[1].Kind == x86.Immediate && test.Constant == 0
	return comparesWithZero && m.get(test, 0).origin == fromBlock, op == x86asm.JE
}
