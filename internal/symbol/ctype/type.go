// Package ctype describes the layout of C and C++ types, and says what lies at an offset in one.
//
// A Type never changes once it has been handed out, and is safe for concurrent use. Each compilation unit has its own
// copy of a type, so compare types with [Same] and group them by name.
package ctype

import "slices"

// VirtualPointer is the name of the member that points to a class's virtual functions.
const VirtualPointer = "_vptr"

// A Kind is a sort of type.
type Kind uint8

// The kinds of type.
const (
	Opaque  Kind = iota // void, a function, or a struct that is only declared.
	Scalar              // A number or an enumeration.
	Pointer             // Also a reference.
	Array
	Struct // Also a class.
	Union
)

// A Type is the layout of a type, with qualifiers dropped and typedefs resolved. It takes a typedef's name only if it
// is a scalar or has no name of its own.
type Type struct {
	// Name is as the source spells it: "struct node", "char *[4]", "shop::Item".
	Name string
	Kind Kind
	Size uint64
	// Members are those of a struct or a union, in the order of their offsets.
	Members []Member
	// Element and Count describe an array. Count is 0 if the length is not part of the type.
	Element *Type
	Count   uint64
	// Cookie is the bytes before the first element, where C++'s new[] has put the count.
	Cookie uint64
	// Partial is set if a struct has more than Members shows, such as a virtual base. Its gaps may not be padding.
	Partial bool
	// Target is set for a pointer by the package that builds types. Others call [Type.Pointee].
	Target func() *Type
}

// A Member is a data member, a base class, or the pointer to a class's virtual functions.
type Member struct {
	// Name is empty for a base class and for an anonymous struct or union.
	Name string
	// Offset and Size give the bytes that the member touches. Size is 0 for a flexible array.
	Offset, Size uint64
	Type         *Type
	// Bits is the width of a bit-field, or 0.
	Bits uint64
}

// Pointee returns what a pointer points to. It returns nil for void, for a type with no known layout, for anything but
// a pointer, and for nil. The module that t came from must not have been released.
func (t *Type) Pointee() *Type {
	if t == nil || t.Target == nil {
		return nil
	}
	return t.Target()
}

// Same reports whether two types are the same in the source, even if they come from different units or modules.
func Same(a, b *Type) bool {
	return a == b || a != nil && b != nil && a.Name == b.Name && a.Size == b.Size
}

// Holds reports whether an object of type inner starts at an offset of t, as t itself, a base, a member or an element.
func (t *Type) Holds(inner *Type, offset uint64) bool {
	steps := 0
	return t.holds(inner, offset, &steps)
}

func (t *Type) holds(inner *Type, offset uint64, steps *int) bool {
	*steps++
	if *steps > maxSteps || !t.covers(offset) {
		return false
	}
	if offset == 0 && Same(t, inner) {
		return true
	}
	if item, _, within := t.Item(offset); item != t {
		return item.holds(inner, within, steps)
	}
	return slices.ContainsFunc(t.Members, func(m Member) bool {
		return m.Offset <= offset && m.Type.holds(inner, offset-m.Offset, steps)
	})
}

// IsByte reports whether t is one of the types, such as char, through which programs handle memory of any type.
func (t *Type) IsByte() bool { return t.Kind == Scalar && t.Size == 1 }

// Fill returns the type of a block of size bytes that starts with a t. That is t itself, with any flexible array taking
// the rest, or else an array of t. It returns nil if the size fits neither, or if t is nil.
func (t *Type) Fill(size uint64) *Type {
	switch {
	case t == nil || t.Kind == Opaque || t.Size == 0 || size == 0:
		return nil
	case size == t.Size:
		return t
	}
	if start, flexible := t.flexibleFrom(); flexible && size >= start {
		return t
	}
	if size%t.Size != 0 || t.endsInArrayOfOne() {
		return nil
	}
	return ArrayOf(t, size/t.Size)
}

// flexibleFrom returns the offset of the flexible array that t ends in.
func (t *Type) flexibleFrom() (offset uint64, ok bool) {
	for t.Kind == Struct && len(t.Members) > 0 {
		last := t.Members[len(t.Members)-1]
		offset, t = offset+last.Offset, last.Type
	}
	return offset, t.Kind == Array && t.Count == 0
}

// endsInArrayOfOne recognises the way to write a flexible array before C99. A larger block may be one such struct or
// several, and nothing tells which.
func (t *Type) endsInArrayOfOne() bool {
	if t.Kind != Struct || len(t.Members) == 0 {
		return false
	}
	last := t.Members[len(t.Members)-1].Type
	return last.Kind == Array && last.Count == 1
}

// ArrayOf returns the type of count elements, or of an unknown number if count is 0.
func ArrayOf(element *Type, count uint64) *Type {
	left, right := SplitName(element.Name)
	name := left + Bound(count) + right
	return &Type{Name: name, Kind: Array, Size: count * element.Size, Element: element, Count: count}
}
