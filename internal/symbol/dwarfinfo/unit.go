package dwarfinfo

import (
	"sort"
)

// The DWARF 5 unit types whose headers have extra fields.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// A unit is a compilation unit. Only its header is read until an address needs more.
type unit struct {
	data *Data
	encoding
	offset, firstEntry, end uint64
	abbrevOffset, splitID   uint64
	// signature is set on a type unit, whose type is at typeOffset in it.
	signature, typeOffset uint64
	// skeleton is set on a split unit.
	skeleton *unit

	// Set by prepare.
	abbreviations                        *abbreviations
	strOffsetsBase, addrBase, rangesBase uint64
	locListsBase                         uint64
	baseAddress, language                uint64

	// Each of these is read on first use.
	lines       *lineTable
	outline     *outline
	split       *unit
	splitSought bool
}

// unitAt returns the unit whose header is at offset, or nil.
func (d *Data) unitAt(offset uint64) *unit {
	if u := d.units[offset]; u != nil {
		return u
	}
	c, u := at(d.info, offset), &unit{data: d, offset: offset}
	u.end, u.offsetSize = c.extent()
	if u.version = c.fixed(2); u.version >= 5 {
		kind := c.byte()
		u.addressSize, u.abbrevOffset = c.fixed(1), c.fixed(u.offsetSize)
		switch kind {
		case unitSkeleton, unitSplitCompile:
			u.splitID = c.fixed(8)
		case unitType, unitSplitType:
			u.signature, u.typeOffset = c.fixed(8), c.fixed(u.offsetSize)
		}
	} else {
		u.abbrevOffset, u.addressSize = c.fixed(u.offsetSize), c.fixed(1)
		if d.onlyTypes {
			u.signature, u.typeOffset = c.fixed(8), c.fixed(u.offsetSize)
		}
	}
	if c.failed {
		return nil
	}
	// A unit that cannot be read is kept, with no entries, because its length leads to the next.
	if u.firstEntry = c.pos; u.version < 2 || u.version > 5 || u.addressSize != 8 {
		u.firstEntry = u.end
	}
	d.units[offset] = u
	return u
}

// unitsThrough returns the units in order, at least as far as the one that holds offset.
func (d *Data) unitsThrough(offset uint64) []*unit {
	for {
		var next uint64
		if n := len(d.ordered); n > 0 {
			next = d.ordered[n-1].end
		}
		if next > offset {
			return d.ordered
		}
		u := d.unitAt(next)
		if u == nil {
			return d.ordered
		}
		d.ordered = append(d.ordered, u)
	}
}

func (d *Data) allUnits() []*unit { return d.unitsThrough(d.info.Size()) }

func (d *Data) unitHolding(offset uint64) *unit {
	units := d.unitsThrough(offset)
	if i := sort.Search(len(units), func(i int) bool { return units[i].end > offset }); i < len(units) {
		return units[i]
	}
	return nil
}

// root returns the unit's first entry, which is empty if it cannot be read.
func (u *unit) root() *entry {
	if e := u.entryAt(u.firstEntry); e != nil {
		return e
	}
	return &entry{unit: u}
}

// prepare reads the attributes of the root on which the meaning of other entries depends.
func (u *unit) prepare() {
	if u.abbreviations != nil {
		return
	}
	if u.abbreviations = u.data.abbreviations[u.abbrevOffset]; u.abbreviations == nil {
		u.abbreviations = &abbreviations{rest: at(u.data.abbrev, u.abbrevOffset), others: map[uint64]*abbreviation{}}
		u.data.abbreviations[u.abbrevOffset] = u.abbreviations
	}
	root := u.root()
	u.language, u.locListsBase = root.number(slotLanguage), root.number(slotLocListsBase)
	u.strOffsetsBase, u.addrBase, u.rangesBase = root.number(slotStrOffsetsBase), root.number(slotAddrBase), root.number(slotRangesBase)
	u.baseAddress, _ = u.address(root.values[slotLowPC])
	if u.version < 5 {
		u.splitID = root.number(slotSplitID)
	}
}

// linked returns the unit that the linker saw, which holds the addresses and the line table.
func (u *unit) linked() *unit {
	if u.skeleton != nil {
		return u.skeleton
	}
	return u
}
