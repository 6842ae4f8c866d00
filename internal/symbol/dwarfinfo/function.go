package dwarfinfo

import (
	"debug/dwarf"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// A Variable is a variable or a parameter.
type Variable struct {
	Name string
	// Function is the one that declares it, if any.
	Function Location
	// Type is nil if it is not given.
	Type        *ctype.Type
	IsParameter bool
	Homes       []Home
	// Scope is the code in which a local variable is declared, and Instance is an index into [Scopes.Instances].
	Scope    span.Set
	Instance int
}

// A Function is the code of one function, with all that is inlined in it.
type Function struct {
	// Code has the function's ranges. The first starts at its entry.
	Code []span.Entry
	// Result is nil for void.
	Result   *ctype.Type
	NoReturn bool
	// Typed is unset under -g1, which describes neither results nor variables.
	Typed bool

	data *Data
	self reference
}

// callsAt is [unit.callsAt] for the first unit that has a function there.
func (d *Data) callsAt(address uint64) []*entry {
	for _, offset := range d.unitsAt(address) {
		d.inflateTowards(offset)
		if u := d.unitAt(offset); u != nil {
			if chain := u.described().callsAt(address); len(chain) > 0 {
				return chain
			}
		}
	}
	return nil
}

// FunctionAt returns the function whose code holds an address, or nil.
func (d *Data) FunctionAt(address uint64) *Function {
	chain := d.callsAt(address)
	if chain == nil {
		return nil
	}
	e := chain[len(chain)-1]
	var code spanList
	code.addEntry(e, 0)
	return &Function{
		Code: code, Result: d.declaredType(e, e.unit.language), NoReturn: e.holderOf(slotNoReturn) != nil,
		Typed: e.unit.outlined().typed, data: d, self: reference{e.unit, e.offset},
	}
}

// StandardAllocation returns the type T *, if the code at an address is that of std::allocator<T>::allocate.
func (d *Data) StandardAllocation(address uint64) *ctype.Type {
	for _, call := range d.callsAt(address) {
		if function := call.declaration(); function.name == "allocate" && function.scope() != nil {
			switch class, _, _ := strings.Cut(function.scope().declaration().name, "<"); class {
			case "allocator", "new_allocator", "__new_allocator":
				return d.declaredType(call, call.unit.language)
			}
		}
	}
	return nil
}

func (d *Data) variable(e *entry, language uint64) *Variable {
	declared := e.declaration()
	v := &Variable{Name: declared.name, Type: d.declaredType(e, language), IsParameter: e.tag == dwarf.TagFormalParameter}
	if scope := declared.scope(); scope != nil && scope.tag == dwarf.TagSubprogram {
		function := scope.declaration()
		v.Function = Location{Name: function.name, LinkageName: function.linkageName}
		if function.linkageName == "" {
			v.Function.Signature = signature(function, e.unit)
		}
	}
	return v
}

// frameBase returns where a function's variables are counted from. DWARF 2 has no operation for the caller's stack
// pointer, so gcc writes a list instead, which frameBase recognises by its entry for the function's first instruction.
func (e *entry) frameBase() []Home {
	if list := e.listedHomes(); len(list) > 0 && list[0].Base == arch.SP && list[0].Offset == arch.CallPush {
		return []Home{{Base: InFrame}}
	}
	return e.fixedHomes()
}

func localHomes(e *entry, scope span.Set, frameBase []Home) (homes []Home) {
	all := e.listedHomes()
	for _, home := range e.fixedHomes() {
		for _, code := range scope {
			home.Range = code
			all = append(all, home)
		}
	}
	for _, home := range all {
		if home.Base == atFrameBase && len(frameBase) == 1 {
			home.Base, home.Offset = frameBase[0].Base, frameBase[0].Offset+home.Offset
		}
		isConstant := home.IsValue && (home.Base == Absolute || home.Base == InModule)
		if isConstant || home.Base <= InFrame {
			homes = append(homes, home)
		}
	}
	return homes
}
