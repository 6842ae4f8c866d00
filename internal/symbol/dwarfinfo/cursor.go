package dwarfinfo

import (
	"bytes"
	"encoding/binary"

	"memtrack/internal/symbol/elffile"
)

// A cursor reads a section and inflates it as it goes. Once it has run off the end it returns zeros,
// which end every list in DWARF, so decoders read like the format and check failed once.
type cursor struct {
	section *elffile.Section
	data    []byte
	pos     uint64
	failed  bool
}

func at(section *elffile.Section, pos uint64) cursor {
	return cursor{section: section, pos: pos, failed: pos > section.Size()}
}

func (c *cursor) fail() { c.failed, c.data = true, nil }

// has reports whether n more bytes can be read.
func (c *cursor) has(n uint64) bool {
	end := c.pos + n
	if end > uint64(len(c.data)) && !c.failed && end <= c.section.Size() {
		c.data = c.section.Prefix(end)
	}
	if end < c.pos || end > uint64(len(c.data)) {
		c.fail()
	}
	return !c.failed
}

func (c *cursor) skip(n uint64) {
	if n > c.section.Size() {
		c.fail()
		return
	}
	c.pos += n
}

func (c *cursor) byte() byte {
	if c.pos >= uint64(len(c.data)) && !c.has(1) {
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// fixed reads a little-endian number of size bytes.
func (c *cursor) fixed(size uint64) uint64 {
	if c.pos+8 <= uint64(len(c.data)) {
		word := binary.LittleEndian.Uint64(c.data[c.pos:])
		c.pos += size
		return word & (1<<(8*size) - 1)
	}
	if !c.has(size) {
		return 0
	}
	var number [8]byte
	copy(number[:], c.data[c.pos:c.pos+size])
	c.pos += size
	return binary.LittleEndian.Uint64(number[:])
}

func (c *cursor) uleb() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.byte()
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
}

// sleb returns a signed number in two's complement.
func (c *cursor) sleb() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.byte()
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			if b&0x40 != 0 {
				n |= ^uint64(0) << (shift + 7)
			}
			return n
		}
	}
}

// text reads a NUL-terminated string in place.
func (c *cursor) text() []byte {
	for searched := uint64(0); c.has(searched + 1); searched = uint64(len(c.data)) - c.pos {
		if i := bytes.IndexByte(c.data[c.pos+searched:], 0); i >= 0 {
			text := c.data[c.pos : c.pos+searched+uint64(i)]
			c.pos += uint64(len(text)) + 1
			return text
		}
	}
	return nil
}

// extent reads the length that opens a unit or a table, which also says whether offsets have 4 bytes or 8.
func (c *cursor) extent() (end, offsetSize uint64) {
	length, offsetSize := c.fixed(4), uint64(4)
	if length == 0xffffffff {
		length, offsetSize = c.fixed(8), 8
	}
	if c.failed || length > c.section.Size()-c.pos {
		c.fail()
		return 0, offsetSize
	}
	return c.pos + length, offsetSize
}

func stringAt(section *elffile.Section, offset uint64) string {
	c := at(section, offset)
	return string(c.text())
}

func numberAt(section *elffile.Section, offset, size uint64) uint64 {
	c := at(section, offset)
	return c.fixed(size)
}
