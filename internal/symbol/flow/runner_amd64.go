package flow

import (
	"encoding/binary"
	"math"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

const (
	framePointer    = x86.RBP
	vectorRegisters = 16
)

var resultRegisters = [...]register{x86.RAX, x86.RDX}

func numberOf(n uint64) content {
	if int64(n) < math.MinInt32 || int64(n) > math.MaxInt32 {
		return content{}
	}
	return number(int32(n))
}

// address evaluates the instruction's memory operand.
func (r *runner) address() content {
	at := &r.in.native.Memory
	if at.Unknowable {
		return content{}
	}
	if at.Relative || at.IsThreadLocal() || at.Base == x86.NoRegister {
		return content{kind: inStatic, vague: true, offset: numberOf(displacement(&r.in.native)).offset}
	}
	v := r.read(at.Base).plus(numberOf(uint64(at.Displacement)))
	if at.Index == x86.NoRegister {
		return v
	}
	index := r.read(at.Index)
	if at.Scale > 1 {
		index = content{}
	}
	return v.plus(index)
}

// narrow returns what is left of a word in size bytes. Only a small number is the same in every size.
func (c content) narrow(size uint8) content {
	if size == arch.WordSize || c.kind == aNumber && 0 <= c.offset && c.offset <= math.MaxInt8 {
		return c
	}
	return content{}
}

func (r *runner) get(position int) content {
	switch o := r.in.native.Operands[position]; o.Kind {
	case x86.InRegister:
		if o.Size != arch.WordSize {
			r.held.unread &^= registerBit(o.Register)
			return r.held.registers[o.Register].narrow(o.Size)
		}
		return r.read(o.Register)
	case x86.Immediate:
		return numberOf(r.in.native.Constant)
	case x86.InMemory:
		if at := &r.in.native.Memory; at.Base == x86.NoRegister && at.Scale == arch.WordSize {
			return content{kind: anEntry, offset: r.address().offset}
		}
		return r.load(r.address()).narrow(o.Size)
	case x86.Other:
	}
	return content{}
}

func (r *runner) set(position int, v content) {
	switch o := r.in.native.Operands[position]; {
	case o.Kind == x86.InRegister:
		r.write(o.Register, v.narrow(o.Size))
	case o.Kind == x86.InMemory && o.Size == arch.WordSize:
		r.store(r.address(), v)
	case o.Kind == x86.InMemory:
		at := r.address()
		r.access(at)
		if at.isCell() {
			r.held.put(at, v.narrow(o.Size), int32(max(o.Size, 1)))
		}
	}
}

// condition reports whether the current jump, move or set takes effect, if that is known.
func (r *runner) condition() (holds, known bool) {
	switch r.in.native.Op {
	case x86asm.JE, x86asm.CMOVE, x86asm.SETE:
		return r.held.verdict.equal, r.held.verdict.known
	case x86asm.JNE, x86asm.CMOVNE, x86asm.SETNE:
		return !r.held.verdict.equal, r.held.verdict.known
	}
	return false, false
}

func isConditionalMove(op x86asm.Op) bool { return x86asm.CMOVA <= op && op <= x86asm.CMOVS }

// mayMoveBlock reports whether the current instruction chooses between the block and another word, by a condition that
// is not known.
func (r *runner) mayMoveBlock() bool {
	if !isConditionalMove(r.in.native.Op) {
		return false
	}
	_, known := r.condition()
	return !known && (r.get(0).kind == inBlock) != (r.get(1).kind == inBlock)
}

// cases returns where the current indirect jump can lead inside its function, if it goes through a switch's table.
func (r *runner) cases() (targets []uint64) {
	const maxCases = 256
	// Position-independent code adds an entry of four bytes to the table's address.
	to, size := r.get(0), 4
	if to.kind == anEntry {
		size = arch.WordSize
	} else if to.kind != inStatic {
		return nil
	}
	start, function := uint64(to.offset), r.trace.code.functionAt(r.in.address)
	table := r.trace.code.program.module.Code(start, size*int(1+min(uint32(r.held.limit), maxCases)))
	for ; len(table) >= size; table = table[size:] {
		target := uint64(int32(binary.LittleEndian.Uint32(table)))
		if to.kind == inStatic {
			target += start
		}
		if function.Contains(target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// writtenBy returns the general registers that an instruction may change, and perhaps some that it only reads.
func writtenBy(in *instruction) (written uint16) {
	op, operands := in.native.Op, in.native.Operands[:1]
	switch op {
	case x86asm.CMP, x86asm.TEST, x86asm.PUSH:
		return 0
	case x86asm.XCHG, x86asm.XADD, x86asm.MULX:
		operands = in.native.Operands[:2]
	}
	for _, o := range operands {
		if o.Kind == x86.InRegister {
			written |= registerBit(o.Register)
		}
	}
	return written | uint16(implicitWrites(&in.native))
}

// execute runs an instruction that falls through.
func (r *runner) execute() {
	in, sp := &r.in.native, &r.held.registers[x86.RSP]
	if in.Operands[0].Vector != 0 || in.Operands[1].Vector != 0 {
		r.executeVector()
		return
	}
	switch op := in.Op; op {
	case x86asm.NOP:
		// gcc's unoptimised code has a one-byte nop where a void function would set its result.
		if in.Length == 1 {
			r.held.unread = 0
		}
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		r.set(0, r.get(1))
	case x86asm.LEA:
		r.set(0, r.address())
	case x86asm.PUSH: // It saves a register or aligns the stack, unless there are more than six arguments.
		*sp = sp.plus(number(-arch.WordSize))
		r.held.erase(*sp, arch.WordSize)
	case x86asm.POP:
		*sp = sp.plus(number(arch.WordSize))
		r.set(0, content{})
	case x86asm.LEAVE:
		*sp, r.held.registers[x86.RBP] = r.held.registers[x86.RBP].plus(number(arch.WordSize)), content{}
	case x86asm.CMP:
		r.compare(r.get(0), r.get(1), in.Operands[0].Size)
	case x86asm.TEST:
		r.compare(r.combine(x86asm.AND), number(0), in.Operands[0].Size)
	case x86asm.XCHG, x86asm.CMPXCHG:
		a, b := r.get(0), r.get(1)
		r.set(0, b)
		if op == x86asm.XCHG {
			r.set(1, a)
		} else {
			r.held.registers[x86.RAX], r.held.verdict = content{}, verdict{}
		}
	case x86asm.ADD, x86asm.SUB, x86asm.INC, x86asm.DEC, x86asm.XADD, x86asm.AND, x86asm.OR, x86asm.XOR:
		r.calculate()
	case x86asm.MOVSQ:
		if count := r.held.registers[x86.RCX]; count.kind == aNumber {
			r.copyWords(r.held.registers[x86.RDI], r.held.registers[x86.RSI], count.offset*arch.WordSize)
		}
		r.executeOther()
	default:
		r.executeOther()
	}
}

func (r *runner) calculate() {
	in := &r.in.native
	v := r.combine(in.Op)
	lowers := in.Op == x86asm.SUB || in.Op == x86asm.DEC || in.Op == x86asm.XADD ||
		in.Op == x86asm.ADD && int64(in.Constant) == -1
	if lowers && in.Operands[0].Kind == x86.InMemory && r.address().kind == inBlock { // A reference count.
		r.held.marks |= mark(Freed)
	}
	if isStackPointer(in.Operands[0]) && !v.isCell() { // It was aligned, or alloca has moved it.
		v = r.held.registers[x86.RSP].plus(number(-unknownFrameSize))
	}
	r.set(0, v)
	if in.Op == x86asm.XADD {
		r.set(1, content{})
	}
	r.compare(v.narrow(in.Operands[0].Size), number(0), in.Operands[0].Size)
}

// combine returns the result of an operation on the first two operands.
func (r *runner) combine(op x86asm.Op) content {
	operands := &r.in.native.Operands
	if operands[0] == operands[1] && (op == x86asm.XOR || op == x86asm.SUB) {
		return number(0)
	}
	a, b := r.get(0), r.get(1)
	areNumbers := a.kind == aNumber && b.kind == aNumber
	switch {
	case op == x86asm.AND && operands[0] == operands[1]:
		return a
	case op == x86asm.AND && areNumbers:
		return number(a.offset & b.offset)
	case op == x86asm.XOR && areNumbers:
		return number(a.offset ^ b.offset)
	case op == x86asm.AND && b.kind == aNumber && b.offset >= 0, op == x86asm.XOR, op == x86asm.XADD,
		op == x86asm.SUB && b.isAddress() && b.kind != inArgument:
		return content{}
	case op == x86asm.ADD:
		return a.plus(b)
	case op == x86asm.SUB && b.kind == aNumber:
		return a.plus(number(-b.offset))
	}
	// An address that is aligned, tagged or moved by an unknown amount stays in its object.
	return a.plus(b).somewhere()
}

func (r *runner) executeOther() {
	in := &r.in.native
	holds, known := r.condition()
	switch op := in.Op; {
	case isConditionalMove(op) && !known:
		r.set(0, r.get(0).or(r.get(1)))
	case isConditionalMove(op):
		if holds {
			r.set(0, r.get(1))
		}
	case known && holds:
		r.set(0, number(1))
	case known:
		r.set(0, number(0))
	case op == x86asm.CDQE:
		r.held.registers[x86.RAX] = r.held.registers[x86.RAX].narrow(4)
	default:
		r.get(1)
		r.set(0, content{})
		written := implicitWrites(in)
		if op == x86asm.IMUL && in.Operands[1].Kind != x86.Other { // Only the imul with one operand writes rax and rdx.
			written = 0
		}
		for each := range register(arch.GeneralRegisters) {
			if written.Has(each) {
				r.held.registers[each] = content{}
			}
		}
		if op < x86asm.SETA || op > x86asm.SETS {
			r.held.verdict = verdict{}
		}
	}
}

// looksUnoptimised reports whether a route sets up a frame pointer, and saves few registers. Optimised code that keeps
// the frame pointer saves more, unless it is so short that the difference costs nothing.
func looksUnoptimised(route []*instruction) bool {
	const prologue, maxPushes = 8, 4
	pushes, hasFramePointer := 0, false
	for _, in := range route[:min(len(route), prologue)] {
		if in.native.Op == x86asm.PUSH {
			pushes++
		}
		to, from := in.native.Operands[0], in.native.Operands[1]
		if in.native.Op == x86asm.MOV && to.Register == framePointer && isStackPointer(from) {
			hasFramePointer = true
		}
	}
	return hasFramePointer && pushes <= maxPushes
}
