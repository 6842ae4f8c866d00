package dwarfinfo

import (
	"debug/dwarf"
	"sort"

	"memtrack/internal/base/span"
)

// An outline indexes a unit's functions and scopes, after one walk over its entries. It refers to entries by offset.
type outline struct {
	functions span.Index
	// inlines has, for each function that has been asked about, the code of the calls inlined in it.
	inlines map[uint64]*inlines
	// scopes are in the order of the unit.
	scopes []scope
	// typed is false for a unit built with -g1, which does not describe scopes or parameters.
	typed bool
}

// A scope is a namespace, a class or a function. The entries in it have offsets below end.
type scope struct {
	offset, end uint64
	parent      int // An index into scopes, or -1.
	depth       int
}

// inlines holds the tree of calls inlined in one function. A span's ID is an index into calls.
type inlines struct {
	calls []inlinedCall
	index span.Index
}

type inlinedCall struct {
	offset uint64
	parent int // An index into calls, or -1.
	depth  int
}

func (u *unit) outlined() *outline {
	if u.outline != nil {
		return u.outline
	}
	o := &outline{inlines: map[uint64]*inlines{}}
	u.outline = o
	var functions spanList
	open := -1
	for depth, e := range u.root().descendants() {
		for ; open >= 0 && o.scopes[open].depth >= depth; open = o.scopes[open].parent {
			o.scopes[open].end = e.offset
		}
		switch e.tag {
		case dwarf.TagSubprogram:
			functions.addEntry(e, e.offset)
			fallthrough
		case dwarf.TagNamespace, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
			if e.hasChildren {
				o.scopes = append(o.scopes, scope{offset: e.offset, end: u.end, parent: open, depth: depth})
				open = len(o.scopes) - 1
			}
		case dwarf.TagBaseType, dwarf.TagPointerType, dwarf.TagFormalParameter, dwarf.TagImportedUnit:
			o.typed = true
		}
	}
	o.functions = span.NewIndex(functions)
	return o
}

// enclosing returns the index of the innermost scope that holds the entry at offset, or -1.
func (o *outline) enclosing(offset uint64) int {
	i := sort.Search(len(o.scopes), func(i int) bool { return o.scopes[i].offset >= offset }) - 1
	for i >= 0 && o.scopes[i].end <= offset {
		i = o.scopes[i].parent
	}
	return i
}

// scope returns the namespace, class or function that holds e, or nil.
func (e *entry) scope() *entry {
	o := e.unit.outlined()
	if i := o.enclosing(e.offset); i >= 0 {
		return e.unit.entryAt(o.scopes[i].offset)
	}
	return nil
}

// callsAt returns the inlined calls that cover address, innermost first, and then the function that holds them.
func (u *unit) callsAt(address uint64) (chain []*entry) {
	o := u.outlined()
	s, ok := o.functions.Narrowest(address)
	if !ok {
		return nil
	}
	function := u.entryAt(s.ID)
	if o.inlines[s.ID] == nil {
		o.inlines[s.ID] = readInlines(function)
	}
	tree, innermost := o.inlines[s.ID], -1
	for s := range tree.index.Covering(address) {
		if innermost < 0 || tree.calls[s.ID].depth > tree.calls[innermost].depth {
			innermost = int(s.ID)
		}
	}
	for i := innermost; i >= 0; i = tree.calls[i].parent {
		chain = append(chain, u.entryAt(tree.calls[i].offset))
	}
	return append(chain, function)
}

func readInlines(function *entry) *inlines {
	var calls []inlinedCall
	var spans spanList
	open, nestedAt := -1, 0
	for depth, e := range function.descendants() {
		// A lambda or a nested function is described inside its parent, but its code is its own.
		if nestedAt > 0 && depth > nestedAt {
			continue
		}
		nestedAt = 0
		for open >= 0 && calls[open].depth >= depth {
			open = calls[open].parent
		}
		switch e.tag {
		case dwarf.TagSubprogram:
			nestedAt = depth
		case dwarf.TagInlinedSubroutine:
			calls = append(calls, inlinedCall{offset: e.offset, parent: open, depth: depth})
			open = len(calls) - 1
			spans.addEntry(e, uint64(open))
		}
	}
	return &inlines{calls: calls, index: span.NewIndex(spans)}
}
