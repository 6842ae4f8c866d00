// Package cfi reads a module's .eh_frame, which even a stripped program has. It says where the functions are, and how
// to get from a frame to its caller's. A malformed table may cause a panic, so read it inside [elffile.Guard].
package cfi

import (
	"debug/elf"
	"encoding/binary"
	"sort"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/symbol/elffile"
)

// An Entry describes one function, or a separate part of one. It is an FDE together with its CIE.
type Entry struct {
	span.Range

	// common and own are the call frame instructions of the CIE and of the FDE.
	common, own          []byte
	codeScale, dataScale uint64
	isSignalFrame        bool
}

// A record is a cursor that knows the address of its first byte, which relative pointers need.
type record struct {
	elffile.Cursor
	address uint64
}

// pointer reads an address in one of the fixed-size encodings, which are all that linkers write.
func (r *record) pointer(encoding byte) uint64 {
	const isSigned, fromHere = 0x08, 0x10
	here, size := r.address+r.Pos, [8]uint64{0: 8, 2: 2, 3: 4, 4: 8}[encoding&7]
	number := r.Fixed(size)
	if encoding&isSigned != 0 {
		number = elffile.SignExtend(number, 8*size)
	}
	if encoding&0x70 == fromHere {
		number += here
	}
	return number
}

// recordAt returns the contents of the CIE or FDE at an address, after its length.
func recordAt(file *elffile.File, address uint64) record {
	length := uint64(binary.LittleEndian.Uint32(file.Loaded(address, 4)))
	return record{elffile.NewCursor(file.Loaded(address+4, length)), address + 4}
}

// Find returns the entry that covers an ELF virtual address.
func Find(file *elffile.File, address uint64) (e Entry, ok bool) {
	// .eh_frame_hdr has a sorted row for each function: its start and its FDE, as 32-bit offsets from the section.
	const version, fromIndex, rowBytes = 1, 0x3b, 8
	var r record
	for s := range file.Segments(elf.PT_GNU_EH_FRAME) {
		r = record{elffile.NewCursor(file.Loaded(s.Address, 1<<40)), s.Address}
	}
	header := r.Bytes(4)
	if r.Failed || header[0] != version || header[3] != fromIndex {
		return e, false
	}
	r.pointer(header[1]) // The address of .eh_frame.
	count, rows := r.pointer(header[2]), r.Bytes(r.Remaining())
	count = min(count, uint64(len(rows))/rowBytes)
	field := func(offset int) uint64 { return r.address + uint64(int32(binary.LittleEndian.Uint32(rows[offset:]))) }
	row := sort.Search(int(count), func(row int) bool { return field(row*rowBytes) > address }) - 1
	if row < 0 {
		return e, false
	}
	e, ok = readEntry(file, field(row*rowBytes+4))
	return e, ok && e.Contains(address)
}

func readEntry(file *elffile.File, address uint64) (e Entry, ok bool) {
	own := recordAt(file, address)
	common := recordAt(file, address+4-own.Fixed(4))
	common.Skip(5) // The identifier and the version.
	letters, isAugmented := strings.CutPrefix(string(common.Text()), "z")
	e.codeScale, e.dataScale = common.ULEB(), common.SLEB()
	common.ULEB() // The return address's column.
	var encoding byte
	var augmentation record
	if isAugmented {
		augmentation.Cursor = elffile.NewCursor(common.Bytes(common.ULEB()))
		for _, letter := range letters {
			switch letter {
			case 'R': // The encoding of the FDE's addresses.
				encoding = augmentation.Byte()
			case 'P': // The personality routine.
				augmentation.pointer(augmentation.Byte())
			case 'L': // The encoding of the exception table's address.
				augmentation.Byte()
			case 'S':
				e.isSignalFrame = true
			}
		}
	}
	e.Start = own.pointer(encoding)
	e.End = e.Start + own.pointer(encoding&0x0f)
	if isAugmented {
		own.Skip(own.ULEB())
	}
	e.common, e.own = common.Bytes(common.Remaining()), own.Bytes(own.Remaining())
	return e, !common.Failed && !own.Failed && !augmentation.Failed
}
