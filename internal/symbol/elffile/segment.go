package elffile

import (
	"debug/elf"
	"iter"
	"slices"
)

// A Segment is an entry of the program header table.
type Segment struct{ Offset, Address, FileSize, Size, Align uint64 }

// Segments yields the program headers of one type.
func (f *File) Segments(kind elf.ProgType) iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		table := slice(f.data, le.Uint64(f.data[32:]), uint64(le.Uint16(f.data[56:]))*programHeaderSize)
		for ; len(table) > 0; table = table[programHeaderSize:] {
			if elf.ProgType(le.Uint32(table)) == kind && !yield(parseSegment(table)) {
				return
			}
		}
	}
}

func parseSegment(b []byte) Segment {
	return Segment{
		Offset: le.Uint64(b[8:]), Address: le.Uint64(b[16:]),
		FileSize: le.Uint64(b[32:]), Size: le.Uint64(b[40:]), Align: le.Uint64(b[48:]),
	}
}

// Loaded returns, in place, up to size of the bytes that the file puts at an address.
func (f *File) Loaded(address, size uint64) []byte {
	for s := range f.Segments(elf.PT_LOAD) {
		if within := address - s.Address; within < s.FileSize {
			return slice(f.data, s.Offset+within, min(size, s.FileSize-within))
		}
	}
	return nil
}

// A Relocation tells the loader to fill in the word at Address.
type Relocation struct {
	// Kind is the relocation's type, whose meaning depends on the processor.
	Kind            uint32
	Address, Addend uint64
	// Symbol is empty if the relocation names none. Its address is valid only if Defined is set.
	Symbol  Symbol
	Defined bool
}

// Relocations yields the dynamic relocations of those kinds.
func (f *File) Relocations(kinds ...uint32) iter.Seq[Relocation] {
	const size = 24
	return func(yield func(Relocation) bool) {
		symbols := f.Table(elf.SHT_DYNSYM)
		for i := 0; symbols != nil && i < f.sectionCount(); i++ {
			h := f.header(i)
			if h.kind != elf.SHT_RELA || h.flags&elf.SHF_ALLOC == 0 {
				continue
			}
			for raw := f.contents(h); len(raw) >= size; raw = raw[size:] {
				r := Relocation{Kind: le.Uint32(raw[8:]), Address: le.Uint64(raw), Addend: le.Uint64(raw[16:])}
				if !slices.Contains(kinds, r.Kind) {
					continue
				}
				if entry := slice(symbols.entries, uint64(le.Uint32(raw[12:]))*symbolSize, symbolSize); entry != nil {
					r.Symbol = Symbol{Name: string(symbols.name(entry)), Address: le.Uint64(entry[8:])}
					r.Defined = elf.SectionIndex(le.Uint16(entry[6:])) != elf.SHN_UNDEF
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}
