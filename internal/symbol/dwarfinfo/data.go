// Package dwarfinfo finds the functions, inlined ones included, and the source lines at an address, and the
// types and locations of variables.
//
// It reads DWARF 2 to 5 in place, one compilation unit at a time. debug/dwarf cannot serve here: it wants
// every section inflated and every unit's abbreviations parsed before its first answer, and it follows
// neither dwz nor split DWARF. Damaged data give fewer answers, never an error. A Data is for one
// goroutine at a time, inside [elffile.Guard].
package dwarfinfo

import (
	"iter"
	"sync"

	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/elffile"
)

// Links finds the other files that DWARF refers to. They stay open as long as the Data is in use.
type Links interface {
	// Supplement returns the file that dwz moved shared entries and strings to, or nil.
	Supplement() *elffile.File
	// SplitFiles yields the .dwp and .dwo files that may hold the split unit of that name.
	SplitFiles(name, compDir string) iter.Seq[*elffile.File]
}

// Data is the DWARF of one file.
type Data struct {
	// Reenter is set by the Data's owner. A type's Pointee calls it, later and from any goroutine, to read more DWARF.
	// It must run read under the owner's lock, or skip it if the files have been closed.
	Reenter func(read func())

	file  *elffile.File
	links Links

	info, abbrev, aranges, line, addr *elffile.Section
	str, lineStr, strOffsets          *elffile.Section
	loc, locLists                     *elffile.Section
	ranges, rangeLists                *elffile.Section

	units         map[uint64]*unit // By offset.
	ordered       []*unit          // A prefix of the units, with no gaps.
	abbreviations map[uint64]*abbreviations
	directory     *directory
	supplementary *Data

	// onlyTypes is set if info is DWARF 4's .debug_types.
	onlyTypes bool
	// Each of these is filled on demand.
	signatures map[uint64]*unit
	types      map[typeKey]*ctype.Type
	catalogue  *catalogue
}

// A Location is a place in one function. Any field may be unknown.
type Location struct {
	// Name is the function's name in the source, with no scope.
	Name string
	// LinkageName is the name that the function has, or would have, in a symbol table.
	LinkageName string
	// Signature is set for a C++ function that has no linkage name, and is written as a demangler would.
	Signature string
	File      string
	Line      int
}

// Present reports whether file has DWARF of its own.
func Present(file *elffile.File) bool { return file.Section(".debug_info") != nil }

// New returns the DWARF of file, and reads none of it yet. links may be nil.
func New(file *elffile.File, links Links) *Data {
	d := newData(file, "")
	d.links = links
	return d
}

func newData(file *elffile.File, suffix string) *Data {
	d := &Data{file: file, units: map[uint64]*unit{}, abbreviations: map[uint64]*abbreviations{}}
	if file != nil {
		section := func(name string) *elffile.Section { return file.Section(".debug_" + name + suffix) }
		d.info, d.abbrev, d.line, d.addr = section("info"), section("abbrev"), section("line"), section("addr")
		d.str, d.lineStr, d.strOffsets = section("str"), section("line_str"), section("str_offsets")
		d.aranges, d.ranges, d.rangeLists = section("aranges"), section("ranges"), section("rnglists")
		d.loc, d.locLists = section("loc"), section("loclists")
	}
	return d
}

// supplement returns the DWARF that dwz shares between files, which is empty if it cannot be found.
func (d *Data) supplement() *Data {
	if d.supplementary == nil {
		var file *elffile.File
		if d.links != nil {
			file = d.links.Supplement()
		}
		d.supplementary = newData(file, "")
	}
	return d.supplementary
}

// Lookup returns the locations of address, innermost first: the last is in the function that holds the
// code, and the others are in functions inlined there. It returns none if no unit covers address.
func (d *Data) Lookup(address uint64) []Location {
	var lineOnly []Location
	for _, offset := range d.unitsAt(address) {
		d.inflateTowards(offset)
		u := d.unitAt(offset)
		if u == nil {
			continue
		}
		var place Location
		place.File, place.Line = u.lineTable().find(address)
		if chain := u.described().callsAt(address); len(chain) > 0 {
			return locations(chain, place)
		}
		if lineOnly == nil && place.File != "" {
			lineOnly = []Location{place}
		}
	}
	return lineOnly
}

// inflateTowards inflates .debug_info up to offset, and in parallel the same fraction of the other sections. Every
// section is in the order of the units, so that is about where the unit at offset has its part.
func (d *Data) inflateTowards(offset uint64) {
	if d.info.Ready(offset) {
		return
	}
	share := min(float64(offset)/float64(d.info.Size()), 1)
	var others sync.WaitGroup
	others.Go(func() {
		for _, section := range []*elffile.Section{d.line, d.abbrev, d.str, d.rangeLists, d.ranges} {
			section.Prefix(uint64(share * float64(section.Size())))
		}
	})
	d.info.Prefix(offset)
	others.Wait()
}

// locations describes a chain of inlined calls, innermost first. place is the position in the first function. The
// position in each later function is where it called the one before.
func locations(chain []*entry, place Location) (found []Location) {
	lines := chain[0].unit.linked().lineTable()
	callee := chain[0].declaration()
	for i, call := range chain {
		var caller declaration
		if i+1 < len(chain) {
			caller = chain[i+1].declaration()
			if isOwnPart(call, callee, caller) {
				continue
			}
		}
		place.Name, place.LinkageName = callee.name, callee.linkageName
		if place.LinkageName == "" {
			place.Signature = signature(callee, call.unit)
		}
		found = append(found, place)
		callee, place = caller, Location{Line: int(call.number(slotCallLine))}
		if file := call.values[slotCallFile]; file.present() {
			place.File = lines.path(file.number)
		}
	}
	return found
}

// isOwnPart reports whether call does not exist in the source. gcc may split a function in two and inline the part
// back. It describes that as a call of the function by itself, at the position of its own name.
func isOwnPart(call *entry, callee, caller declaration) bool {
	return callee.is(caller.entry) &&
		call.number(slotCallLine) == callee.line && call.number(slotCallColumn) == callee.column
}
