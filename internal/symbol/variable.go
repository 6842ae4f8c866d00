package symbol

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
)

// A Variable describes the variable that holds an address.
type Variable struct {
	// Name is demangled. Function is set for a variable that is declared in a function, even a static one.
	Name, Function string
	// Offset is that of the address in the variable.
	Offset, Size uint64
	// Type is nil if the debug information does not give it.
	Type *ctype.Type
}

// Variable returns the static variable at an ELF virtual address.
func (o *Object) Variable(address uint64) (Variable, bool) { return o.Static(elffile.Data, address) }

// VariableSymbol is [Object.Variable] from the symbol tables alone, so it gives no type and no function.
func (o *Object) VariableSymbol(address uint64) (Variable, bool) {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	symbol, ok := o.findAnywhereLocked(elffile.Data, address)
	return Variable{Name: displayName(symbol.Name), Offset: address - symbol.Address, Size: symbol.Size}, ok
}

// A knownVariable is a cached static variable. Its Offset is not used.
type knownVariable struct {
	Variable
	start uint64
}

// Static is [Object.Variable] for any class of data. The address of a thread-local variable is its offset in the
// module's block of them.
func (o *Object) Static(class elffile.Class, address uint64) (Variable, bool) {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	known := o.variables[class]
	i := sort.Search(len(known), func(i int) bool { return known[i].start+known[i].Size > address })
	if i == len(known) || known[i].start > address {
		found, ok := o.readStatic(class, address)
		if !ok {
			return Variable{}, false
		}
		if o.variables == nil {
			o.variables = map[elffile.Class][]knownVariable{}
		}
		known = slices.Insert(known, i, found)
		o.variables[class] = known
	}
	v := known[i].Variable
	v.Offset = address - known[i].start
	return v, true
}

func (o *Object) readStatic(class elffile.Class, address uint64) (v knownVariable, ok bool) {
	symbol, ok := o.findAnywhereLocked(class, address)
	if !ok {
		return v, false
	}
	v.start, v.Size, v.Name = symbol.Address, symbol.Size, displayName(symbol.Name)
	if scope, name := ctype.CutScope(v.Name); strings.HasPrefix(symbol.Name, "_ZZ") {
		v.Function, v.Name = scope, name
	}
	o.currentDebugInfo().read(func(data *dwarfinfo.Data) {
		declared := o.declarationOf(data, class, symbol)
		// A type larger than the symbol means that the linker merged constants, or the compiler split the variable.
		if declared == nil || declared.Type == nil || declared.Type.Size > v.Size {
			return
		}
		v.Type = declared.Type
		if v.Type.Kind == ctype.Array && v.Type.Count == 0 && v.Type.Element.Size > 0 {
			v.Type = ctype.ArrayOf(v.Type.Element, v.Size/v.Type.Element.Size)
		}
		if function := functionOf(declared); function != "" && v.Function == "" {
			v.Name, v.Function = cmp.Or(declared.Name, v.Name), function
		}
	})
	return v, true
}

// declarationOf returns what DWARF says of a symbol's variable, or nil.
func (o *Object) declarationOf(data *dwarfinfo.Data, class elffile.Class, symbol elffile.Symbol) *dwarfinfo.Variable {
	if class == elffile.Data {
		return data.Static(dwarfinfo.InModule, symbol.Address)
	}
	// gcc's split DWARF gives an address where the offset belongs.
	for _, offset := range []uint64{symbol.Address, symbol.Address + o.ThreadBlock().Image} {
		if v := data.Static(dwarfinfo.InThreadBlock, offset); v != nil && strings.Contains(symbol.Name, v.Name) {
			return v
		}
	}
	return nil
}

func functionOf(v *dwarfinfo.Variable) string {
	function, _ := inlinedNames(v.Function)
	return function
}

// findAnywhereLocked looks for a symbol in the module's own file, and then in its debug file. The caller holds debugMu.
func (o *Object) findAnywhereLocked(class elffile.Class, address uint64) (elffile.Symbol, bool) {
	if symbol, ok := o.own.symbolAt(class, address); ok {
		return symbol, true
	}
	return o.currentDebugInfo().symbolAt(class, address)
}

// Function finds the function symbol that covers an address, and returns the address's offset in it and its size.
func (o *Object) Function(address uint64) (offset, size uint64, ok bool) {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	symbol, ok := o.findAnywhereLocked(elffile.Code, address)
	return address - symbol.Address, symbol.Size, ok
}
