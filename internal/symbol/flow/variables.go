package flow

import (
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// arrive moves the machine to an instruction, and gives the registers the types of the variables that DWARF says they
// hold there.
func (m *machine) arrive(i int) {
	m.index = i
	var told [arch.GeneralRegisters]value
	for s := range m.function.homeIndex.Covering(m.instruction().address) {
		h := &m.function.homes[s.ID]
		if start := m.startOf(h); m.study != nil && h.Listed && !h.IsValue && start.isExactly(fromFrame) {
			held := m.slotAt(start.offset, arch.WordSize)
			m.study.note(held, pointerAt(h.variable.Type, h.Piece, 0), h.variable.IsParameter)
		}
		if !h.IsValue || h.Base >= dwarfinfo.InFrame {
			continue
		}
		t := pointerAt(h.variable.Type, h.Piece, 0)
		if held := m.registers[h.Base]; held.origin == fromBlock {
			m.study.note(held.plus(constant(h.Offset)), t, h.variable.IsParameter)
		} else if v := pointerTo(t); v != unknown && told[h.Base] != unknown {
			told[h.Base] = reconcile(told[h.Base], v.minus(constant(h.Offset)))
		}
	}
	for r, v := range told {
		if held := m.registers[r]; v != (value{}) && held.origin != fromFrame && !held.explains(v) {
			m.registers[r] = v
		}
	}
}

// explains reports whether v implies w and says more, as a pointer to a struct implies a pointer to its member.
func (v value) explains(w value) bool {
	if v.origin != fromObject || w.origin != fromObject || ctype.Same(v.object, w.object) {
		return false
	}
	return w.object.IsByte() || v.stride%v.object.Size == 0 && v.object.Holds(w.object, v.offset-w.offset)
}

// reconcile combines what two variables say of one register. a may be the zero value, which says nothing.
func reconcile(a, b value) value {
	switch {
	case a == value{}, b.explains(a):
		return b
	case a.explains(b):
		return a
	case ctype.Same(a.object, b.object) && magnitude(a.offset-b.offset)%a.object.Size == 0:
		if b.offset < a.offset {
			return b
		}
		return a
	}
	return unknown
}

// pointerAt returns the type of the pointer that lies in t at offset plus any multiple of stride, or nil.
func pointerAt(t *ctype.Type, offset, stride uint64) *ctype.Type {
	if t == nil || t.Size == 0 {
		return nil
	}
	stepsOverWhole := stride != 0 && stride%t.Size == 0
	if stepsOverWhole {
		offset = modulo(offset, t.Size)
	}
	part := t.At(offset)
	if part.Type == nil || part.Type.Kind != ctype.Pointer || part.Offset != offset || part.Ambiguous {
		return nil
	}
	if stride != 0 && !stepsOverWhole &&
		t.At(offset+stride).Pattern != part.Pattern && t.At(offset-stride).Pattern != part.Pattern {
		return nil
	}
	return part.Type
}

// modulo returns the non-negative remainder of offset, which is signed.
func modulo(offset, size uint64) uint64 {
	if int64(offset) < 0 {
		return (size - -offset%size) % size
	}
	return offset % size
}

// pointerIn returns the type of the pointer that is declared to be at an address, or nil.
func (m *machine) pointerIn(address value, pc uint64) *ctype.Type {
	t, offset := address.object, address.offset
	switch address.origin {
	case fromObject:
		if t.Kind == ctype.Pointer {
			offset = modulo(offset, t.Size)
		}
	case fromFrame:
		t, offset = m.frameVariable(offset, pc)
	case fromThread:
		t, offset = m.function.program.module.ThreadLocal(offset)
	case fromZero:
		if address.stride%arch.WordSize != 0 {
			return nil
		}
		static := m.function.program.static(offset)
		t, offset = static.object, static.offset
	case fromBlock:
	}
	return pointerAt(t, offset, address.stride)
}

// static returns the type of the static variable that holds an address, and the address's offset in it.
func (p *Program) static(address uint64) value {
	v, known := p.statics[address]
	if !known {
		v.object, v.offset = p.module.Static(address)
		p.statics[address] = v
	}
	return v
}

func (m *machine) frameVariable(offset, pc uint64) (t *ctype.Type, within uint64) {
	for s := range m.function.homeIndex.Covering(pc) {
		h := &m.function.homes[s.ID]
		start := m.startOf(h)
		if at := offset - start.offset; !h.IsValue && start.isExactly(fromFrame) && at < h.size() {
			if t != nil && !ctype.Same(t, h.variable.Type) {
				return nil, 0
			}
			t, within = h.variable.Type, h.Piece+at
		}
	}
	return t, within
}

func (m *machine) startOf(h *home) value {
	if h.Base < dwarfinfo.InFrame {
		return m.registers[h.Base].plus(constant(h.Offset))
	}
	return value{origin: fromFrame, offset: h.Offset}
}

func (h *home) size() uint64 {
	if h.Size == 0 && h.variable.Type != nil {
		return h.variable.Type.Size
	}
	return h.Size
}
