package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/symbol/ctype"
)

// maxNesting bounds the depth of types that contain each other by value.
const maxNesting = 200

// A typeKey includes the language, because a unit that dwz made has that of whichever unit refers to it.
type typeKey struct {
	unit             *unit
	offset, language uint64
}

// A builder makes the layouts of types. It builds what a pointer points to only when that is asked for.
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

// build returns the type that e describes. For nil or damaged DWARF it returns an opaque type, so that the types that
// contain it can still be built.
func (b builder) build(e *entry) *ctype.Type {
	b.depth++
	if e == nil || b.depth > maxNesting {
		return &ctype.Type{Name: "void"}
	}
	b.language = cmp.Or(e.unit.language, b.language)
	key := typeKey{e.unit, e.offset, b.language}
	if b.data.types == nil {
		b.data.types = map[typeKey]*ctype.Type{}
	}
	if b.data.types[key] == nil {
		b.data.types[key] = &ctype.Type{Name: "void"} // Ends the recursion of a type that contains itself.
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
		size = cmp.Or(size, b.build(e.typeEntry(slotType)).Size)
		return &ctype.Type{Name: b.spell(e), Kind: ctype.Scalar, Size: size}
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		target := b.lazyTarget(reference{e.unit, e.offset})
		return &ctype.Type{Name: b.spell(e), Kind: ctype.Pointer, Size: e.unit.addressSize, Target: target}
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

// heldInStorage returns T if e is libstdc++'s raw storage for a T, as a container's node has, or else nil.
func (b builder) heldInStorage(e *entry, size uint64) *ctype.Type {
	template, _, _ := strings.Cut(e.declaration().name, "<")
	if template != "__aligned_membuf" && template != "__aligned_buffer" {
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

// lazyTarget returns a function that builds, on its first call, what a pointer type points to.
func (b builder) lazyTarget(pointer reference) func() *ctype.Type {
	b.depth = 0
	return sync.OnceValue(func() (target *ctype.Type) {
		b.data.Reenter(func() {
			if t := b.build(pointer.entry().typeEntry(slotType)); t.Kind != ctype.Opaque {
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
		counts = append(counts, count)
		if len(counts) == maxNesting {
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
		// clang leaves out the layout of a class that another module defines, so take its size from the next offset.
		if m := &t.Members[i]; m.Size == 0 && (m.Type.Kind != ctype.Array || m.Type.Count > 0) {
			m.Size = size - m.Offset
			if i+1 < len(t.Members) && t.Kind == ctype.Struct {
				m.Size = t.Members[i+1].Offset - m.Offset
			}
		}
	}
	return t
}

// member describes a member. placed is false for a virtual base, whose offset depends on the whole object's class.
func (b builder) member(e *entry) (m ctype.Member, placed bool) {
	m = ctype.Member{Name: e.text(slotName), Type: b.build(e.typeEntry(slotType)), Bits: e.number(slotBitSize)}
	if e.number(slotArtificial) != 0 && strings.HasPrefix(m.Name, "_vptr") {
		m.Name = ctype.VirtualPointer
	}
	m.Offset, placed = memberOffset(e)
	m.Size = m.Type.Size
	if m.Bits == 0 {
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
	if offset, ok := v.constant(); ok || !v.present() {
		return offset, true
	}
	c := e.unit.data.info.At(v.number)
	length := blockLength(&c, v.form)
	end := c.Pos + length
	operation, offset := c.Byte(), c.ULEB()
	return offset, operation == opPlusUconst && c.Pos == end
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

// signed returns the type that has a signature, or nil.
func (d *Data) signed(signature uint64) *entry {
	if u := d.typeUnits()[signature]; u != nil {
		return u.entryAt(u.offset + u.typeOffset)
	}
	return nil
}
