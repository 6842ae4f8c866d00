package dwarfinfo

import (
	"memtrack/internal/base/span"
	"memtrack/internal/symbol/elffile"
)

// The kinds of entry in a DWARF 5 range list.
const (
	rangeBaseAddressx = 1 + iota
	rangeStartxEndx
	rangeStartxLength
	rangeOffsetPair
	rangeBaseAddress
	rangeStartEnd
	rangeStartLength
)

// discarded reports whether the linker dropped the code that starts at address, for which it leaves 0, -1 or -2. A long
// function "at 0" would otherwise claim the start of a position-independent module.
func discarded(address uint64) bool { return address == 0 || address >= ^uint64(1) }

// A spanList collects the ranges of code that was kept.
type spanList []span.Entry

func (l *spanList) add(low, high, id uint64) {
	if low < high && !discarded(low) {
		*l = append(*l, span.Entry{Range: span.Range{Start: low, End: high}, ID: id})
	}
}

// addEntry adds the code of a unit, a function or an inlined call.
func (l *spanList) addEntry(e *entry, id uint64) {
	u, ranges := e.unit, e.values[slotRanges]
	add := func(low, high uint64) { l.add(low, high, id) }
	switch {
	case !ranges.present():
		low, _ := u.address(e.values[slotLowPC])
		high, absolute := u.address(e.values[slotHighPC])
		if !absolute {
			high = low + e.number(slotHighPC)
		}
		add(low, high)
	case u.version < 5:
		c := u.linked().data.ranges.At(u.rangesBase + ranges.number)
		u.readPairs(&c, add)
	default:
		c := u.listAt(u.data.rangeLists, u.rangesBase, ranges)
		u.readList(&c, false, add)
	}
}

// listAt returns a cursor at the range or location list that v refers to. base is where the unit's table of lists is.
func (u *unit) listAt(section *elffile.Section, base uint64, v value) elffile.Cursor {
	if v.form == formRnglistx || v.form == formLoclistx {
		return section.At(base + numberAt(section, base+v.number*u.offsetSize, u.offsetSize))
	}
	return section.At(v.number)
}

// readPairs calls visit for each range of a list in .debug_ranges or .debug_loc. In the latter, visit must read the
// expression that follows the range.
func (u *unit) readPairs(c *elffile.Cursor, visit func(low, high uint64)) {
	for base := u.linked().baseAddress; ; {
		switch low, high := c.Fixed(8), c.Fixed(8); {
		case low == 0 && high == 0:
			return
		case low == ^uint64(0):
			base = high
		default:
			visit(base+low, base+high)
		}
	}
}

// readList is readPairs for .debug_rnglists, .debug_loclists, and the latter's forerunner in DWARF 4's .debug_loc.dwo.
func (u *unit) readList(c *elffile.Cursor, ofLocations bool, visit func(low, high uint64)) {
	for base := u.linked().baseAddress; ; {
		kind := c.Byte()
		// A location list has one more kind, a default location that no compiler writes, which shifts those after it.
		if ofLocations && kind >= rangeBaseAddress {
			if kind == rangeBaseAddress {
				return
			}
			kind--
		}
		switch kind {
		case rangeBaseAddressx:
			base = u.indexedAddress(c.ULEB())
		case rangeBaseAddress:
			base = c.Fixed(8)
		case rangeStartxEndx:
			visit(u.indexedAddress(c.ULEB()), u.indexedAddress(c.ULEB()))
		case rangeStartxLength:
			low := u.indexedAddress(c.ULEB())
			visit(low, low+u.readLength(c, 4))
		case rangeOffsetPair:
			visit(base+c.ULEB(), base+c.ULEB())
		case rangeStartEnd:
			visit(c.Fixed(8), c.Fixed(8))
		case rangeStartLength:
			low := c.Fixed(8)
			visit(low, low+c.ULEB())
		default:
			return
		}
	}
}

// readLength reads a length in a list. Before DWARF 5 it had a fixed size.
func (u *unit) readLength(c *elffile.Cursor, oldSize uint64) uint64 {
	if u.version < 5 {
		return c.Fixed(oldSize)
	}
	return c.ULEB()
}

// A directory finds the units that have code at an address. A span's ID is the offset of its unit.
type directory struct {
	// declared comes from .debug_aranges, so it is built without reading any unit. listed has the units that it covers.
	declared span.Index
	listed   map[uint64]bool
	// scanned covers the units that .debug_aranges leaves out: all of clang's. It is built on the first miss.
	scanned *span.Index
}

func (d *Data) readDirectory() *directory {
	var spans spanList
	listed := map[uint64]bool{}
	for c := d.aranges.At(0); ; {
		start := c.Pos
		end, offsetSize := readExtent(&c)
		version, unitOffset, addressSize, segmentSize := c.Fixed(2), c.Fixed(offsetSize), c.Byte(), c.Byte()
		if c.Failed {
			return &directory{declared: span.NewIndex(spans), listed: listed}
		}
		if version == 2 && addressSize == 8 && segmentSize == 0 {
			const pairSize = 16
			c.Skip((start - c.Pos) % pairSize)
			for c.Pos+pairSize <= end && !c.Failed {
				low, length := c.Fixed(8), c.Fixed(8)
				spans.add(low, low+length, unitOffset)
			}
			listed[unitOffset] = true
		}
		c.Pos = end
	}
}

// unitsAt returns the units that claim address. Several do where the linker merged their copies of a function.
func (d *Data) unitsAt(address uint64) (offsets []uint64) {
	if d.directory == nil {
		d.directory = d.readDirectory()
	}
	for s := range d.directory.declared.Covering(address) {
		offsets = append(offsets, s.ID)
	}
	if len(offsets) > 0 {
		return offsets
	}
	if d.directory.scanned == nil {
		d.directory.scanned = new(span.Index)
		var spans spanList
		for _, u := range d.allUnits() {
			if !d.directory.listed[u.offset] {
				spans.addEntry(u.root(), u.offset)
			}
		}
		*d.directory.scanned = span.NewIndex(spans)
	}
	for s := range d.directory.scanned.Covering(address) {
		offsets = append(offsets, s.ID)
	}
	return offsets
}
