// Package cfi reads a module's .eh_frame: where its functions are, and how to get from a frame to its caller's.
// Stripped programs have that too. A malformed table may cause a panic, so it must be read inside a guard.
package cfi

import (
	"encoding/binary"
	"sort"
	"strings"
)

// A Table finds its way by ELF virtual addresses.
type Table struct {
	// Loaded returns up to size of the bytes at an address.
	Loaded func(address, size uint64) []byte
	// Index is the address of .eh_frame_hdr.
	Index uint64
}

// An Entry describes one function, or a separate part of one.
type Entry struct {
	Start, End uint64

	common, own          []byte
	codeScale, dataScale uint64
	isSignalFrame        bool
}

type cursor struct {
	data    []byte
	address uint64
}

func (c *cursor) take(count uint64) []byte {
	taken := c.data[:count:len(c.data)]
	c.data, c.address = c.data[count:], c.address+count
	return taken
}

func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) uleb() uint64 {
	number, size := binary.Uvarint(c.data)
	c.take(uint64(max(size, 1)))
	return number
}

// sleb returns a signed number in two's complement.
func (c *cursor) sleb() uint64 {
	before := len(c.data)
	number := c.uleb()
	return extend(number, 7*uint64(before-len(c.data)))
}

func extend(number, bits uint64) uint64 {
	spare := 64 - min(bits, 64)
	return uint64(int64(number<<spare) >> spare)
}

// pointer reads an address in one of the fixed-size encodings, which are all that linkers write.
func (c *cursor) pointer(encoding uint64) uint64 {
	const isSigned, fromHere = 0x08, 0x10
	here, size := c.address, [8]uint64{0: 8, 2: 2, 3: 4, 4: 8}[encoding&7]
	number := c.fixed(size)
	if encoding&isSigned != 0 {
		number = extend(number, 8*size)
	}
	if encoding&0x70 == fromHere {
		number += here
	}
	return number
}

func (t Table) record(address uint64) cursor {
	length := uint64(binary.LittleEndian.Uint32(t.Loaded(address, 4)))
	return cursor{t.Loaded(address+4, length), address + 4}
}

// Find returns the entry that covers an address.
func (t Table) Find(address uint64) (e Entry, ok bool) {
	const version, fromIndex, rowBytes = 1, 0x3b, 8
	c := cursor{t.Loaded(t.Index, 1<<40), t.Index}
	header := c.take(4)
	if header[0] != version || header[3] != fromIndex {
		return e, false
	}
	c.pointer(uint64(header[1]))
	count := min(c.pointer(uint64(header[2])), uint64(len(c.data))/rowBytes)
	field := func(offset int) uint64 {
		return t.Index + extend(uint64(binary.LittleEndian.Uint32(c.data[offset:])), 32)
	}
	row := sort.Search(int(count), func(row int) bool { return field(row*rowBytes) > address }) - 1
	if row < 0 {
		return e, false
	}
	e = t.entry(field(row*rowBytes + 4))
	return e, e.Start <= address && address < e.End
}

func (t Table) entry(address uint64) (e Entry) {
	own := t.record(address)
	common := t.record(address + 4 - own.fixed(4))
	common.take(5) // The identifier and the version.
	augmentation, _, _ := strings.Cut(string(common.data), "\x00")
	common.take(uint64(len(augmentation)) + 1)
	e.codeScale, e.dataScale = common.uleb(), common.sleb()
	common.uleb() // The return address's column.
	var encoding uint64
	letters, isAugmented := strings.CutPrefix(augmentation, "z")
	if isAugmented {
		data := cursor{data: common.take(common.uleb())}
		for _, letter := range letters {
			switch letter {
			case 'R':
				encoding = data.fixed(1)
			case 'P':
				data.pointer(data.fixed(1))
			case 'L':
				data.take(1)
			case 'S':
				e.isSignalFrame = true
			}
		}
	}
	e.Start = own.pointer(encoding)
	e.End = e.Start + own.pointer(encoding&0x0f)
	if isAugmented {
		own.take(own.uleb())
	}
	e.common, e.own = common.data, own.data
	return e
}
