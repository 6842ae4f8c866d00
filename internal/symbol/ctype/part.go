package ctype

import (
	"slices"
	"strconv"
	"strings"
)

// maxSteps bounds a recursive walk over a type's members, which nesting can make exponentially long.
const maxSteps = 4096

// A Part is the innermost member or element at an offset of a type.
type Part struct {
	// Path leads to it, as in "next", "slots[3].key" or "[7].next". It is empty for the whole of a scalar.
	Path string
	// Pattern is Path without the indexes, "slots[].key", for adding up all the elements of an array.
	Pattern string
	// Offset and Size give its bytes within the outermost type.
	Offset, Size uint64
	// Type is nil for padding, and for what lies outside the type or is not described.
	Type *Type
	// Ambiguous is set where a union, or bit-fields that share a byte, leave several members. Path then names them all,
	// as "u.{count|text}" or "{dirty|locked}", and Type is the union, or that of the first bit-field.
	Ambiguous bool
	// Padding is set between and after members. Path then leads to the struct that holds it.
	Padding bool
}

// Item steps into an array: it returns the element type, the index at offset, and the offset in that
// element. For any other type it returns t and offset.
func (t *Type) Item(offset uint64) (item *Type, index, within uint64) {
	if t == nil || t.Kind != Array || t.Element.Size == 0 || offset < t.Cookie {
		return t, 0, offset
	}
	offset -= t.Cookie
	return t.Element, offset / t.Element.Size, offset % t.Element.Size
}

// At returns what lies at an offset. t may be nil.
func (t *Type) At(offset uint64) Part {
	if t == nil || !t.covers(offset) {
		return Part{}
	}
	return Part{Type: t, Size: t.Size}.descend(offset)
}

func (t *Type) covers(offset uint64) bool {
	_, flexible := t.flexibleFrom()
	return offset < t.Size || flexible
}

func (p Part) descend(offset uint64) Part {
	for {
		t, within := p.Type, offset-p.Offset
		switch {
		case within < t.Cookie:
			return Part{Offset: p.Offset, Size: t.Cookie}
		case t.Kind == Array && t.Element.Size > 0:
			_, index, _ := t.Item(within)
			p.Path, p.Pattern = p.Path+"["+strconv.FormatUint(index, 10)+"]", p.Pattern+"[]"
			p.Offset, p.Size, p.Type = p.Offset+t.Cookie+index*t.Element.Size, t.Element.Size, t.Element
		case t.Kind == Struct || t.Kind == Union:
			switch found := t.MembersAt(within); len(found) {
			case 0:
				return p.padding(within)
			case 1:
				p = p.member(found[0])
			default:
				return p.either(found)
			}
		default:
			return p
		}
	}
}

// MembersAt returns the members that cover an offset. It leaves out a base class that has only padding there, since a
// derived class may put its own members in that padding.
func (t *Type) MembersAt(offset uint64) (found []Member) {
	for i, m := range t.Members {
		isLast := i == len(t.Members)-1 && m.Bits == 0
		if m.Offset <= offset && (offset-m.Offset < m.Size || isLast && m.Type.covers(offset-m.Offset)) {
			found = append(found, m)
		}
	}
	if t.Kind == Union || len(found) < 2 {
		return found
	}
	return slices.DeleteFunc(found, func(m Member) bool { return m.Type.hasGapAt(offset - m.Offset) })
}

func (t *Type) hasGapAt(offset uint64) bool {
	for t.Kind == Struct {
		last := len(t.Members) - 1
		for last >= 0 && t.Members[last].Offset > offset {
			last--
		}
		if last < 0 || offset-t.Members[last].Offset >= t.Members[last].Size {
			return true
		}
		t, offset = t.Members[last].Type, offset-t.Members[last].Offset
	}
	return false
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

func (p Part) member(m Member) Part {
	path, pattern := join(p.Path, m.Name), join(p.Pattern, m.Name)
	return Part{Path: path, Pattern: pattern, Offset: p.Offset + m.Offset, Size: m.Size, Type: m.Type}
}

// either returns the ambiguous part that stands for several overlapping members.
func (p Part) either(members []Member) Part {
	const maxNames = 4
	var names []string
	for _, m := range members[:min(len(members), maxNames)] {
		for m.Name == "" && len(m.Type.Members) > 0 {
			m = m.Type.Members[0]
		}
		names = append(names, m.Name)
	}
	if len(members) > maxNames {
		names = append(names, "...")
	}
	choice := members[0]
	if p.Type.Kind == Union {
		choice = Member{Size: p.Size, Type: p.Type}
	}
	choice.Name = "{" + strings.Join(names, "|") + "}"
	p = p.member(choice)
	p.Ambiguous = true
	return p
}

func (p Part) padding(within uint64) Part {
	start, end := uint64(0), max(p.Size, within+1)
	for _, m := range p.Type.Members {
		if m.Offset > within {
			end = min(end, m.Offset)
		} else if m.Offset+m.Size <= within {
			start = max(start, m.Offset+m.Size)
		}
	}
	return Part{Path: p.Path, Pattern: p.Pattern, Offset: p.Offset + start, Size: end - start, Padding: !p.Type.Partial}
}

// Fields flattens a struct into its innermost members, in the order of their offsets and without the padding. An array
// or a union is one field. Only bit-fields overlap. Any other type is its own one field.
func (t *Type) Fields() []Part {
	if t == nil {
		return nil
	}
	steps := 0
	return Part{Type: t, Size: t.Size}.flatten(nil, &steps)
}

func (p Part) flatten(fields []Part, steps *int) []Part {
	switch {
	case p.Type.Kind == Union && len(p.Type.Members) > 1:
		return append(fields, p.either(p.Type.Members))
	case p.Type.Kind != Struct && p.Type.Kind != Union:
		return append(fields, p)
	}
	for _, m := range p.Type.Members {
		*steps++
		if *steps > maxSteps {
			break
		}
		fields = p.member(m).flatten(fields, steps)
	}
	return fields
}
