package symbol

import (
	"debug/elf"
	"os"
	"slices"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/elffile"
)

// readFile runs read on the module's own file, unless that is lost.
func (o *Object) readFile(read func(*elffile.File)) {
	o.tablesMu.Lock()
	defer o.tablesMu.Unlock()
	if file := o.fileLocked(); file != nil {
		elffile.Guard(func() { read(file) })
	}
}

// Code returns a copy of up to size bytes of the module's file from an ELF virtual address, or nil.
func (o *Object) Code(address uint64, size int) (code []byte) {
	o.readFile(func(file *elffile.File) { code = slices.Clone(file.Loaded(address, uint64(size))) })
	return code
}

// An Extent is the ELF virtual addresses that a module takes up once it is loaded.
type Extent struct {
	// Start is that of the file's first page. End is past the last variable.
	Start, End uint64
}

// Extent reports false unless the file is one that can be loaded.
func (o *Object) Extent() (e Extent, ok bool) {
	o.readFile(func(file *elffile.File) {
		for s := range file.Segments() {
			if s.Kind == elf.PT_LOAD {
				if !ok {
					e.Start, ok = s.Address&^uint64(os.Getpagesize()-1), true
				}
				e.End = max(e.End, s.Address+s.Size)
			}
		}
	})
	return e, ok
}

// A ThreadBlock describes a module's thread-local variables, of which each thread has a block of Size bytes.
type ThreadBlock struct {
	// Image is the ELF virtual address of the block's first contents.
	Size, Image uint64
	// FromThreadPointer is what to add to the thread pointer to reach the block, if the module is the executable. It
	// may be negative, in two's complement.
	FromThreadPointer uint64
	// Below is -FromThreadPointer.
	Below uint64
}

// ThreadBlock has a size of 0 if the module has no thread-local variables.
func (o *Object) ThreadBlock() (block ThreadBlock) {
	o.readFile(func(file *elffile.File) {
		for s := range file.Segments() {
			if s.Kind == elf.PT_TLS {
				offset := arch.ExecutableTLSOffset(s.Address, s.Size, s.Align)
				block = ThreadBlock{Size: s.Size, Image: s.Address, FromThreadPointer: offset, Below: -offset}
			}
		}
	})
	return block
}

// A ThreadSlot is a word that the loader fills in for a library's code to find its own thread-local variables.
type ThreadSlot struct {
	Address uint64
	// IsIndex is set if the word is the library's number among those with such variables. Otherwise it is the offset from
	// the thread pointer of the variable at Offset in the library's block.
	IsIndex bool
	Offset  uint64
}

// ThreadSlot prefers a slot that names no symbol, since another module may take over a symbol.
func (o *Object) ThreadSlot() (slot ThreadSlot, ok bool) {
	o.readFile(func(file *elffile.File) {
		for r := range file.Relocations() {
			isOwn := r.Symbol.Name == ""
			if (r.Kind == elf.R_X86_64_DTPMOD64 || r.Kind == elf.R_X86_64_TPOFF64) && (isOwn || r.Defined && !ok) {
				slot, ok = ThreadSlot{r.Address, r.Kind == elf.R_X86_64_DTPMOD64, r.Symbol.Address + r.Addend}, true
			}
		}
	})
	return slot, ok
}

// importSlots returns the entries of the global offset table that hold the addresses of symbols.
func (o *Object) importSlots() map[uint64]elffile.Relocation {
	slots := map[uint64]elffile.Relocation{}
	o.readFile(func(file *elffile.File) {
		for r := range file.Relocations() {
			if r.Kind == elf.R_X86_64_JMP_SLOT || r.Kind == elf.R_X86_64_GLOB_DAT {
				slots[r.Address] = r
			}
		}
	})
	return slots
}
