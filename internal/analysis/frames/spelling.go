package frames

import (
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// A spelling is an expression as the source would write it. It leaves out the private members of C++'s library, so the
// pointer inside a std::unique_ptr is spelled as the std::unique_ptr itself.
type spelling struct {
	text string
	// isPointee is set if the expression is what text points to. It is written out once it is known whether a member
	// follows.
	isPointee bool
	// private is the last member of C++'s library that was left out, or "" if the expression is spelled in full.
	private string
}

func variableNamed(name string) spelling { return spelling{text: name} }

// isReserved reports whether a name is one that only the implementation may use.
func isReserved(name string) bool {
	return strings.HasPrefix(name, "__") || strings.HasPrefix(name, "_M_")
}

func isStandard(t *ctype.Type) bool {
	return strings.HasPrefix(t.Name, "std::") || strings.HasPrefix(t.Name, "__gnu_cxx::")
}

func (s spelling) String() string {
	if s.isPointee {
		return "*" + s.text
	}
	return s.text
}

// operand returns the expression in the form that a postfix operator needs.
func (s spelling) operand() string {
	if text := s.String(); !strings.HasPrefix(text, "*") {
		return text
	}
	return "(" + s.String() + ")"
}

func (s spelling) member(of *ctype.Type, name string) spelling {
	switch {
	case name == "":
	case isReserved(name) && (isStandard(of) || s.private != ""):
		s.private = name
	case s.private == "_M_payload" || s.private == "_M_value" || s.private == "__val_": // A std::optional.
		s = spelling{text: s.operand() + "->" + name}
	case s.private != "" && (isStandard(of) || !isElement(s.private)):
		// The source has no plain way to name what lies in a std::tuple or a std::variant.
		s.private = "_"
	case s.isPointee:
		s = spelling{text: spelling{text: s.text}.operand() + "->" + name}
	default:
		s = spelling{text: s.operand() + "." + name}
	}
	return s
}

// isElement recognises the member of a std::array.
func isElement(private string) bool { return private == "_M_elems" || private == "__elems_" }

func (s spelling) index(i uint64) spelling {
	if s.private != "" && !isElement(s.private) {
		return s
	}
	return spelling{text: s.operand() + "[" + strconv.FormatUint(i, 10) + "]"}
}

// at spells the word at an offset of the expression, whose type is t. It also returns the word's type. That is nil if
// the word is no single member, and the spelling is then that of the innermost thing that holds it.
func (s spelling) at(t *ctype.Type, offset uint64) (spelling, *ctype.Type) {
	for {
		switch item, index, within := t.Item(offset); {
		case item != t && item.IsByte():
			return s, nil
		case item != t:
			s, t, offset = s.index(index), item, within
		case t.Kind == ctype.Struct || t.Kind == ctype.Union:
			m, ok := memberAt(t, offset)
			if !ok {
				return s, nil
			}
			s, t, offset = s.member(t, m.Name), m.Type, offset-m.Offset
		case offset == 0 && t.Size == arch.WordSize:
			return s, t
		default:
			return s, nil
		}
	}
}

// memberAt returns the member that holds a pointer at an offset. In a union, that must be the only one that can.
func memberAt(t *ctype.Type, offset uint64) (ctype.Member, bool) {
	members := t.MembersAt(offset)
	if len(members) > 1 {
		members = slices.DeleteFunc(members, func(m ctype.Member) bool {
			part := m.Type.At(offset - m.Offset)
			return part.Type == nil || part.Type.Kind != ctype.Pointer && !part.Ambiguous
		})
	}
	if len(members) != 1 {
		return ctype.Member{}, false
	}
	return members[0], true
}

// target spells the element at an index from where the expression points. isArray is set if there may be more than one.
// It reports false if the expression is a pointer inside C++'s library that the source has no way to follow.
func (s spelling) target(pointer *ctype.Type, index uint64, isArray bool) (spelling, bool) {
	switch s.private {
	case "", "_M_head_impl", "_M_ptr", "__ptr_", "__value_":
	case "_M_start", "__begin_":
		isArray = true
	default:
		return s, false
	}
	s.private = ""
	switch {
	case strings.HasSuffix(pointer.Name, "&"):
		return s, index == 0
	case isArray || index > 0:
		return s.index(index), true
	}
	return spelling{text: s.String(), isPointee: true}, true
}
