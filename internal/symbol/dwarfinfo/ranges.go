package dwarfinfo

import (
	"memtrack/internal/symbol/span"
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

// discarded reports whether the linker dropped the code that starts at address. It leaves 0 or -1
// there, and a long function "at 0" would otherwise claim the start of a position-independent module.
func discarded(address uint64) bool { return address == 0 || address >= ^uint64(1) }

// A spanList collects the ranges of code that was kept.
type spanList []span.Span

func (l *spanList) add(low, high, id uint64) {
	if low < high && !discarded(low) {
		*l = append(*l, span.Span{Low: low, High: high, ID: id})
	}
}

// addEntry adds the code of a unit, a function or an inlined call.
func (l *spanList) addEntry(e *entry, id uint64) {
	u, ranges := e.unit, e.values[slotRanges]
	switch {
	case !ranges.present():
		low, _ := u.address(e.values[slotLowPC])
		high, absolute := u.address(e.values[slotHighPC])
		if !absolute {
			high = low + e.number(slotHighPC)
		}
		l.add(low, high, id)
	case u.version < 5:
		l.addPairs(u, at(u.linked().data.ranges, u.rangesBase+ranges.number), id)
	case ranges.form == formRnglistx:
		offset := numberAt(u.data.rangeLists, u.rangesBase+ranges.number*u.offsetSize, u.offsetSize)
		l.addList(u, at(u.data.rangeLists, u.rangesBase+offset), id)
	default:
		l.addList(u, at(u.data.rangeLists, ranges.number), id)
	}
}

// addPairs reads a list in .debug_ranges.
func (l *spanList) addPairs(u *unit, c cursor, id uint64) {
	for base := u.linked().baseAddress; ; {
		switch low, high := c.fixed(8), c.fixed(8); {
		case low == 0 && high == 0:
			return
		case low == ^uint64(0):
			base = high
		default:
			l.add(base+low, base+high, id)
		}
	}
}

// addList reads a list in .debug_rnglists.
func (l *spanList) addList(u *unit, c cursor, id uint64) {
	for base := u.linked().baseAddress; ; {
		var low, high uint64
		switch c.byte() {
		case rangeBaseAddressx:
			base = u.indexedAddress(c.uleb())
		case rangeBaseAddress:
			base = c.fixed(8)
		case rangeStartxEndx:
			low, high = u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb())
		case rangeStartxLength:
			low = u.indexedAddress(c.uleb())
			high = low + c.uleb()
		case rangeOffsetPair:
			low, high = base+c.uleb(), base+c.uleb()
		case rangeStartEnd:
			low, high = c.fixed(8), c.fixed(8)
		case rangeStartLength:
			low = c.fixed(8)
			high = low + c.uleb()
		default:
			return
		}
		l.add(low, high, id)
	}
}

// A directory finds the units that have code at an address. A span's ID is the offset of its unit.
type directory struct {
	// declared comes from .debug_aranges, which costs no look at the units themselves.
	declared span.Index
	listed   map[uint64]bool
	// scanned covers the units that .debug_aranges leaves out: all of clang's. It is built on the first miss.
	scanned *span.Index
}

func (d *Data) readDirectory() *directory {
	var spans spanList
	listed := map[uint64]bool{}
	for c := at(d.aranges, 0); ; {
		start := c.pos
		end, offsetSize := c.extent()
		version, unitOffset, addressSize, segmentSize := c.fixed(2), c.fixed(offsetSize), c.byte(), c.byte()
		if c.failed {
			return &directory{declared: span.NewIndex(spans), listed: listed}
		}
		if version == 2 && addressSize == 8 && segmentSize == 0 {
			const pairSize = 16
			c.skip((start - c.pos) % pairSize)
			for c.pos+pairSize <= end && !c.failed {
				low, length := c.fixed(8), c.fixed(8)
				spans.add(low, low+length, unitOffset)
			}
			listed[unitOffset] = true
		}
		c.pos = end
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
