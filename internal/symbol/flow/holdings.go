package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
)

// A contentKind says what a word is, or what it points into.
type contentKind uint8

const (
	anything   contentKind = iota
	aNumber                // Exactly the offset.
	anEntry                // One of the addresses in the table that is at the offset.
	inStatic               // A static variable. The offset is its address or 0, though the content is vague.
	inFrame                // The stack. The offset counts from the stack pointer at the function's entry.
	inArgument             // What an argument pointed to at the function's entry.
	inBlock                // The block. The offset counts from the pointer that was handed over.
)

// A content is what a trace knows of one word.
type content struct {
	kind contentKind
	// argument counts from 0, and is set only for inArgument.
	argument uint8
	// vague is set if the offset is not known, as in an array. It is then 0.
	vague  bool
	offset int32
}

func number(n int32) content { return content{kind: aNumber, offset: n} }

func (c content) isAddress() bool { return c.kind >= inStatic }

// isCell reports whether c is an address whose contents a trace can remember.
func (c content) isCell() bool { return c.kind >= inFrame && !c.vague }

// somewhere returns an address in the same object as c.
func (c content) somewhere() content {
	if !c.isAddress() {
		return content{}
	}
	if c.kind != inStatic {
		c.offset = 0
	}
	c.vague = true
	return c
}

// plus adds two words. It never gives a number, so that a loop's counter is unknown from its first step.
func (c content) plus(d content) content {
	// An argument may be a mere number, so any other address outranks it.
	if d.kind > c.kind && (d.kind != inArgument || !c.isAddress()) || c.kind == inArgument && d.isAddress() {
		c, d = d, c
	}
	if d.kind != aNumber || !c.isCell() {
		return c.somewhere()
	}
	c.offset += d.offset
	return c
}

// or covers both words. A word that may be the block counts as the block.
func (c content) or(d content) content {
	switch {
	case c == d, c.kind == inBlock && d.kind != inBlock:
		return c
	case d.kind == inBlock && c.kind != inBlock:
		return d
	case c.kind == d.kind && c.argument == d.argument:
		c.offset = 0
		return c.somewhere()
	}
	return content{}
}

// A cell is a word of memory whose contents are known.
type cell struct{ at, value content }

// A mark is something that has happened on a path. The first are the outcomes Stored, Freed and Given.
type mark uint8

// markNonNull says that the function has reason to believe that it has a block.
const markNonNull mark = 1 << 7

// A verdict is what is known of the last comparison.
type verdict struct {
	// known is set if it is known whether the two sides were equal.
	known, equal bool
	// ofBlock is set if it compared the block's address, and withNull if it compared null with a pointer that
	// is no argument.
	ofBlock, withNull bool
}

// maxCells bounds the size of holdings. Cells that do not hold the block are forgotten, the oldest first.
const maxCells = 160

// holdings are what is known before one instruction of a trace.
type holdings struct {
	// registers has the general registers, and then two words for each vector register.
	registers [arch.GeneralRegisters + 2*vectorRegisters]content
	cells     []cell
	verdict   verdict
	marks     mark
	// unread has the registers that were written and not read since. Only a result is put there for no other use.
	unread uint16
	// limit is the number in the last comparison with one. Before a switch, it is that of the last case.
	limit int32
}

func registerBit(r register) uint16 { return 1 << r }

func entryHoldings() (h holdings) {
	for n, r := range argumentRegisters {
		h.registers[r] = content{kind: inArgument, argument: uint8(n)}
	}
	h.registers[arch.SP] = content{kind: inFrame}
	return h
}

func (h *holdings) clone() holdings {
	c := *h
	c.cells = slices.Clone(h.cells)
	return c
}

// assign makes h a copy of other, in the memory that h has.
func (h *holdings) assign(other *holdings) {
	cells := append(h.cells[:0], other.cells...)
	*h = *other
	h.cells = cells
}

func (h *holdings) at(address content) content {
	for i := range h.cells {
		if h.cells[i].at == address {
			return h.cells[i].value
		}
	}
	return content{}
}

// erase forgets the cells that start in size bytes from an address.
func (h *holdings) erase(address content, size int32) {
	h.cells = slices.DeleteFunc(h.cells, func(c cell) bool {
		distance := c.at.offset - address.offset
		return c.at.kind == address.kind && c.at.argument == address.argument && 0 <= distance && distance < size
	})
}

func (h *holdings) put(address, value content, size int32) {
	h.erase(address, size)
	if value.kind == anything {
		return
	}
	if len(h.cells) >= maxCells {
		oldest := max(0, slices.IndexFunc(h.cells, func(c cell) bool { return c.value.kind != inBlock }))
		h.cells = slices.Delete(h.cells, oldest, oldest+1)
	}
	h.cells = append(h.cells, cell{address, value})
}

// clobber forgets the registers that a callee need not preserve.
func (h *holdings) clobber() {
	for _, r := range scratchRegisters {
		h.registers[r] = content{}
	}
	clear(h.registers[arch.GeneralRegisters:])
	h.verdict, h.unread = verdict{}, 0
}

// forgetNumbers is for where a number may have changed unseen. A stale one would rule out a path that can be taken.
func (h *holdings) forgetNumbers() {
	h.cells = slices.DeleteFunc(h.cells, func(c cell) bool { return c.value.kind == aNumber })
}

// offersBlock reports whether a callee could get at the block through an argument in that register.
func (h *holdings) offersBlock(r register) bool {
	const objectSize = 64 // A guess, which covers smart pointers and containers.
	v := h.registers[r]
	return v.kind == inBlock || v.isCell() && slices.ContainsFunc(h.cells, func(c cell) bool {
		return c.value.kind == inBlock && c.at.kind == v.kind && c.at.argument == v.argument &&
			uint32(c.at.offset-v.offset) < objectSize
	})
}

// custody sums up where the block is and what has happened to it. Paths are told apart only by that.
func (h *holdings) custody() uint64 {
	const prime = 0x9e3779b97f4a7c15
	sum := uint64(h.marks)
	for r := range h.registers {
		if h.registers[r].kind == inBlock {
			sum += 1 << (8 + r)
		}
	}
	for _, c := range h.cells {
		if c.value.kind == inBlock && c.at.kind != inBlock {
			place := (uint64(uint32(c.at.offset))<<16 | uint64(c.at.kind)<<8 | uint64(c.at.argument)) * prime
			sum += (place ^ place>>29) * prime
		}
	}
	return sum
}

// absorb widens h to cover other too, and reports whether that changed it.
func (h *holdings) absorb(other *holdings) (changed bool) {
	registers, verdict, marks, unread := h.registers, h.verdict, h.marks, h.unread
	for r := range h.registers {
		h.registers[r] = h.registers[r].or(other.registers[r])
	}
	if h.verdict != other.verdict {
		h.verdict.known, h.verdict.equal = false, false
	}
	h.marks, h.unread = h.marks|other.marks, h.unread|other.unread
	for i := range h.cells {
		c := &h.cells[i]
		wider := c.value.or(other.at(c.at))
		c.value, changed = wider, changed || wider != c.value
	}
	h.cells = slices.DeleteFunc(h.cells, func(c cell) bool { return c.value.kind == anything })
	for _, c := range other.cells {
		if c.value.kind == inBlock && h.at(c.at).kind != inBlock {
			h.cells, changed = append(h.cells, c), true
		}
	}
	return changed || registers != h.registers || verdict != h.verdict || marks != h.marks || unread != h.unread
}
