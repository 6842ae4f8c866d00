package elffile

import "bytes"

// A Cursor reads the numbers and strings of DWARF and of .eh_frame, and inflates its section as it goes. After it has
// run off the end it returns zeros, which end every list in DWARF. So a decoder can read like the format's
// specification, and check Failed once.
type Cursor struct {
	Pos     uint64
	Failed  bool
	section *Section
	data    []byte
}

// At returns a cursor at an offset in the section.
func (s *Section) At(pos uint64) Cursor { return Cursor{section: s, Pos: pos, Failed: pos > s.Size()} }

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) Cursor { return Cursor{data: data} }

// Fail makes every later read return zeros.
func (c *Cursor) Fail() { c.Failed, c.data = true, nil }

// Remaining returns how many bytes are left to read.
func (c *Cursor) Remaining() uint64 {
	size := max(c.section.Size(), uint64(len(c.data)))
	return size - min(size, c.Pos)
}

// has reports whether n more bytes can be read, and fails the cursor if not.
func (c *Cursor) has(n uint64) bool {
	end := c.Pos + n
	if end > uint64(len(c.data)) && !c.Failed && end <= c.section.Size() {
		c.data = c.section.Prefix(end)
	}
	if end < c.Pos || end > uint64(len(c.data)) {
		c.Fail()
	}
	return !c.Failed
}

// Skip passes over n bytes without inflating them.
func (c *Cursor) Skip(n uint64) {
	if n > c.section.Size() && n > uint64(len(c.data)) {
		c.Fail()
		return
	}
	c.Pos += n
}

// Bytes reads n bytes in place.
func (c *Cursor) Bytes(n uint64) []byte {
	if !c.has(n) {
		return nil
	}
	c.Pos += n
	return c.data[c.Pos-n : c.Pos]
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if c.Pos >= uint64(len(c.data)) && !c.has(1) {
		return 0
	}
	c.Pos++
	return c.data[c.Pos-1]
}

// Fixed reads a little-endian number of up to 8 bytes.
func (c *Cursor) Fixed(size uint64) uint64 {
	if c.Pos+8 <= uint64(len(c.data)) {
		word := le.Uint64(c.data[c.Pos:])
		c.Pos += size
		return word & (1<<(8*size) - 1)
	}
	var number [8]byte
	copy(number[:], c.Bytes(size))
	return le.Uint64(number[:])
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.Byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

// SLEB reads a signed LEB128 number, and returns it in two's complement.
func (c *Cursor) SLEB() uint64 {
	start := c.Pos
	n := c.ULEB()
	return SignExtend(n, 7*(c.Pos-start))
}

// SignExtend widens a signed number that has that many bits.
func SignExtend(number, bits uint64) uint64 {
	spare := 64 - min(bits, 64)
	return uint64(int64(number<<spare) >> spare)
}

// Text reads a NUL-terminated string in place.
func (c *Cursor) Text() []byte {
	for searched := uint64(0); c.has(searched + 1); searched = uint64(len(c.data)) - c.Pos {
		if i := bytes.IndexByte(c.data[c.Pos+searched:], 0); i >= 0 {
			text := c.data[c.Pos : c.Pos+searched+uint64(i)]
			c.Pos += uint64(len(text)) + 1
			return text
		}
	}
	return nil
}
