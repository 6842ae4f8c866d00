package dwarfinfo

import (
	"debug/dwarf"
	"sort"

	"memtrack/internal/base/span"
)

// Scopes are the source functions that make up one function's code, and their variables.
type Scopes struct {
	// Instances has the function itself first, and each inlined call after the one that it lies in.
	Instances []Instance
	// Variables are those that have a home in a register or in the frame, or that are a constant for a while.
	Variables []*Variable
}

// An Instance is a function, or a call that is inlined in it.
type Instance struct {
	Code span.Set
	// Depth is how many inlined calls lead to it, and Parent is the index of the instance that makes the last.
	Depth, Parent int
	// File and Line are where the function is defined, and CallLine is where its parent calls it.
	File           string
	Line, CallLine int
}

// An openScope is a lexical block or an instance, while its entries are read.
type openScope struct {
	code     span.Set
	instance int
	function declaration
}

// Scopes reads the function's inlined calls and variables.
func (f *Function) Scopes() *Scopes {
	function, s := f.self.entry(), new(Scopes)
	frameBase := function.frameBase()
	// open has the scope that is open at each depth. A nested function opens none, and so is skipped.
	open := []openScope{{code: codeOf(function), function: function.declaration()}}
	s.Instances = []Instance{{Code: open[0].code}}
	s.Instances[0].File, s.Instances[0].Line = function.definedAt()
	for depth, e := range function.descendants() {
		if depth > len(open) {
			continue
		}
		open = open[:depth]
		switch scope := open[depth-1]; e.tag {
		case dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine, tagGNUParameterPack:
			open = append(open, s.enter(scope, *e))
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			if homes := localHomes(e, scope.code, frameBase); len(homes) > 0 {
				v := f.data.variable(e, e.unit.language)
				v.Homes, v.Scope, v.Instance = homes, scope.code, scope.instance
				s.Variables = append(s.Variables, v)
			}
		}
	}
	return s
}

// enter returns the scope that e opens inside another. If e is an inlined call, it also adds the instance.
func (s *Scopes) enter(scope openScope, e entry) openScope {
	hasCode := e.values[slotRanges].present() || e.values[slotLowPC].present()
	if hasCode {
		scope.code = codeOf(&e)
	}
	if e.tag != dwarf.TagInlinedSubroutine || !hasCode {
		return scope
	}
	callee := e.declaration()
	if isOwnPart(&e, callee, scope.function) {
		return scope
	}
	file, line := e.definedAt()
	s.Instances = append(s.Instances, Instance{
		Code: scope.code, Depth: s.Instances[scope.instance].Depth + 1, Parent: scope.instance,
		File: file, Line: line, CallLine: int(e.number(slotCallLine)),
	})
	return openScope{code: scope.code, instance: len(s.Instances) - 1, function: callee}
}

func codeOf(e *entry) span.Set {
	var list spanList
	list.addEntry(e, 0)
	ranges := make([]span.Range, len(list))
	for i := range list {
		ranges[i] = list[i].Range
	}
	return span.Of(ranges...)
}

// definedAt returns the position of a function's definition, if that is known.
func (e *entry) definedAt() (file string, line int) {
	// gcc gives the position of a lambda only to its class.
	if declared := e.declaration(); declared.line == 0 {
		e = declared.scope()
	}
	holder := e.holderOf(slotDeclFile)
	if holder == nil {
		return "", 0
	}
	return holder.unit.linked().lineTable().path(holder.number(slotDeclFile)), int(e.declaration().line)
}

// InstanceAt returns the index of the innermost instance whose code holds an address.
func (s *Scopes) InstanceAt(address uint64) (innermost int) {
	for i := range s.Instances {
		if s.Instances[i].Depth > s.Instances[innermost].Depth && s.Instances[i].Code.Contains(address) {
			innermost = i
		}
	}
	return innermost
}

// Enclosing returns the index of the instance at a depth that instance i lies in. That is i if it is not deeper.
func (s *Scopes) Enclosing(i, depth int) int {
	for s.Instances[i].Depth > max(depth, 0) {
		i = s.Instances[i].Parent
	}
	return i
}

// A Line is a row of the line table. It describes the code from its address up to the next row's, which may be none.
type Line struct {
	Address uint64
	File    string
	Line    int
	// IsStatement is set if a statement starts here. An optimiser moves the instructions of other rows about.
	IsStatement bool
}

// Lines returns the rows for the function's code, in the order of their addresses.
func (f *Function) Lines() (lines []Line) {
	table, paths := f.self.unit.linked().lineTable(), map[uint32]string{}
	for _, code := range codeOf(f.self.entry()) {
		for start := code.Start; start < code.End; {
			sequence, ok := table.index.Narrowest(start)
			if !ok {
				break
			}
			rows := table.sequences[sequence.ID]
			rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].address >= start }):]
			for ; len(rows) > 0 && rows[0].address < code.End; rows = rows[1:] {
				r, file := rows[0], rows[0].file&^statementBit
				if paths[file] == "" {
					paths[file] = table.path(uint64(file))
				}
				lines = append(lines, Line{r.address, paths[file], int(r.line), r.file&statementBit != 0})
			}
			start = sequence.End
		}
	}
	return lines
}
