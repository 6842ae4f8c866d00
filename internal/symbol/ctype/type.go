// Package ctype describes the layout of C and C++ types, and says what lies at an offset in one.
//
// A Type never changes once it has been handed out, and is safe for concurrent use. Each compilation unit has its own
// copy of a type, so compare types with [Same] and group them by name.
package ctype

import (
	"fmt"
	"strings"
)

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

// A Type has no qualifiers, and is never a typedef. It goes by a typedef's name if it is a scalar or has no other.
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
	// Target is for the package that makes types; see [Type.Pointee].
	Target func() *Type
}

// A Member is a data member, a base class, or the pointer to a class's virtual functions, which is called "_vptr".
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

// Same reports whether two types, of any units or modules, are one to the programmer.
func Same(a, b *Type) bool {
	return a == b || a != nil && b != nil && a.Name == b.Name && a.Size == b.Size
}

// Fill returns the type of a block of size bytes that a pointer to t points at the start of: t, with any flexible array
// taking the rest, or an array of t. It returns nil if the size rules those out, or t is nil.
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
	bound := "[]"
	if count > 0 {
		bound = fmt.Sprintf("[%d]", count)
	}
	left, right := SplitName(element.Name)
	return &Type{Name: left + bound + right, Kind: Array, Size: count * element.Size, Element: element, Count: count}
}

// SplitName cuts a type's name where a declaration would put the variable: "void (*" and ")(int)".
func SplitName(name string) (left, right string) {
	templates := 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case c == '<' || c == '{':
			templates++
		case c == '>' || c == '}':
			templates--
		case templates > 0:
		case strings.HasPrefix(name[i:], "(anonymous"):
			i += max(strings.IndexByte(name[i:], ')'), 0)
		case strings.HasPrefix(name[i:], "(*"), strings.HasPrefix(name[i:], "(&"):
		case c == '[' || c == '(' || c == ')':
			return name[:i], name[i:]
		}
	}
	return name, ""
}
