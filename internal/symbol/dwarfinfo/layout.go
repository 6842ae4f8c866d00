package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/symbol/ctype"
)

// maxNesting bounds how deep types hold each other by value.
const maxNesting = 200

// A typeKey includes the language, which a unit that dwz made takes from whichever unit refers to it.
type typeKey struct {
	unit             *unit
	offset, language uint64
}

// A builder makes the layouts of types. It follows no pointer until that is asked for.
type builder struct {
	data     *Data
	language uint64
	depth    int
}

// declaredType returns the type of a variable or the result of a function, or nil.
func (d *Data) declaredType(e *entry, language uint64) *ctype.Type {
	holder := e.holderOf(slotType)
	if holder == nil {
		return nil
	}
	return builder{data: d, language: cmp.Or(holder.unit.language, language)}.build(holder.typeEntry(slotType))
}

// build returns an opaque type for nil and for damage, so that the types around it stay whole.
func (b builder) build(e *entry) *ctype.Type {
	if b.depth++; e == nil || b.depth > maxNesting {
		return &ctype.Type{Name: "void"}
	}
	b.language = cmp.Or(e.unit.language, b.language)
	key := typeKey{e.unit, e.offset, b.language}
	if b.data.types == nil {
		b.data.types = map[typeKey]*ctype.Type{}
	}
	if b.data.types[key] == nil {
		b.data.types[key] = &ctype.Type{Name: "void"} // What a type that holds itself finds.
		b.data.types[key] = b.describe(e)
	}
	return b.data.types[key]
}

func (b builder) describe(e *entry) *ctype.Type {
	size, _ := e.values[slotByteSize].constant()
	switch e.tag {
	case dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		return b.build(e.typeEntry(slotType))
	case dwarf.TagTypedef:
		t := b.build(e.typeEntry(slotType))
		if t.Kind != ctype.Scalar && !isUnnamed(e.typeEntry(slotType)) {
			return t
		}
		renamed := *t
		renamed.Name = b.spell(e)
		return &renamed
	case dwarf.TagBaseType, dwarf.TagEnumerationType:
		return &ctype.Type{Name: b.spell(e), Kind: ctype.Scalar, Size: cmp.Or(size, b.build(e.typeEntry(slotType)).Size)}
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return &ctype.Type{Name: b.spell(e), Kind: ctype.Pointer, Size: e.unit.addressSize, Target: b.later(e.unit, e.offset)}
	case dwarf.TagArrayType:
		t := b.build(e.typeEntry(slotType))
		for _, count := range slices.Backward(bounds(e)) {
			t = ctype.ArrayOf(t, count)
		}
		return t
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		if held := b.heldInStorage(e, size); held != nil {
			return held
		}
		if e.number(slotDeclaration) == 0 {
			return b.record(e, size)
		}
		if definition := b.definition(e); definition != nil {
			return b.build(definition)
		}
	}
	return &ctype.Type{Name: b.spell(e)}
}

// heldInStorage returns the T for which e is libstdc++'s raw storage, as in a container's node, or nil.
func (b builder) heldInStorage(e *entry, size uint64) *ctype.Type {
	if template, _, _ := strings.Cut(e.declaration().name, "<"); template != "__aligned_membuf" && template != "__aligned_buffer" {
		return nil
	}
	for child := range e.children() {
		if child.tag == dwarf.TagTemplateTypeParameter {
			if held := b.build(child.typeEntry(slotType)); held.Size == size && size > 0 {
				return held
			}
		}
	}
	return nil
}

// later returns the function that finds what the pointer type at an offset points to.
func (b builder) later(u *unit, offset uint64) func() *ctype.Type {
	b.depth = 0
	return sync.OnceValue(func() (target *ctype.Type) {
		b.data.Reenter(func() {
			if t := b.build(u.entryAt(offset).typeEntry(slotType)); t.Kind != ctype.Opaque {
				target = t
			}
		})
		return target
	})
}

// bounds returns the length of each dimension, outermost first, with 0 for one that is not a constant.
func bounds(array *entry) (counts []uint64) {
	for dimension := range array.children() {
		count, known := dimension.values[slotElements].constant()
		if last, bounded := dimension.values[slotUpperBound].constant(); bounded && !known {
			count = last + 1
		}
		if counts = append(counts, count); len(counts) == maxNesting {
			break
		}
	}
	return counts
}

func (b builder) record(e *entry, size uint64) *ctype.Type {
	t := &ctype.Type{Name: b.spell(e), Kind: ctype.Struct, Size: size}
	if e.tag == dwarf.TagUnionType {
		t.Kind = ctype.Union
	}
	for child := range e.children() {
		t.Partial = t.Partial || child.tag == dwarf.TagVariantPart
		if child.tag != dwarf.TagMember && child.tag != dwarf.TagInheritance || child.number(slotDeclaration) != 0 {
			continue
		}
		m, placed := b.member(child)
		t.Partial = t.Partial || !placed || m.Name == "" && m.Type.Partial
		isEmpty := m.Type.Kind == ctype.Struct && len(m.Type.Members) == 0 && !m.Type.Partial
		if placed && !isEmpty && m.Offset <= size {
			t.Members = append(t.Members, m)
		}
	}
	slices.SortStableFunc(t.Members, func(a, b ctype.Member) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := range t.Members {
		// clang leaves out the layout of a class that another module defines, but its neighbours give its room.
		if m := &t.Members[i]; m.Size == 0 && (m.Type.Kind != ctype.Array || m.Type.Count > 0) {
			if m.Size = size - m.Offset; i+1 < len(t.Members) && t.Kind == ctype.Struct {
				m.Size = t.Members[i+1].Offset - m.Offset
			}
		}
	}
	return t
}

// member reports false for a virtual base, whose offset depends on the class of the whole object.
func (b builder) member(e *entry) (m ctype.Member, placed bool) {
	m = ctype.Member{Name: e.text(slotName), Type: b.build(e.typeEntry(slotType)), Bits: e.number(slotBitSize)}
	if e.number(slotArtificial) != 0 && strings.HasPrefix(m.Name, "_vptr") {
		m.Name = ctype.VirtualPointer
	}
	m.Offset, placed = memberOffset(e)
	if m.Size = m.Type.Size; m.Bits == 0 {
		return m, placed
	}
	firstBit := 8*m.Offset + e.number(slotDataBitOffset)
	if e.values[slotBitOffset].present() {
		// The older attribute counts from the most significant bit of a unit of storage.
		firstBit += 8*cmp.Or(e.number(slotByteSize), m.Size) - e.number(slotBitOffset) - m.Bits
	}
	m.Offset, m.Size = firstBit/8, (firstBit%8+m.Bits+7)/8
	return m, placed
}

func memberOffset(e *entry) (offset uint64, ok bool) {
	v := e.values[slotLocation]
	if offset, ok = v.constant(); ok || !v.present() {
		return offset, true
	}
	c := at(e.unit.data.info, v.number)
	length := blockLength(&c, v.form)
	end := c.pos + length
	operation, offset := c.byte(), c.uleb()
	return offset, operation == opPlusUconst && c.pos == end
}

// typeEntry follows a reference to a type, into a type unit if need be.
func (e *entry) typeEntry(s slot) *entry {
	if v := e.values[s]; v.form == formRefSig8 {
		return e.unit.data.signed(v.number)
	}
	t := e.follow(s)
	if t != nil && t.values[slotSignature].present() {
		return cmp.Or(t.unit.data.signed(t.number(slotSignature)), t)
	}
	return t
}

// typeUnits returns, by signature, the units in which -fdebug-types-section has put one type each.
func (d *Data) typeUnits() map[uint64]*unit {
	if d.signatures == nil {
		d.signatures = map[uint64]*unit{}
		old := newData(d.file, "")
		old.info, old.onlyTypes, old.signatures = d.file.Section(".debug_types"), true, d.signatures
		for _, u := range slices.Concat(d.allUnits(), old.allUnits()) {
			if u.signature != 0 {
				d.signatures[u.signature] = u
			}
		}
	}
	return d.signatures
}

func (d *Data) signed(signature uint64) *entry {
	if u := d.typeUnits()[signature]; u != nil {
		return u.entryAt(u.offset + u.typeOffset)
	}
	return nil
}
