package symbol

import (
	"debug/elf"

	"memtrack/internal/symbol/cfi"
	"memtrack/internal/symbol/elffile"
)

// readFrameEntry runs read on the entry of .eh_frame that covers an ELF virtual address, if there is one.
func (o *Object) readFrameEntry(address uint64, read func(*cfi.Entry)) {
	o.readFile(func(file *elffile.File) {
		for s := range file.Segments() {
			if s.Kind != elf.PT_GNU_EH_FRAME {
				continue
			}
			if entry, ok := (cfi.Table{Loaded: file.Loaded, Index: s.Address}).Find(address); ok {
				read(&entry)
			}
		}
	})
}

// FunctionAt returns the extent of the function, or the separate part of one, at an ELF virtual address. It needs no symbols.
func (o *Object) FunctionAt(address uint64) (start, end uint64, ok bool) {
	o.readFrameEntry(address, func(e *cfi.Entry) { start, end, ok = e.Start, e.End, true })
	return start, end, ok
}

// FrameRow says how to unwind from an ELF virtual address.
func (o *Object) FrameRow(address uint64) (row cfi.Row, ok bool) {
	o.readFrameEntry(address, func(e *cfi.Entry) { row, ok = e.Row(address), true })
	return row, ok
}
