package dwarfinfo

import (
	"cmp"
	"sort"

	"memtrack/internal/symbol/elffile"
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
	// skeleton is set on a split unit. It is the stub that stands for the unit in the linked file.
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

// readExtent reads the length that opens a unit or a table, which also says whether offsets have 4 bytes or 8.
func readExtent(c *elffile.Cursor) (end, offsetSize uint64) {
	length, offsetSize := c.Fixed(4), uint64(4)
	if length == 0xffffffff {
		length, offsetSize = c.Fixed(8), 8
	}
	if c.Failed || length > c.Remaining() {
		c.Fail()
		return 0, offsetSize
	}
	return c.Pos + length, offsetSize
}

// unitAt returns the unit whose header is at offset, or nil.
func (d *Data) unitAt(offset uint64) *unit {
	if u := d.units[offset]; u != nil {
		return u
	}
	c, u := d.info.At(offset), &unit{data: d, offset: offset}
	u.end, u.offsetSize = readExtent(&c)
	u.version = c.Fixed(2)
	if u.version >= 5 {
		kind := c.Byte()
		u.addressSize, u.abbrevOffset = c.Fixed(1), c.Fixed(u.offsetSize)
		switch kind {
		case unitSkeleton, unitSplitCompile:
			u.splitID = c.Fixed(8)
		case unitType, unitSplitType:
			u.signature, u.typeOffset = c.Fixed(8), c.Fixed(u.offsetSize)
		}
	} else {
		u.abbrevOffset, u.addressSize = c.Fixed(u.offsetSize), c.Fixed(1)
		if d.onlyTypes {
			u.signature, u.typeOffset = c.Fixed(8), c.Fixed(u.offsetSize)
		}
	}
	if c.Failed {
		return nil
	}
	u.firstEntry = c.Pos
	// An unsupported unit is kept, with no entries, because its length leads to the next unit.
	if u.version < 2 || u.version > 5 || u.addressSize != 8 {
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

// prepare reads the attributes of the root entry that are needed to interpret the other entries.
func (u *unit) prepare() {
	if u.abbreviations != nil {
		return
	}
	u.abbreviations = u.data.abbreviations[u.abbrevOffset]
	if u.abbreviations == nil {
		u.abbreviations = &abbreviations{rest: u.data.abbrev.At(u.abbrevOffset), others: map[uint64]*abbreviation{}}
		u.data.abbreviations[u.abbrevOffset] = u.abbreviations
	}
	root := u.root()
	u.language = root.number(slotLanguage)
	u.strOffsetsBase, u.addrBase = root.number(slotStrOffsetsBase), root.number(slotAddrBase)
	u.rangesBase, u.locListsBase = root.number(slotRangesBase), root.number(slotLocListsBase)
	u.baseAddress, _ = u.address(root.values[slotLowPC])
	if u.version < 5 {
		u.splitID = root.number(slotSplitID)
	}
}

// linked returns the skeleton of a split unit, or else u. That is the unit with the addresses and the line table.
func (u *unit) linked() *unit { return cmp.Or(u.skeleton, u) }
