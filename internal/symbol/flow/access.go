package flow

import (
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// An Access describes an address: the start of an object of Type, plus Offset, plus some multiple of Stride.
type Access struct {
	Type           *ctype.Type
	Offset, Stride uint64
}

// Within returns the offset that is accessed in an object of the type, if the instruction alone determines it.
func (a Access) Within() (offset uint64, ok bool) {
	switch size := a.Type.Size; {
	case a.Stride%size != 0:
		return 0, false
	case a.Stride != 0, a.Type.Kind != ctype.Struct:
		return modulo(a.Offset, size), true
	}
	// An offset outside a struct is ambiguous: it may be in another element of an array, or in an enclosing struct.
	return a.Offset, int64(a.Offset) >= 0 && a.Type.At(a.Offset).Size > 0
}

// Accessed describes the memory operand of the instruction that starts at pc. The result has no type if none is known.
func (p *Program) Accessed(pc uint64) Access {
	f, i := p.at(pc)
	if f == nil || f.instructions[i].address != pc {
		return Access{}
	}
	m := machine{function: f, state: f.before(i), index: i}
	v := m.accessed()
	return Access{Type: v.object, Offset: v.offset, Stride: v.stride}
}

// A Frame finds the variables of a function that is about to run one instruction.
type Frame struct {
	function *function
	pc       uint64
	sp, fp   value
}

// FrameAt returns the frame before the instruction that holds pc.
func (p *Program) FrameAt(pc uint64) Frame {
	f, i := p.at(pc)
	if f == nil {
		return Frame{}
	}
	s := f.before(i)
	return Frame{function: f, pc: pc, sp: s.registers[arch.SP], fp: s.registers[arch.FP]}
}

// Local returns the variable that holds an address of the process, and the address's offset in it.
func (f Frame) Local(registers arch.FrameRegisters, address uint64) (found *dwarfinfo.Variable, offset uint64) {
	if f.function == nil {
		return nil, 0
	}
	// Optimised code may touch a variable just outside its scope. So the second pass ignores the scope of variables
	// larger than a word, provided that only one of them has the address.
	for _, needsScope := range []bool{true, false} {
		for i := range f.function.inFrame {
			h := &f.function.inFrame[i]
			start, known := f.base(h.Base, registers.SP, registers.FP)
			at := address - start - h.Offset
			if !known || at >= h.size() || (needsScope || h.size() <= arch.WordSize) && !h.Contains(f.pc) {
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

// base returns the address in the process that a home is counted from.
func (f Frame) base(base dwarfinfo.Base, sp, fp uint64) (address uint64, known bool) {
	locates := func(v value) bool { return v.isExactly(fromFrame) && magnitude(v.offset) < realigned }
	switch {
	case base == arch.SP:
		return sp, true
	case base == arch.FP:
		return fp, f.fp.origin == fromFrame
	case base != dwarfinfo.InFrame:
		return 0, false
	case locates(f.sp):
		return sp - f.sp.offset, true
	}
	return fp - f.fp.offset, locates(f.fp)
}
