package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
)

// maxSignatureSteps bounds the work on one name, since types in a damaged file can refer to themselves.
const maxSignatureSteps = 400

// isCPlusPlus reports whether language is one of the DW_LANG_C_plus_plus codes.
func isCPlusPlus(language uint64) bool {
	return slices.Contains([]uint64{0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a}, language)
}

// signature returns the qualified name and parameters of a C++ function, or "" if its name is not mangled or the DWARF
// lacks them. gcc records no linkage name for a function that is local to its file, and an inlined copy has no symbol
// either, so this is the only name that all its copies can share. user is the unit that refers to the function, and
// gives the language if dwz has moved the function to a partial unit.
func signature(function declaration, user *unit) string {
	if function.name == "" || !isCPlusPlus(cmp.Or(function.unit.language, user.language)) {
		return ""
	}
	if function.unit.root().tag != dwarf.TagPartialUnit && !function.unit.outlined().typed || hasPlainName(function) {
		return ""
	}
	var w writer
	name := w.function(function)
	// A demangler shows the result of a template, and of nothing else.
	if isTemplate(function.name) && !isConstructor(function) {
		name = w.typeOf(function.entry, slotType).String() + " " + name
	}
	if w.lost {
		return ""
	}
	return name
}

// hasPlainName reports whether function's name is not mangled: it is main, extern "C", or a file's initialiser.
func hasPlainName(function declaration) bool {
	if strings.HasPrefix(function.name, "_GLOBAL__") {
		return true
	}
	if function.number(slotExternal) == 0 || isTemplate(function.name) || function.linkageName != "" {
		return false
	}
	scope := function.scope()
	return scope == nil || scope.tag == dwarf.TagNamespace && scope.text(slotName) != ""
}

func isTemplate(name string) bool {
	return strings.HasSuffix(name, ">") && strings.Contains(name, "<") &&
		name != "operator<=>" && !strings.HasSuffix(name, "<lambda>")
}

func isConstructor(function declaration) bool {
	scope := function.scope()
	if scope == nil || scope.tag == dwarf.TagNamespace {
		return false
	}
	class, _, _ := strings.Cut(scope.text(slotName), "<")
	return strings.HasPrefix(function.name, class+"<")
}

// A writer spells one name as a demangler would.
type writer struct {
	steps int
	// lost is set when a part of the name could not be found.
	lost bool
}

// step counts one unit of work, and reports whether the writer should go on.
func (w *writer) step() bool {
	w.steps++
	w.lost = w.lost || w.steps > maxSignatureSteps
	return !w.lost
}

func (w *writer) function(function declaration) string {
	if hasPlainName(function) {
		return function.name
	}
	parameters, constant := w.parameters(function.prototype)
	return w.prefix(function.entry) + respell(function.name) + parameters + constant
}

// prefix returns the scopes of e, each followed by "::".
func (w *writer) prefix(e *entry) string {
	scope := e.scope()
	if scope == nil || !w.step() {
		return ""
	}
	return w.qualified(scope.declaration()) + "::"
}

func (w *writer) qualified(d declaration) string {
	switch {
	case d.tag == dwarf.TagSubprogram:
		return w.function(d)
	case d.name != "":
		return abbreviate(w.prefix(d.entry) + respell(d.name))
	case d.tag == dwarf.TagNamespace:
		return w.prefix(d.entry) + "(anonymous namespace)"
	}
	if call := callOperator(d.entry); call != nil {
		parameters, _ := w.parameters(call)
		return fmt.Sprintf("%s{lambda%s#%d}", w.prefix(d.entry), parameters, lambdaNumber(d.entry))
	}
	return w.prefix(d.entry) + "{unnamed type}"
}

// parameters returns the list in its brackets, and " const" for a const method.
func (w *writer) parameters(function *entry) (list, constant string) {
	var types []string
	inPack := false
	for depth, e := range function.descendants() {
		if depth == 1 {
			inPack = e.tag == tagGNUParameterPack
		} else if depth > 2 || !inPack {
			continue
		}
		switch {
		case e.tag == dwarf.TagUnspecifiedParameters:
			types = append(types, "...")
		case e.tag != dwarf.TagFormalParameter:
		case e.number(slotArtificial) == 0:
			types = append(types, w.typeOf(e, slotType).unqualified().String())
		case pointsToConst(e):
			constant = " const"
		}
	}
	return "(" + strings.Join(types, ", ") + ")", constant
}

// pointsToConst reports whether the hidden parameter "this" points to const. The pointer may itself be const.
func pointsToConst(parameter *entry) bool {
	t := parameter.follow(slotType)
	if t != nil && t.tag == dwarf.TagConstType {
		t = t.follow(slotType)
	}
	if t == nil || t.tag != dwarf.TagPointerType {
		return false
	}
	t = t.follow(slotType)
	return t != nil && t.tag == dwarf.TagConstType
}

// callOperator returns the operator() of an unnamed class, or nil. A class that has one is a lambda's.
func callOperator(class *entry) *entry {
	if class.values[slotName].present() || class.tag != dwarf.TagStructType && class.tag != dwarf.TagClassType {
		return nil
	}
	for member := range class.children() {
		if member.tag == dwarf.TagSubprogram && strings.HasPrefix(member.text(slotName), "operator()") {
			return member
		}
	}
	return nil
}

// lambdaNumber returns a lambda's position among those of its scope, in source order and counting from 1.
func lambdaNumber(lambda *entry) int {
	o, number := lambda.unit.outlined(), 1
	parent := o.enclosing(lambda.offset)
	for _, s := range o.scopes[parent+1:] {
		if parent >= 0 && s.offset >= o.scopes[parent].end {
			break
		}
		if s.parent != parent {
			continue
		}
		if other := lambda.unit.entryAt(s.offset); callOperator(other) != nil && sourceOrder(other, lambda) < 0 {
			number++
		}
	}
	return number
}

func sourceOrder(a, b *entry) int {
	return cmp.Or(
		cmp.Compare(a.number(slotDeclLine), b.number(slotDeclLine)),
		cmp.Compare(a.number(slotDeclColumn), b.number(slotDeclColumn)),
		cmp.Compare(a.offset, b.offset),
	)
}
