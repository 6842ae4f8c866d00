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

// A Variable is the one that holds an address.
type Variable struct {
	// Name is demangled. Function is the one that a local variable, static or not, belongs to.
	Name, Function string
	// Offset is that of the address in the variable.
	Offset, Size uint64
	// Type is nil if the debug information does not give it.
	Type *ctype.Type
}

// Variable returns the static variable at an ELF virtual address.
func (o *Object) Variable(address uint64) (Variable, bool) { return o.static(elffile.Data, address) }

// ThreadVariable returns the thread-local variable at an offset in the module's block of them.
func (o *Object) ThreadVariable(offset uint64) (Variable, bool) {
	return o.static(elffile.ThreadData, offset)
}

// A knownVariable has an Offset of 0.
type knownVariable struct {
	Variable
	start uint64
}

func (o *Object) static(class elffile.Class, address uint64) (Variable, bool) {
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
		declared, found := o.declarationOf(data, class, symbol)
		// The linker merges equal constants, and the compiler may split a variable; a size that differs shows either.
		if !found || declared.Type == nil || declared.Type.Size > v.Size {
			return
		}
		if v.Type = declared.Type; v.Type.Kind == ctype.Array && v.Type.Count == 0 && v.Type.Element.Size > 0 {
			v.Type = ctype.ArrayOf(v.Type.Element, v.Size/v.Type.Element.Size)
		}
		if function := functionOf(declared); function != "" && v.Function == "" {
			v.Name, v.Function = cmp.Or(declared.Name, v.Name), function
		}
	})
	return v, true
}

func (o *Object) declarationOf(data *dwarfinfo.Data, class elffile.Class, symbol elffile.Symbol) (*dwarfinfo.Variable, bool) {
	if class == elffile.Data {
		return data.Static(dwarfinfo.InModule, symbol.Address)
	}
	// gcc's split DWARF gives an address where the offset belongs.
	for _, offset := range []uint64{symbol.Address, symbol.Address + o.ThreadBlock().Image} {
		if v, found := data.Static(dwarfinfo.InThreadBlock, offset); found && strings.Contains(symbol.Name, v.Name) {
			return v, true
		}
	}
	return nil, false
}

func functionOf(v *dwarfinfo.Variable) string {
	function, _ := inlinedNames(v.Function)
	return function
}

// findAnywhereLocked also looks in the symbol table of a separate debug file. The caller holds debugMu.
func (o *Object) findAnywhereLocked(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	if symbol, ok = o.find(class, address); !ok {
		debug := o.currentDebugInfo()
		elffile.Guard(func() { symbol, ok = debug.symbols.Find(class, address) })
	}
	return symbol, ok
}

// Function returns the offset of an address in the function's symbol that holds it, and that symbol's size.
func (o *Object) Function(address uint64) (offset, size uint64, ok bool) {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	symbol, ok := o.findAnywhereLocked(elffile.Code, address)
	return address - symbol.Address, symbol.Size, ok
}
