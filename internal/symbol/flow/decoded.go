package flow

import "memtrack/internal/base/lists"

const (
	// pageSize is how much code is read at once. maxInstructionSize more is read, so that no instruction is split.
	pageSize, maxInstructionSize = 1024, 16
	// These bound what is kept from one trace to the next. To decode an instruction again costs less than to touch fresh
	// memory for it, so more than usualDecoded are kept only in a module whose single traces need them.
	maxPages, usualDecoded, maxDecoded = 1 << 10, 1 << 12, 1 << 17
	// stretchSize is how many bytes of code share one entry of a map.
	stretchSize = 64
)

// decodedCode decodes the instructions of a module as they are asked for.
type decodedCode struct {
	module       Module
	pages        map[uint64][]byte
	stretches    map[uint64]*stretch
	recent       *stretch
	instructions lists.Chunked[instruction]
	spare        lists.Chunked[stretch]
	// kept is how many instructions the last trim left, and most is the most that one trace has added.
	kept, most int
}

// A stretch holds the instructions that start in stretchSize bytes.
type stretch struct {
	start uint64
	// code runs to the end of the page. It is empty if the page does not start inside a segment.
	code []byte
	// numbers holds, for each byte, 1 plus the index of its instruction, or 0 if that has not been decoded.
	numbers [stretchSize]uint32
}

func newDecodedCode(module Module) decodedCode {
	return decodedCode{module: module, pages: map[uint64][]byte{}, stretches: map[uint64]*stretch{}}
}

// trim bounds the memory that is kept. No instruction from before may be used afterwards.
func (c *decodedCode) trim() {
	if len(c.pages) > maxPages {
		clear(c.pages)
	}
	c.most = max(c.most, c.instructions.Len()-c.kept)
	if limit := min(max(2*c.most, usualDecoded), maxDecoded); c.instructions.Len() > limit {
		clear(c.stretches)
		c.recent = nil
		c.instructions.Reset(2 * limit)
		c.spare.Reset(limit)
	}
	c.kept = c.instructions.Len()
}

// instructionAt returns nil if there is no instruction at the address.
func (c *decodedCode) instructionAt(address uint64) *instruction {
	offset := address % stretchSize
	if c.recent == nil || c.recent.start != address-offset {
		c.recent = c.stretchAt(address - offset)
	}
	s := c.recent
	if number := s.numbers[offset]; number != 0 {
		return c.instructions.At(number - 1)
	}
	code := s.code[min(offset, uint64(len(s.code))):]
	if len(code) == 0 { // A segment need not start at a page.
		code = c.module.Code(address, maxInstructionSize)
	}
	in := c.instructions.Add()
	if len(code) == 0 || !in.decode(code, address) {
		return nil
	}
	s.numbers[offset] = uint32(c.instructions.Len())
	return in
}

func (c *decodedCode) stretchAt(start uint64) *stretch {
	s := c.stretches[start]
	if s != nil {
		return s
	}
	offset := start % pageSize
	page, known := c.pages[start-offset]
	if !known {
		page = c.module.Code(start-offset, pageSize+maxInstructionSize)
		c.pages[start-offset] = page
	}
	s = c.spare.Add()
	*s = stretch{start: start, code: page[min(offset, uint64(len(page))):]}
	c.stretches[start] = s
	return s
}
