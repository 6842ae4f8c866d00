package elffile

import (
	"debug/elf"
	"iter"
)

// A Segment is an entry of the program header table.
type Segment struct {
	Kind                                   elf.ProgType
	Offset, Address, FileSize, Size, Align uint64
}

// Segments yields the program headers.
func (f *File) Segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		table := slice(f.data, le.Uint64(f.data[32:]), uint64(le.Uint16(f.data[56:]))*programHeaderSize)
		for ; len(table) > 0; table = table[programHeaderSize:] {
			if !yield(Segment{
				Kind: elf.ProgType(le.Uint32(table)), Offset: le.Uint64(table[8:]), Address: le.Uint64(table[16:]),
				FileSize: le.Uint64(table[32:]), Size: le.Uint64(table[40:]), Align: le.Uint64(table[48:]),
			}) {
				return
			}
		}
	}
}

// Loaded returns, in place, up to size of the bytes that the file puts at an address.
func (f *File) Loaded(address, size uint64) []byte {
	for s := range f.Segments() {
		if within := address - s.Address; s.Kind == elf.PT_LOAD && within < s.FileSize {
			return slice(f.data, s.Offset+within, min(size, s.FileSize-within))
		}
	}
	return nil
}

// A Relocation has the loader fill in the word at Address.
type Relocation struct {
	Kind            elf.R_X86_64
	Address, Addend uint64
	// Symbol is empty if the relocation names none. Its address counts only if the file has Defined it.
	Symbol  Symbol
	Defined bool
}

// Relocations yields the loader's relocations, except for the many that only add the load address.
func (f *File) Relocations() iter.Seq[Relocation] {
	const size = 24
	return func(yield func(Relocation) bool) {
		symbols := f.Table(elf.SHT_DYNSYM)
		for i := 0; symbols != nil && i < f.sectionCount(); i++ {
			h := f.header(i)
			if h.kind != elf.SHT_RELA || h.flags&elf.SHF_ALLOC == 0 {
				continue
			}
			for raw := f.contents(h); len(raw) >= size; raw = raw[size:] {
				r := Relocation{Kind: elf.R_X86_64(le.Uint32(raw[8:])), Address: le.Uint64(raw), Addend: le.Uint64(raw[16:])}
				if r.Kind == elf.R_X86_64_RELATIVE {
					continue
				}
				if entry := slice(symbols.entries, uint64(le.Uint32(raw[12:]))*symbolSize, symbolSize); entry != nil {
					r.Symbol = Symbol{Name: string(CString(symbols.names, uint64(le.Uint32(entry)))), Address: le.Uint64(entry[8:])}
					r.Defined = elf.SectionIndex(le.Uint16(entry[6:])) != elf.SHN_UNDEF
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}
