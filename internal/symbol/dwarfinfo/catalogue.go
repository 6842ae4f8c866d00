package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"slices"
	"strings"

	"memtrack/internal/symbol/ctype"
)

// A catalogue lists what DWARF has no index for: variables by address, and the definitions of structs by name. It reads
// one unit after another, until it has what is asked for.
type catalogue struct {
	unread []*unit
	seen   map[*unit]bool
	// importers has the language of each partial unit that dwz made. It is that of the first unit to import it.
	importers   map[*unit]uint64
	variables   map[staticKey]reference
	definitions map[string][]definition
}

type staticKey struct {
	base    Base
	address uint64
}

// A reference locates an entry, and takes far less memory than one.
type reference struct {
	unit   *unit
	offset uint64
}

func (r reference) entry() *entry { return r.unit.entryAt(r.offset) }

type definition struct {
	reference
	size, line uint64
}

func (d *Data) catalogued() *catalogue {
	if d.catalogue == nil {
		bySignature := func(a, b *unit) int { return cmp.Compare(a.signature, b.signature) }
		typeUnits := slices.SortedFunc(maps.Values(d.typeUnits()), bySignature)
		d.catalogue = &catalogue{
			unread: slices.Concat(d.allUnits(), typeUnits), seen: map[*unit]bool{}, importers: map[*unit]uint64{},
			variables: map[staticKey]reference{}, definitions: map[string][]definition{},
		}
	}
	return d.catalogue
}

// readMore adds the next unit to the catalogue. It reports false if there is none left.
func (c *catalogue) readMore() bool {
	if len(c.unread) == 0 {
		return false
	}
	u := c.unread[0].described()
	c.unread = c.unread[1:]
	if c.seen[u] {
		return true
	}
	c.seen[u] = true
	for _, e := range u.root().descendants() {
		switch e.tag {
		case dwarf.TagVariable:
			c.addVariable(e)
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
			if e.values[slotByteSize].present() && e.number(slotDeclaration) == 0 {
				name := respell(e.declaration().name)
				found := definition{reference{u, e.offset}, e.number(slotByteSize), e.number(slotDeclLine)}
				c.definitions[name] = append(c.definitions[name], found)
			}
		case dwarf.TagImportedUnit:
			if imported := e.follow(slotImport); imported != nil && c.importers[imported.unit] == 0 {
				c.importers[imported.unit] = c.language(u)
				c.unread = append(c.unread, imported.unit)
			}
		}
	}
	return true
}

func (c *catalogue) language(u *unit) uint64 { return cmp.Or(u.language, c.importers[u]) }

func (c *catalogue) addVariable(e *entry) {
	for _, home := range e.fixedHomes() {
		// Address 0 marks a variable that the linker dropped, except in the thread-local block, where it is the first.
		isStatic := home.Base == InThreadBlock || home.Base == InModule && !discarded(home.Offset)
		if key := (staticKey{home.Base, home.Offset}); isStatic && !home.IsValue && home.Size == 0 {
			if _, known := c.variables[key]; !known {
				c.variables[key] = reference{e.unit, e.offset}
			}
		}
	}
}

// Static returns the variable that starts at an address in the module, or at an offset in its TLS block, or nil.
func (d *Data) Static(base Base, address uint64) *Variable {
	for c := d.catalogued(); ; {
		// A unit that dwz made comes before those that import it, and so before its language is known.
		found, ok := c.variables[staticKey{base, address}]
		if ok && c.language(found.unit) != 0 || !c.readMore() {
			if !ok {
				return nil
			}
			return d.variable(found.entry(), c.language(found.unit))
		}
	}
}

// definition finds the struct that e only declares, or returns nil.
func (b builder) definition(e *entry) *entry {
	name := respell(e.text(slotName))
	if name == "" {
		return nil
	}
	if !isC(b.language) {
		return b.class(name, b.spell(e))
	}
	// C lets each file have its own struct of one name, and nothing says which of them a declaration means.
	c := b.data.catalogued()
	for c.readMore() {
	}
	all := c.definitions[name]
	differs := func(d definition) bool { return d.size != all[0].size || d.line != all[0].line }
	if len(all) == 0 || slices.ContainsFunc(all, differs) {
		return nil
	}
	return all[0].entry()
}

// class finds a C++ class, which has one definition in a program unless it is local to a file.
func (b builder) class(name, qualified string) *entry {
	if strings.Contains(qualified, "(anonymous namespace)") {
		return nil
	}
	for c, tried := b.data.catalogued(), 0; ; {
		for ; tried < len(c.definitions[name]); tried++ {
			if e := c.definitions[name][tried].entry(); e != nil && b.spell(e) == qualified {
				return e
			}
		}
		if !c.readMore() {
			return nil
		}
	}
}

// Class returns the C++ class with that demangled name, or nil.
func (d *Data) Class(qualified string) *ctype.Type {
	const cPlusPlus = 0x04
	b := builder{data: d, language: cPlusPlus}
	_, name := ctype.CutScope(qualified)
	if e := b.class(name, qualified); e != nil {
		return b.build(e)
	}
	return nil
}
