package symbol

import (
	"debug/elf"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/cfi"
	"memtrack/internal/symbol/elffile"
)

// This file reads what the loader maps or acts on, which even a stripped module has.

// Code returns a copy of up to size bytes of the module's file from an ELF virtual address, or nil.
func (o *Object) Code(address uint64, size int) (code []byte) {
	o.own.read(func(file *elffile.File) { code = slices.Clone(file.Loaded(address, uint64(size))) })
	return code
}

// Extent returns the ELF virtual addresses that the loaded module takes up, from its first page to the end of its last
// variable. It reports false for a file that cannot be loaded.
func (o *Object) Extent() (extent span.Range, ok bool) {
	o.own.read(func(file *elffile.File) {
		for s := range file.Segments(elf.PT_LOAD) {
			if !ok {
				extent.Start, ok = s.Address&^(arch.PageSize-1), true
			}
			extent.End = max(extent.End, s.Address+s.Size)
		}
	})
	return extent, ok
}

// Pages returns the ELF virtual addresses of the pages that the loaded module's segments lie in.
func (o *Object) Pages() (pages span.Set) {
	o.own.read(func(file *elffile.File) {
		for s := range file.Segments(elf.PT_LOAD) {
			pages = pages.With(span.Pages(span.Range{Start: s.Address, End: s.Address + s.Size}))
		}
	})
	return pages
}

// A ThreadBlock describes a module's thread-local variables, of which each thread has a block of Size bytes.
type ThreadBlock struct {
	// Image is the ELF virtual address of the block's initial contents.
	Size, Image uint64
	// FromThreadPointer is what to add to the thread pointer to reach the block, if the module is the executable. It
	// may be negative, in two's complement.
	FromThreadPointer uint64
}

// ThreadBlock returns a block of size 0 if the module has no thread-local variables.
func (o *Object) ThreadBlock() (block ThreadBlock) {
	o.own.read(func(file *elffile.File) {
		for s := range file.Segments(elf.PT_TLS) {
			offset := arch.ExecutableTLSOffset(s.Address, s.Size, s.Align)
			block = ThreadBlock{Size: s.Size, Image: s.Address, FromThreadPointer: offset}
		}
	})
	return block
}

// A ThreadSlot is a word that the loader fills in so that a library's code can find its own thread-local variables.
type ThreadSlot struct {
	Address uint64
	// IsIndex is set if the word is the library's index among the modules that have TLS. Otherwise the word is the
	// distance from the thread pointer to the variable at Offset in the library's block.
	IsIndex bool
	Offset  uint64
}

// ThreadSlot returns one of the library's slots. It prefers one that names no symbol, since another module may
// interpose a symbol.
func (o *Object) ThreadSlot() (slot ThreadSlot, ok bool) {
	o.own.read(func(file *elffile.File) {
		for r := range file.Relocations(arch.RelocTLSModule, arch.RelocTLSOffset) {
			if r.Symbol.Name == "" || r.Defined && !ok {
				slot, ok = ThreadSlot{r.Address, r.Kind == arch.RelocTLSModule, r.Symbol.Address + r.Addend}, true
			}
		}
	})
	return slot, ok
}

// FunctionAt returns the extent of the function, or the separate part of one, at an ELF virtual address. It reads
// .eh_frame, and needs no symbols.
func (o *Object) FunctionAt(address uint64) (start, end uint64, ok bool) {
	o.own.read(func(file *elffile.File) {
		if e, found := cfi.Find(file, address); found {
			start, end, ok = e.Start, e.End, true
		}
	})
	return start, end, ok
}

// FrameRow returns the rules for unwinding from an ELF virtual address.
func (o *Object) FrameRow(address uint64) (row cfi.Row, ok bool) {
	o.own.read(func(file *elffile.File) {
		if e, found := cfi.Find(file, address); found {
			row, ok = e.Row(address), true
		}
	})
	return row, ok
}
