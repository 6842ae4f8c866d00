package flow

import (
	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// An Access says that an instruction reaches the address of an object of Type, plus Offset, plus a multiple of Stride.
type Access struct {
	Type           *ctype.Type
	Offset, Stride uint64
}

// Within returns the offset that is reached in an object of the type, if the instruction alone tells.
func (a Access) Within() (offset uint64, ok bool) {
	switch size := a.Type.Size; {
	case a.Stride%size != 0:
		return 0, false
	case a.Stride != 0, a.Type.Kind != ctype.Struct:
		return modulo(a.Offset, size), true
	}
	// Beyond a struct may lie another of its kind, or the rest of a larger one.
	return a.Offset, int64(a.Offset) >= 0 && a.Type.At(a.Offset).Size > 0
}

// Accessed describes the memory operand of the instruction that starts at pc.
func (p *Program) Accessed(pc uint64) (Access, bool) {
	f, i := p.at(pc)
	if f == nil {
		return Access{}, false
	}
	in := &f.instructions[i]
	var operands []operand
	for _, o := range in.operands {
		if o.kind == memory {
			operands = append(operands, o)
		}
	}
	if in.address != pc || len(operands) != 1 || in.op == x86asm.LEA || in.op == x86asm.NOP {
		return Access{}, false
	}
	m := machine{function: f, state: f.before(i), index: i}
	v := m.address(operands[0])
	return Access{Type: v.object, Offset: v.offset, Stride: v.stride}, v.origin == fromObject
}

// A Frame finds the variables of a function that is about to run one instruction.
type Frame struct {
	function *function
	pc       uint64
	sp, bp   value
}

// FrameAt returns the frame before the instruction that holds pc.
func (p *Program) FrameAt(pc uint64) Frame {
	f, i := p.at(pc)
	if f == nil {
		return Frame{}
	}
	s := f.before(i)
	return Frame{function: f, pc: pc, sp: s.registers[rsp], bp: s.registers[rbp]}
}

// Local returns the variable that holds an address of the process, given the registers there, and the offset in it.
func (f Frame) Local(sp, bp, address uint64) (found *dwarfinfo.Variable, offset uint64) {
	if f.function == nil {
		return nil, 0
	}
	// Optimised code may touch a variable just outside its scope, so one that alone has that place will do.
	for _, needsScope := range []bool{true, false} {
		for i := range f.function.inFrame {
			h := &f.function.inFrame[i]
			start, known := f.base(h.Base, sp, bp)
			at := address - start - h.Offset
			if !known || at >= h.size() || (needsScope || h.size() <= wordSize) && (f.pc < h.Low || f.pc >= h.High) {
				continue
			}
			if found != nil && found != h.variable {
				return nil, 0
			}
			found, offset = h.variable, h.Piece+at
		}
		if found != nil {
			break
		}
	}
	return found, offset
}

func (f Frame) base(base dwarfinfo.Base, sp, bp uint64) (address uint64, known bool) {
	locates := func(v value) bool { return v.isExactly(fromFrame) && magnitude(v.offset) < realigned }
	switch {
	case base == dwarfinfo.Base(rsp):
		return sp, true
	case base == dwarfinfo.Base(rbp):
		return bp, f.bp.origin == fromFrame
	case base != dwarfinfo.InFrame:
		return 0, false
	case locates(f.sp):
		return sp - f.sp.offset, true
	}
	return bp - f.bp.offset, locates(f.bp)
}
