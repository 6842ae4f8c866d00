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
	d.embedded = own != nil && dwarfinfo.Present(own)
	if !d.embedded {
		holder = d.files.debugFile(own, buildID)
		if holder == nil {
			return
		}
		d.symbols = holder.Table(elf.SHT_SYMTAB)
	}
	d.files.holder = holder
	d.dwarf = dwarfinfo.New(holder, &d.files)
}

// read calls a function with the DWARF inside a guard, unless there is none.
func (d *debugInfo) read(read func(*dwarfinfo.Data)) {
	if d.dwarf != nil {
		elffile.Guard(func() { read(d.dwarf) })
	}
}

// symbolAt returns the debug file's symbol that covers an address.
func (d *debugInfo) symbolAt(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	elffile.Guard(func() { symbol, ok = d.symbols.Find(class, address) })
	return symbol, ok
}
