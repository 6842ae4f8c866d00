package symbol

import (
	"debug/elf"

	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
)

// debugInfo is a module's DWARF, and the symbol table of its separate debug file. Either may be nil.
type debugInfo struct {
	files   locator
	dwarf   *dwarfinfo.Data
	symbols *elffile.Table
	// embedded is set when the DWARF is in the module's own file.
	embedded bool
}

// load finds the files and reads none of their DWARF. own is the module's file, or nil if that is gone.
func (d *debugInfo) load(own *elffile.File, buildID string) {
	holder := own
	if d.embedded = own != nil && dwarfinfo.Present(own); !d.embedded {
		if holder = d.files.debugFile(own, buildID); holder == nil {
			return
		}
		d.symbols = holder.Table(elf.SHT_SYMTAB)
	}
	d.files.holder = holder
	d.dwarf = dwarfinfo.New(holder, &d.files)
}

// read does nothing if there is no DWARF.
func (d *debugInfo) read(read func(*dwarfinfo.Data)) {
	if d.dwarf != nil {
		elffile.Guard(func() { read(d.dwarf) })
	}
}

// lookup keeps the two sources apart, so that damage to one does not cost the other.
func (d *debugInfo) lookup(address uint64) (locations []dwarfinfo.Location, symbol string) {
	if d.dwarf != nil {
		elffile.Guard(func() { locations = d.dwarf.Lookup(address) })
	}
	elffile.Guard(func() {
		found, _ := d.symbols.Find(elffile.Code, address)
		symbol = found.Name
	})
	return locations, symbol
}
