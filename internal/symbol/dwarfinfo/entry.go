package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"iter"

	"memtrack/internal/symbol/elffile"
)

// A slot indexes the values of an entry. Each attribute that this package uses has one, and some share it.
type slot uint8

const (
	slotIgnored slot = iota
	slotName
	slotLinkageName
	slotOrigin // The abstract instance or the declaration that says more about the entry.
	slotExternal
	slotArtificial
	slotType
	slotContainingType
	slotUpperBound
	slotDeclFile
	slotDeclLine
	slotDeclColumn
	slotLowPC
	slotHighPC
	slotRanges
	slotCallFile
	slotCallLine
	slotCallColumn
	slotLanguage
	slotCompDir
	slotStmtList
	slotStrOffsetsBase
	slotAddrBase
	slotRangesBase
	slotSplitName
	slotSplitID
	slotSplitRangesBase
	slotLocListsBase
	slotLocation // Of a variable, of a member in its struct, or of a function's frame base.
	slotByteSize
	slotBitSize
	slotBitOffset
	slotDataBitOffset
	slotElements
	slotDeclaration
	slotSignature
	slotNoReturn
	slotImport
	slotCount
)

// Vendor extensions that debug/dwarf does not name.
const (
	attrMIPSLinkageName dwarf.Attr = 0x2007
	attrGNUDwoName      dwarf.Attr = 0x2130
	attrGNUDwoID        dwarf.Attr = 0x2131
	attrGNURangesBase   dwarf.Attr = 0x2132
	attrGNUAddrBase     dwarf.Attr = 0x2133

	tagGNUParameterPack dwarf.Tag = 0x4108
)

var slots = map[dwarf.Attr]slot{
	dwarf.AttrName: slotName, dwarf.AttrLinkageName: slotLinkageName, attrMIPSLinkageName: slotLinkageName,
	dwarf.AttrAbstractOrigin: slotOrigin, dwarf.AttrSpecification: slotOrigin,
	dwarf.AttrExternal: slotExternal, dwarf.AttrArtificial: slotArtificial,
	dwarf.AttrType: slotType, dwarf.AttrContainingType: slotContainingType, dwarf.AttrUpperBound: slotUpperBound,
	dwarf.AttrDeclFile: slotDeclFile, dwarf.AttrDeclLine: slotDeclLine, dwarf.AttrDeclColumn: slotDeclColumn,
	dwarf.AttrLowpc: slotLowPC, dwarf.AttrHighpc: slotHighPC, dwarf.AttrRanges: slotRanges,
	dwarf.AttrCallFile: slotCallFile, dwarf.AttrCallLine: slotCallLine, dwarf.AttrCallColumn: slotCallColumn,
	dwarf.AttrLanguage: slotLanguage, dwarf.AttrCompDir: slotCompDir, dwarf.AttrStmtList: slotStmtList,
	dwarf.AttrStrOffsetsBase: slotStrOffsetsBase, dwarf.AttrRnglistsBase: slotRangesBase,
	dwarf.AttrAddrBase: slotAddrBase, attrGNUAddrBase: slotAddrBase,
	dwarf.AttrDwoName: slotSplitName, attrGNUDwoName: slotSplitName,
	attrGNUDwoID: slotSplitID, attrGNURangesBase: slotSplitRangesBase,
	dwarf.AttrLoclistsBase: slotLocListsBase, dwarf.AttrImport: slotImport,
	dwarf.AttrLocation: slotLocation, dwarf.AttrDataMemberLoc: slotLocation, dwarf.AttrFrameBase: slotLocation,
	dwarf.AttrByteSize: slotByteSize, dwarf.AttrBitSize: slotBitSize, dwarf.AttrCount: slotElements,
	dwarf.AttrBitOffset: slotBitOffset, dwarf.AttrDataBitOffset: slotDataBitOffset,
	dwarf.AttrDeclaration: slotDeclaration, dwarf.AttrSignature: slotSignature, dwarf.AttrNoreturn: slotNoReturn,
}

// An abbreviation is the layout that a set of entries share.
type abbreviation struct {
	tag         dwarf.Tag
	hasChildren bool
	fields      []field
}

type field struct {
	slot     slot
	form     form
	constant uint64
}

// abbreviations is a table that is decoded only as far as the codes asked for.
type abbreviations struct {
	rest     elffile.Cursor
	numbered []*abbreviation // Codes 1, 2, 3..., which is how compilers number them.
	others   map[uint64]*abbreviation
}

func (t *abbreviations) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t.numbered)) {
		return t.numbered[code-1]
	}
	if a := t.others[code]; a != nil {
		return a
	}
	for next := t.rest.ULEB(); next != 0; next = t.rest.ULEB() {
		a := readAbbreviation(&t.rest)
		if next == uint64(len(t.numbered))+1 {
			t.numbered = append(t.numbered, a)
		} else {
			t.others[next] = a
		}
		if next == code {
			return a
		}
	}
	t.rest.Fail()
	return nil
}

func readAbbreviation(c *elffile.Cursor) *abbreviation {
	a := &abbreviation{tag: dwarf.Tag(c.ULEB()), hasChildren: c.Byte() != 0, fields: make([]field, 0, 8)}
	for {
		f := field{slot: slots[dwarf.Attr(c.ULEB())], form: form(c.ULEB())}
		if f.form == 0 {
			return a
		}
		if f.form == formImplicitConst {
			f.constant = c.SLEB()
		}
		a.fields = append(a.fields, f)
	}
}

// An entry is a debugging information entry.
type entry struct {
	unit        *unit
	offset, end uint64 // Any children start at end.
	tag         dwarf.Tag
	hasChildren bool
	values      [slotCount]value
}

func (e *entry) text(s slot) string   { return e.unit.text(e.values[s]) }
func (e *entry) number(s slot) uint64 { return e.values[s].number }
func (e *entry) follow(s slot) *entry { return e.unit.follow(e.values[s]) }

func (e *entry) is(other *entry) bool { return e.unit == other.unit && e.offset == other.offset }

// read decodes the entry at c into e. The end of a list of children, and any damage, give tag 0.
func (u *unit) read(c *elffile.Cursor, e *entry) {
	*e = entry{unit: u, offset: c.Pos}
	code := c.ULEB()
	if code == 0 {
		return
	}
	a := u.abbreviations.find(code)
	if a == nil {
		c.Fail()
		return
	}
	for _, f := range a.fields {
		v := u.encoding.read(c, f.form)
		v.number |= f.constant
		e.values[f.slot] = v
	}
	if !c.Failed {
		e.end, e.tag, e.hasChildren = c.Pos, a.tag, a.hasChildren
	}
}

// entryAt returns the entry at a section offset, or nil if the unit has none there.
func (u *unit) entryAt(offset uint64) *entry {
	if u == nil || offset < u.firstEntry || offset >= u.end {
		return nil
	}
	u.prepare()
	c, e := u.data.info.At(offset), new(entry)
	u.read(&c, e)
	if e.tag == 0 {
		return nil
	}
	return e
}

// descendants yields everything below e in order, with its depth; a child has depth 1.
// The yielded entry is overwritten by the next.
func (e *entry) descendants() iter.Seq2[int, *entry] {
	return func(yield func(int, *entry) bool) {
		if !e.hasChildren {
			return
		}
		c, next := e.unit.data.info.At(e.end), new(entry)
		for depth := 1; depth > 0 && c.Pos < e.unit.end && !c.Failed; {
			e.unit.read(&c, next)
			if next.tag == 0 {
				depth--
				continue
			}
			if !yield(depth, next) {
				return
			}
			if next.hasChildren {
				depth++
			}
		}
	}
}

// children yields the entries directly below e. The yielded entry is overwritten by the next.
func (e *entry) children() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for depth, child := range e.descendants() {
			if depth == 1 && !yield(child) {
				return
			}
		}
	}
}

// maxOrigins bounds a chain of origins, which a damaged file can make a cycle. Real chains have up to four links.
const maxOrigins = 8

// holderOf returns e or the first of its origins that has a value in a slot, or nil.
func (e *entry) holderOf(s slot) *entry {
	for i := 0; e != nil && i < maxOrigins; i, e = i+1, e.follow(slotOrigin) {
		if e.values[s].present() {
			return e
		}
	}
	return nil
}

// declaration follows e's origins to the last. It takes each name and position from the first entry that has one.
func (e *entry) declaration() declaration {
	d := declaration{prototype: e}
	for range maxOrigins {
		d.entry = e
		if e.hasChildren {
			d.prototype = e
		}
		if d.name == "" {
			d.name = e.text(slotName)
		}
		if d.linkageName == "" {
			d.linkageName = e.text(slotLinkageName)
		}
		d.line = cmp.Or(d.line, e.number(slotDeclLine))
		d.column = cmp.Or(d.column, e.number(slotDeclColumn))
		e = e.follow(slotOrigin)
		if e == nil {
			break
		}
	}
	return d
}

// A declaration is the entry that lies inside the namespace or class of a function, a variable or a type, where a
// definition may lie outside. Its line and column are the definition's.
type declaration struct {
	*entry
	// prototype has a function's parameters, which a method's declaration lacks under -fdebug-types-section.
	prototype         *entry
	name, linkageName string
	line, column      uint64
}
