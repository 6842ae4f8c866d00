package wire

import (
	"iter"
	"slices"
	"sync/atomic"
)

// A Tally counts young blocks of one ticket and one size class, which were all allocated or all freed.
type Tally uint64

// Ticket returns the ticket of the blocks' site.
func (t Tally) Ticket() uint32 { return uint32(t>>TallyTicketShift) % (1 << TicketBits) }

// Bytes returns the sum of the blocks' sizes.
func (t Tally) Bytes() uint64 { return uint64(t >> TallyBytesShift) }

// Blocks returns the number of blocks. It is valid only in a fold; any other tally is of one block.
func (t Tally) Blocks() uint64 { return uint64(t>>TypeBits) % (1 << LengthBits) }

// IsFree reports whether the blocks were freed.
func (t Tally) IsFree() bool { return t&TallyFree != 0 }

// IsTemporary reports whether each block was freed before its thread allocated another.
func (t Tally) IsTemporary() bool { return t&TallyTemporary != 0 }

// A Cell is what the young table has of a live or a freed block, or 0.
type Cell uint64

// IsLive reports whether the cell has a block, and not a tombstone or nothing.
func (c Cell) IsLive() bool { return c&CellFamilyMask != 0 }

// Ticket returns the ticket of the block's site.
func (c Cell) Ticket() uint32 { return uint32(c>>CellTicketShift) % (1 << TicketBits) }

// Size returns the requested bytes.
func (c Cell) Size() uint64 { return uint64(c >> CellSizeShift) }

// Ordinal returns the block's ordinal, given that of the first ticket in its ticket's book.
func (c Cell) Ordinal(first uint64) uint64 {
	return first + (uint64(c>>CellAddressBits)-first)%(1<<CellOrdinalBits)
}

// A YoungPage has the cells of one range of the heap.
type YoungPage struct {
	cells        *[YoungCells]uint64
	firstGranule uint64
	granuleBits  uint32
}

// MayHold reports whether a block that starts in the page could reach an address.
func (p YoungPage) MayHold(address uint64) bool {
	shift := p.granuleBits % 64
	return address-p.firstGranule<<shift < YoungCells<<shift+1<<(64-CellSizeShift)
}

// Blocks yields the address and the cell of each block and tombstone, in the order of the addresses.
func (p YoungPage) Blocks() iter.Seq2[uint64, Cell] {
	return func(yield func(uint64, Cell) bool) {
		const lowBits = 1<<CellAddressBits - 1
		for i := range p.cells {
			// Other threads may still be changing cells, but each change is a store of one word.
			cell := atomic.LoadUint64(&p.cells[i])
			if cell != 0 && !yield((p.firstGranule+uint64(i))<<(p.granuleBits%64)|cell&lowBits, Cell(cell)) {
				return
			}
		}
	}
}

// Pages returns those in the directory, in the order of their addresses.
func (t *YoungTable) Pages(granuleBits uint32) (pages []YoungPage) {
	for _, entry := range t.entries() {
		cells := t.Cells[entry%(1<<EntryShift)&^(YoungCells-1):]
		pages = append(pages, YoungPage{(*[YoungCells]uint64)(cells), entry >> EntryShift * YoungCells, granuleBits})
	}
	return pages
}

// entries returns the directory's entries, sorted.
func (t *YoungTable) entries() (entries []uint64) {
	for i := range &t.Directory {
		if entry := atomic.LoadUint64(&t.Directory[i]); entry != 0 {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return entries
}

// Taken returns the index of the last page that may have been written in this epoch.
func (t *YoungTable) Taken() uint32 { return min(atomic.LoadUint32(&t.PagesTaken), YoungPages-1) }
