package symbol

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// declarations reads how the functions of a module are declared. The module may be nil.
type declarations struct{ object *Object }

// at returns one prototype for each of the count functions at an address. One that is not known is the zero value.
func (d declarations) at(address uint64, count int) (prototypes []dwarfinfo.Prototype) {
	d.object.readDWARF(func(data *dwarfinfo.Data) { prototypes = data.PrototypesAt(address) })
	if len(prototypes) != count {
		return make([]dwarfinfo.Prototype, count)
	}
	return prototypes
}

// of returns the prototype of a frame's function.
func (d declarations) of(frame *model.Frame) dwarfinfo.Prototype {
	if d.object == nil {
		return dwarfinfo.Prototype{}
	}
	frames := d.object.Frames(uint64(frame.Address))
	index := slices.IndexFunc(frames, func(f model.Frame) bool { return f.Function == frame.Function })
	if index < 0 {
		return dwarfinfo.Prototype{}
	}
	return d.at(uint64(frame.Address), len(frames))[index]
}

// hasVariable reports whether a frame's function has a local variable of an accepted type.
func (d declarations) hasVariable(frame *model.Frame, accept func(*ctype.Type) bool) bool {
	outline, _ := (&codeModule{object: d.object}).Function(uint64(frame.Address))
	return outline.Variables != nil && slices.ContainsFunc(outline.Variables(), func(v *dwarfinfo.Variable) bool {
		return !v.IsParameter && functionOf(v) == frame.Function && accept(v.Type)
	})
}
