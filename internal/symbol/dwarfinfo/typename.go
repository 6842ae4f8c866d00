package dwarfinfo

import (
	"debug/dwarf"
	"fmt"
	"strings"
)

// A typeName is a C++ type, cut where a declaration would put the name: "void (*" and ")(int)".
type typeName struct {
	left, right string
	// qualifiers are the type's own, as opposed to those of what it points to.
	qualifiers string
}

func (t typeName) String() string { return t.left + t.qualifiers + t.right }

func (t typeName) unqualified() typeName {
	t.qualifiers = ""
	return t
}

// through returns a pointer or a reference to t.
func (t typeName) through(operator string) typeName {
	left := t.left + t.qualifiers
	switch {
	case strings.HasPrefix(t.right, " ("):
		return typeName{left: left + " (" + strings.TrimSpace(operator), right: ")" + t.right[1:]}
	case strings.HasPrefix(t.right, " ["):
		return typeName{left: left + " (" + strings.TrimSpace(operator), right: ")" + t.right}
	}
	return typeName{left: left + operator, right: t.right}
}

// typeOf spells the type in a slot of e. It resolves typedefs, as a mangled name does.
func (w *writer) typeOf(e *entry, s slot) typeName {
	if !e.values[s].present() {
		return typeName{left: "void"}
	}
	t := e.follow(s)
	if t == nil || !w.step() {
		w.lost = true
		return typeName{}
	}
	switch t.tag {
	case dwarf.TagBaseType, dwarf.TagUnspecifiedType:
		return typeName{left: respell(t.text(slotName))}
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		d := t.declaration()
		if d.name == "" && e.tag == dwarf.TagTypedef && callOperator(t) == nil {
			d = e.declaration() // An unnamed struct goes by the name of its typedef.
		}
		return typeName{left: w.qualified(d)}
	}
	return w.derived(t, w.typeOf(t, slotType))
}

// derived spells t, which is made from the type base.
func (w *writer) derived(t *entry, base typeName) typeName {
	switch t.tag {
	case dwarf.TagConstType:
		base.qualifiers = " const" + strings.TrimPrefix(base.qualifiers, " const")
	case dwarf.TagVolatileType:
		base.qualifiers = strings.TrimSuffix(base.qualifiers, " volatile") + " volatile"
	case dwarf.TagPointerType:
		return base.through("*")
	case dwarf.TagReferenceType:
		return base.through("&")
	case dwarf.TagRvalueReferenceType:
		return base.through("&&")
	case dwarf.TagPtrToMemberType:
		return base.through(" " + w.typeOf(t, slotContainingType).String() + "::*")
	case dwarf.TagSubroutineType:
		parameters, constant := w.parameters(t)
		return typeName{left: base.String(), right: " " + parameters + constant}
	case dwarf.TagArrayType:
		base.right = " " + dimensions(t) + strings.TrimPrefix(base.right, " ")
	}
	return base
}

func dimensions(array *entry) string {
	var text strings.Builder
	for dimension := range array.children() {
		if bound := dimension.values[slotUpperBound]; bound.present() {
			fmt.Fprintf(&text, "[%d]", bound.number+1)
		} else {
			text.WriteString("[]")
		}
	}
	return text.String()
}

var demanglerSpellings = strings.NewReplacer(
	"long long unsigned int", "unsigned long long",
	"long long int", "long long",
	"long unsigned int", "unsigned long",
	"long int", "long",
	"short unsigned int", "unsigned short",
	"short int", "short",
	"__int128 unsigned", "unsigned __int128",
	"{anonymous}", "(anonymous namespace)",
)

// respell turns gcc's words in a name into a demangler's.
func respell(name string) string { return demanglerSpellings.Replace(name) }

// abbreviate returns the short name that a demangler prints for a few standard classes.
func abbreviate(class string) string {
	switch class {
	case "std::basic_ostream<char, std::char_traits<char> >":
		return "std::ostream"
	case "std::basic_istream<char, std::char_traits<char> >":
		return "std::istream"
	case "std::basic_iostream<char, std::char_traits<char> >":
		return "std::iostream"
	}
	return class
}
