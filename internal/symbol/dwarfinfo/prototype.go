package dwarfinfo

import (
	"debug/dwarf"

	"memtrack/internal/symbol/ctype"
)

// A Prototype is the types that a function takes and returns.
type Prototype struct {
	// Typed is unset under -g1, which gives no types.
	Typed bool
	// Result is nil for void.
	Result *ctype.Type
	// Parameters start with this, if there is one. A type that is not given is nil.
	Parameters []*ctype.Type
}

// PrototypesAt describes the functions that [Data.Lookup] finds at an address, in the same order.
func (d *Data) PrototypesAt(address uint64) (prototypes []Prototype) {
	for _, call := range d.callsAt(address) {
		language := call.unit.language
		p := Prototype{Typed: call.unit.outlined().typed, Result: d.declaredType(call, language)}
		for child := range call.declaration().prototype.children() {
			if child.tag == dwarf.TagFormalParameter {
				p.Parameters = append(p.Parameters, d.declaredType(child, language))
			}
		}
		prototypes = append(prototypes, p)
	}
	return prototypes
}

// SharedCalls returns how many of the functions at address a, counted from the outermost, are also running at b. Two
// inlined copies of one function are not the same.
func (d *Data) SharedCalls(a, b uint64) (shared int) {
	first, second := d.callsAt(a), d.callsAt(b)
	for ; shared < min(len(first), len(second)); shared++ {
		x, y := first[len(first)-1-shared], second[len(second)-1-shared]
		if x.unit != y.unit || x.offset != y.offset {
			break
		}
	}
	return shared
}
