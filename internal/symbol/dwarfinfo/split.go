package dwarfinfo

import "memtrack/internal/symbol/elffile"

// The columns of the index of a .dwp file, which DWARF calls a package.
const (
	packagedInfo       = 1
	packagedAbbrev     = 3
	packagedLocations  = 5
	packagedStrOffsets = 6
	packagedRangeLists = 8 // DWARF 4 keeps macros here, and reads its ranges from the skeleton.
)

// described returns the unit that holds u's functions: its split unit if it has one that can be found.
func (u *unit) described() *unit {
	if !u.splitSought {
		u.splitSought = true
		u.split = u.findSplit()
	}
	if u.split == nil || u.split.data.file.Overwritten() {
		return u
	}
	return u.split
}

// findSplit returns u's split unit, or nil. It matches by ID, so a .dwo file left by another build is ignored.
func (u *unit) findSplit() *unit {
	root := u.root()
	name := root.text(slotSplitName)
	if name == "" || u.data.links == nil {
		return nil
	}
	for file := range u.data.links.SplitFiles(name, root.text(slotCompDir)) {
		for _, data := range splitData(file, u.splitID) {
			for _, split := range data.allUnits() {
				split.prepare()
				if split.splitID == u.splitID {
					split.attach(root)
					return split
				}
			}
		}
	}
	return nil
}

// attach links a split unit to its skeleton, and sets the bases of its tables, which it has no attributes for.
func (u *unit) attach(skeleton *entry) {
	u.skeleton = skeleton.unit
	if u.version < 5 {
		u.rangesBase = skeleton.number(slotSplitRangesBase)
		return
	}
	// Each table starts after its header, of which only the length varies in size.
	lengthSize := 2*u.offsetSize - 4
	u.strOffsetsBase, u.rangesBase, u.locListsBase = lengthSize+4, lengthSize+8, lengthSize+8
}

// splitData returns the places in a .dwo or .dwp file where the unit with that ID may be.
func splitData(file *elffile.File, id uint64) (places []*Data) {
	// With -fdebug-types-section, gcc gives each type a section of the same name.
	for info := range file.Sections(".debug_info.dwo") {
		d := newData(file, ".dwo")
		d.info = info
		places = append(places, d)
	}
	index := file.Section(".debug_cu_index")
	if index == nil || len(places) == 0 {
		return places
	}
	if !places[0].narrowTo(index, id) {
		return nil
	}
	return places[:1]
}

// narrowTo cuts a package's sections down to the parts that belong to one unit.
func (d *Data) narrowTo(index *elffile.Section, id uint64) bool {
	const headerSize = 16
	word := func(offset uint64) uint64 { return numberAt(index, offset, 4) }
	columns, units, buckets := word(4), word(8), word(12)
	rowsAt, columnsAt := headerSize+8*buckets, headerSize+12*buckets
	if columnsAt+4*columns > index.Size() {
		return false
	}
	var row uint64 // From 1.
	for i, bucket := uint64(0), id; i < buckets; i, bucket = i+1, bucket+(id>>32|1) {
		bucket &= buckets - 1
		if candidate := word(rowsAt + 4*bucket); candidate == 0 || numberAt(index, headerSize+8*bucket, 8) == id {
			row = candidate
			break
		}
	}
	if row == 0 {
		return false
	}
	sections := map[uint64]**elffile.Section{
		packagedInfo: &d.info, packagedAbbrev: &d.abbrev, packagedStrOffsets: &d.strOffsets,
		packagedRangeLists: &d.rangeLists, packagedLocations: &d.locLists,
	}
	if d.locLists == nil {
		sections[packagedLocations] = &d.loc
	}
	for column := range columns {
		if section := sections[word(columnsAt+4*column)]; section != nil {
			offsetAt := columnsAt + 4*(row*columns+column)
			*section = (*section).Slice(word(offsetAt), word(offsetAt+4*units*columns))
		}
	}
	return true
}
