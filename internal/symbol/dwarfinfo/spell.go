package dwarfinfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"memtrack/internal/symbol/ctype"
)

// isC reports whether language is one of the DW_LANG_C codes, where a struct's name needs its keyword.
func isC(language uint64) bool {
	return slices.Contains([]uint64{0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e}, language)
}

func keyword(tag dwarf.Tag) string {
	switch tag {
	case dwarf.TagStructType:
		return "struct"
	case dwarf.TagClassType:
		return "class"
	case dwarf.TagUnionType:
		return "union"
	case dwarf.TagEnumerationType:
		return "enum"
	}
	return ""
}

// isUnnamed reports whether e is a struct, class, union or enum with no name of its own.
func isUnnamed(e *entry) bool {
	if e != nil && (e.tag == dwarf.TagConstType || e.tag == dwarf.TagVolatileType) {
		e = e.typeEntry(slotType)
	}
	return e != nil && keyword(e.tag) != "" && e.declaration().name == ""
}

// A speller writes a type as a declaration in the source would. A [writer] follows a demangler's style instead.
type speller struct {
	writer
	language uint64
}

func (b builder) spell(e *entry) string {
	s := speller{language: b.language}
	return s.name(e)
}

func (s *speller) name(e *entry) string {
	if e == nil {
		return "void"
	}
	if !s.step() {
		return "?"
	}
	if e.tag == dwarf.TagTypedef || keyword(e.tag) != "" {
		return s.declared(e)
	}
	if e.tag == dwarf.TagBaseType || e.tag == dwarf.TagUnspecifiedType {
		return respell(e.text(slotName))
	}
	return s.derived(e, s.name(e.typeEntry(slotType)))
}

func (s *speller) declared(e *entry) string {
	d := e.declaration()
	switch {
	case d.name == "":
		return keyword(e.tag) + " {...}"
	case isC(s.language):
		return strings.TrimPrefix(keyword(e.tag)+" "+d.name, " ")
	}
	if scope := d.scope(); scope == nil || scope.tag == dwarf.TagSubprogram {
		return respell(d.name)
	}
	return s.qualified(d)
}

// derived spells e, which is made from the type called base.
func (s *speller) derived(e *entry, base string) string {
	left, right := ctype.SplitName(base)
	switch e.tag {
	case dwarf.TagConstType:
		if strings.HasSuffix(left, "*") {
			return left + "const" + right
		}
		return "const " + strings.TrimPrefix(base, "const ")
	case dwarf.TagPointerType:
		return pointing(left, "*", right)
	case dwarf.TagReferenceType:
		return pointing(left, "&", right)
	case dwarf.TagRvalueReferenceType:
		return pointing(left, "&&", right)
	case dwarf.TagPtrToMemberType:
		return "pointer to member of " + s.name(e.typeEntry(slotContainingType))
	case dwarf.TagArrayType:
		for _, count := range bounds(e) {
			left += ctype.Bound(count)
		}
	case dwarf.TagSubroutineType:
		var parameters []string
		for parameter := range e.children() {
			if parameter.tag == dwarf.TagFormalParameter {
				parameters = append(parameters, s.name(parameter.typeEntry(slotType)))
			} else if len(parameters) > 0 {
				parameters = append(parameters, "...")
			}
		}
		left += "(" + strings.Join(parameters, ", ") + ")"
	}
	return left + right
}

func pointing(left, operator, right string) string {
	if !strings.HasSuffix(left, "*") {
		left += " "
	}
	if right != "" && right[0] != ')' {
		return left + "(" + operator + ")" + right
	}
	return left + operator + right
}
