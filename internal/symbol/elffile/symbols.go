package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"

	"memtrack/internal/base/span"
)

const (
	symbolSize = 24
	// hiddenVersion marks, in .gnu.version, a symbol that is kept only for old programs.
	hiddenVersion = 0x8000
)

// A Class says whether a symbol names code or a variable.
type Class int

// The classes of symbol.
const (
	Code Class = iota
	Data
	ThreadData // Its address is an offset in the module's thread-local block.
	classCount
)

// A Symbol is an entry of a symbol table. Its name has no version suffix.
type Symbol struct {
	Name          string
	Address, Size uint64
}

// A Table is a .symtab or a .dynsym. A nil Table is empty.
type Table struct {
	entries, names, versions []byte
	indexes                  [classCount]*span.Index
}

// Table returns the file's symbol table of that type, or nil.
func (f *File) Table(kind elf.SectionType) *Table {
	var table Table
	for i := range f.sectionCount() {
		switch h := f.header(i); {
		case h.kind == kind:
			table.entries, table.names = f.sectionAt(i).Bytes(), f.sectionAt(int(h.link)).Bytes()
		case h.kind == elf.SHT_GNU_VERSYM && kind == elf.SHT_DYNSYM:
			table.versions = f.contents(h)
		}
	}
	if len(table.entries) == 0 {
		return nil
	}
	return &table
}

// Find returns the symbol that covers address. If several do, it takes the narrowest, and among aliases the one that a
// programmer would write.
func (t *Table) Find(class Class, address uint64) (Symbol, bool) {
	if t == nil {
		return Symbol{}, false
	}
	var best alias
	for s := range t.index(class).Covering(address) {
		if a := t.alias(s); len(a.name) > 0 && (best.name == nil || a.compare(best) < 0) {
			best = a
		}
	}
	return Symbol{Name: string(best.name), Address: best.Start, Size: best.End - best.Start}, best.name != nil
}

func (t *Table) name(entry []byte) []byte { return CString(t.names, uint64(le.Uint32(entry))) }

func (t *Table) index(class Class) *span.Index {
	if t.indexes[class] == nil {
		spans := make([]span.Entry, 0, len(t.entries)/symbolSize)
		for i := range cap(spans) {
			entry := t.entries[i*symbolSize:][:symbolSize]
			section := elf.SectionIndex(le.Uint16(entry[6:]))
			if section != elf.SHN_UNDEF && section != elf.SHN_ABS && class.includes(elf.ST_TYPE(entry[4])) {
				low, size := le.Uint64(entry[8:]), le.Uint64(entry[16:])
				spans = append(spans, span.Entry{Range: span.Range{Start: low, End: low + size}, ID: uint64(i)})
			}
		}
		t.indexes[class] = new(span.NewIndex(spans))
	}
	return t.indexes[class]
}

func (c Class) includes(kind elf.SymType) bool {
	switch c {
	case Data:
		return kind == elf.STT_OBJECT
	case ThreadData:
		return kind == elf.STT_TLS
	}
	// Assembly often gives a function a size and no type.
	return kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE
}

// An alias is one of the names of an address.
type alias struct {
	span.Entry
	name []byte
	// obscurity is 0 for an exported name, 1 for one of an old version and 2 for a local one.
	obscurity int
}

func (t *Table) alias(s span.Entry) alias {
	entry := t.entries[s.ID*symbolSize:]
	name, version, versioned := bytes.Cut(t.name(entry), []byte("@"))
	a := alias{Entry: s, name: name}
	switch flags := slice(t.versions, s.ID*2, 2); {
	case elf.ST_BIND(entry[4]) == elf.STB_LOCAL:
		a.obscurity = 2
	case versioned && !bytes.HasPrefix(version, []byte("@")), flags != nil && le.Uint16(flags)&hiddenVersion != 0:
		a.obscurity = 1
	}
	return a
}

// compare puts the better name first: strdup, then __strdup, then __GI___strdup.
func (a alias) compare(b alias) int {
	underscores := func(name []byte) int { return len(name) - len(bytes.TrimLeft(name, "_")) }
	return cmp.Or(
		cmp.Compare(a.End-a.Start, b.End-b.Start),
		cmp.Compare(a.obscurity, b.obscurity),
		cmp.Compare(underscores(a.name), underscores(b.name)),
		cmp.Compare(len(a.name), len(b.name)),
		bytes.Compare(a.name, b.name),
	)
}

// Mentions reports whether the table's names contain a text. A NUL stands between two names.
func (t *Table) Mentions(text string) bool { return t != nil && bytes.Contains(t.names, []byte(text)) }

// Function returns the address of the function with that linkage name. Most names asked for are absent, which a
// search of the string table shows without reading a symbol.
func (t *Table) Function(name string) (address uint64, ok bool) {
	if !t.Mentions(name + "\x00") {
		return 0, false
	}
	for entry := t.entries; len(entry) >= symbolSize; entry = entry[symbolSize:] {
		if elf.SectionIndex(le.Uint16(entry[6:])) != elf.SHN_UNDEF && elf.ST_TYPE(entry[4]) == elf.STT_FUNC &&
			string(t.name(entry)) == name {
			return le.Uint64(entry[8:]), true
		}
	}
	return 0, false
}
