package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// An origin is what a value is counted from.
type origin uint8

const (
	fromZero   origin = iota // A number, which may be an address in the module.
	fromObject               // The start of an object of a known type.
	fromFrame                // The stack pointer from before the function was called.
	fromThread               // The thread pointer.
	fromBlock                // The block whose allocation is being studied.
)

// A value is its origin, plus offset, plus some multiple of stride.
type value struct {
	origin         origin
	object         *ctype.Type
	offset, stride uint64
	// term, if not 0, identifies the unknown multiple: values with the same term have the same one. That shows x+x+x to
	// be a multiple of 3. It is -1-r if the multiple is the argument that the function got in register r.
	term int32
}

var unknown = value{stride: 1}

func constant(n uint64) value { return value{offset: n} }

// pointerTo returns the value of a variable of type t.
func pointerTo(t *ctype.Type) value {
	if target := t.Pointee(); target != nil && target.Size > 0 {
		return value{origin: fromObject, object: target}
	}
	return unknown
}

func (v value) isExactly(o origin) bool { return v.origin == o && v.stride == 0 }

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func magnitude(n uint64) uint64 { return min(n, -n) }

func (v value) plus(w value) value {
	if v.origin == fromZero {
		v, w = w, v
	}
	v.offset += w.offset
	switch {
	case w.origin != fromZero:
		return unknown
	case w.stride == 0:
	case v.stride == 0:
		v.stride, v.term = w.stride, w.term
	case v.term != 0 && v.term == w.term:
		v.stride += w.stride
	default:
		v.stride, v.term = gcd(v.stride, w.stride), 0
	}
	return v
}

func (v value) minus(w value) value {
	if v.term != 0 && v.term == w.term && w.origin == fromZero && v.stride > w.stride {
		v.offset, v.stride = v.offset-w.offset, v.stride-w.stride
		return v
	}
	w.offset, w.term = -w.offset, 0
	if w.origin != fromZero {
		return unknown
	}
	return v.plus(w)
}

func (v value) times(w value) value {
	if v.stride == 0 {
		v, w = w, v
	}
	const maxFactor = 1 << 31
	switch {
	case v.origin != fromZero || w.origin != fromZero || max(v.stride, w.stride) > maxFactor:
		return unknown
	case w.stride != 0:
		return value{stride: gcd(v.stride, magnitude(v.offset)) * gcd(w.stride, magnitude(w.offset))}
	case w.offset > maxFactor:
		return unknown
	}
	v.offset, v.stride = v.offset*w.offset, v.stride*w.offset
	return v
}

// or returns a value that covers both. It can only shrink a stride to a divisor, which is why the solver terminates.
func (v value) or(w value) value {
	switch {
	case v == w, v.origin == fromObject && w == constant(0):
		return v
	case w.origin == fromObject && v == constant(0):
		return w
	case v.origin != w.origin || !ctype.Same(v.object, w.object):
		return unknown
	}
	v.stride, v.term = gcd(gcd(v.stride, w.stride), magnitude(v.offset-w.offset)), 0
	if v.origin == fromZero && v.stride == 1 {
		return unknown
	}
	return v
}

// maxSlots bounds the size of a state. The slots that were written longest ago are forgotten.
const maxSlots = 24

// A state is what is known before one instruction.
type state struct {
	registers [arch.GeneralRegisters]value
	// slots is shared between copies of a state, and so never changed in place.
	slots []slot
}

// A slot is a part of the frame whose contents are known.
type slot struct {
	offset uint64
	size   uint8
	value  value
}

func unknownState() (s state) {
	for r := range s.registers {
		s.registers[r] = unknown
	}
	return s
}

func entryState() state {
	s := unknownState()
	for _, r := range argumentRegisters {
		s.registers[r].term = -1 - int32(r)
	}
	s.registers[arch.SP] = value{origin: fromFrame}.minus(constant(arch.CallPush))
	return s
}

func (s *state) slotAt(offset uint64, size uint8) value {
	for _, known := range s.slots {
		if known.offset == offset && known.size == size {
			return known.value
		}
	}
	return unknown
}

func (s *state) forget(which func(slot) bool) {
	if slices.ContainsFunc(s.slots, which) {
		s.slots = slices.DeleteFunc(slices.Clone(s.slots), which)
	}
}

func (s *state) setSlot(offset uint64, size uint8, v value) {
	s.forget(func(old slot) bool { return old.offset-offset < uint64(size) || offset-old.offset < uint64(old.size) })
	if v != unknown {
		s.slots = append(slices.Clip(s.slots[max(len(s.slots)+1-maxSlots, 0):]), slot{offset, size, v})
	}
}

// absorb widens s to cover other too, and reports whether that changed it.
func (s *state) absorb(other *state) bool {
	before := *s
	for r := range s.registers {
		s.registers[r] = s.registers[r].or(other.registers[r])
	}
	s.slots = nil
	for _, mine := range before.slots {
		mine.value = mine.value.or(other.slotAt(mine.offset, mine.size))
		if mine.value != unknown {
			s.slots = append(s.slots, mine)
		}
	}
	return s.registers != before.registers || !slices.Equal(s.slots, before.slots)
}
