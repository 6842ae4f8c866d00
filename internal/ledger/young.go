package ledger

import (
	"fmt"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/wire"
)

var errUnknownTicket = fmt.Errorf("%w: a young block has an unknown ticket", wire.ErrCorrupt)

// A YoungTable is the table in which a process keeps its young blocks; wire/young.h describes it.
type YoungTable interface {
	// Pages returns those of a table that has been closed.
	Pages() []wire.YoungPage
	// Glimpse returns the pages of a table that may be open, and so may be ahead of the records.
	Glimpse() []wire.YoungPage
	// IsResizing reports whether a thread has taken a young block out for a realloc that has not returned.
	IsResizing() bool
}

// Young follows the blocks in a process's young table. Their tallies are counted as they come, but the blocks reach
// the live table only when they are promoted.
type Young struct {
	ledger *Ledger
	// table is nil before the first epoch.
	table YoungTable
	epoch uint32
	// isPending is set from the start of an epoch until its blocks are promoted.
	isPending bool
	// books holds the epoch's tickets.
	books []*book
	// early holds, by ticket, the frees that were read before the ticket was. That happens only while runs overlap.
	early map[uint32]model.Amount
	// unpromoted is what the tallies say is live, less what has been promoted.
	unpromoted model.Amount
	// allocations counts the young blocks of all epochs.
	allocations uint64
}

type book struct {
	sites [wire.BookTickets]uint32
	// ordinal is that of the allocation which took the first ticket.
	ordinal uint64
	// taker is the sink of the ring that took the book.
	taker *RingSink
}

// Begin starts an epoch. Every tally of the last one must have been applied.
func (y *Young) Begin(table YoungTable) {
	clear(y.books)
	y.table, y.isPending, y.books = table, true, y.books[:0]
	y.early, y.unpromoted = map[uint32]model.Amount{}, model.Amount{}
	y.epoch++
}

// Epoch returns the number of the latest epoch, or 0.
func (y *Young) Epoch() uint32 { return y.epoch }

// IsPending reports whether the table may have blocks that have not been promoted.
func (y *Young) IsPending() bool { return y.isPending }

// Allocations returns how many blocks have been young.
func (y *Young) Allocations() uint64 { return y.allocations }

func (y *Young) isResizing() bool { return y.table != nil && y.table.IsResizing() }

// bookOf returns the book of a ticket, or nil if none of that book's has been issued.
func (y *Young) bookOf(ticket uint32) *book {
	if number := int(ticket / wire.BookTickets); number < len(y.books) {
		return y.books[number]
	}
	return nil
}

// siteOf returns the site of a ticket, or 0.
func (y *Young) siteOf(ticket uint32) uint32 {
	if book := y.bookOf(ticket); book != nil {
		return book.sites[ticket%wire.BookTickets]
	}
	return 0
}

func (y *Young) issue(ticket, site uint32, ordinal uint64, taker *RingSink) {
	number := int(ticket / wire.BookTickets)
	if missing := number + 1 - len(y.books); missing > 0 {
		y.books = append(y.books, make([]*book, missing)...)
	}
	if y.books[number] == nil {
		y.books[number] = &book{ordinal: ordinal, taker: taker}
	}
	y.books[number].sites[ticket%wire.BookTickets] = site
	if freed, isEarly := y.early[ticket]; isEarly {
		y.ledger.counters.removeFromSite(site, freed, false)
		delete(y.early, ticket)
	}
}

// blockIn returns the block in a cell. Its site is 0 if the cell's ticket is unknown.
func (y *Young) blockIn(address uint64, cell wire.Cell) heap.Block {
	book := y.bookOf(cell.Ticket())
	if book == nil {
		return heap.Block{}
	}
	return heap.Block{
		Address: address, Size: cell.Size(), Ordinal: cell.Ordinal(book.ordinal),
		Site: book.sites[cell.Ticket()%wire.BookTickets],
	}
}

// holding returns the young block that holds an address, if it was allocated before the current record and is still
// in the table.
func (y *Young) holding(address uint64) (heap.Block, bool) {
	if !y.isPending {
		return heap.Block{}, false
	}
	for _, page := range y.table.Glimpse() {
		if !page.MayHold(address) {
			continue
		}
		for start, cell := range page.Blocks() {
			block := y.blockIn(start, cell)
			holds := cell.IsLive() && block.Site != 0 && address-start < block.Size
			if holds && block.Ordinal <= y.bookOf(cell.Ticket()).taker.ordinal {
				return block, true
			}
		}
	}
	return heap.Block{}, false
}

// Promote copies the blocks of a closed table to the live table, and its tombstones to the history, unless that has
// been done. Every record that was published before the table closed must have been applied.
func (y *Young) Promote() error {
	if !y.isPending {
		return nil
	}
	y.isPending = false
	blocks := make([]heap.Block, 0, wire.YoungCells)
	for _, page := range y.table.Pages() {
		blocks = blocks[:0]
		for address, cell := range page.Blocks() {
			if cell.IsLive() {
				blocks = append(blocks, y.blockIn(address, cell))
			} else if site := y.siteOf(cell.Ticket()); site != 0 {
				y.ledger.history.add(address, cell.Size(), site, Call{})
			}
		}
		if err := y.promote(blocks); err != nil {
			return err
		}
	}
	return nil
}

// promote replaces any blocks at the same addresses, whose frees were never seen.
func (y *Young) promote(blocks []heap.Block) error {
	l, bytes := y.ledger, uint64(0)
	for i := range blocks {
		if blocks[i].Site == 0 {
			return errUnknownTicket
		}
		bytes += blocks[i].Size
	}
	y.unpromoted.Add(negated(model.Amount{Bytes: bytes, Blocks: uint64(len(blocks))}))
	l.table.AddSorted(blocks, func(size uint64, site uint32) {
		if !l.sites.inherited(site) {
			l.counters.remove(site, model.Amount{Bytes: size, Blocks: 1}, 1, false)
		}
	})
	return nil
}

// applyPromotion applies a RecordPromote.
func (y *Young) applyPromotion(sequence, address uint64, body *wire.Body) error {
	epoch, cell := body.Word(), wire.Cell(body.Word())
	// A writer may tell of a closing long after another has.
	if epoch != uint64(y.epoch) {
		return nil
	}
	if err := y.Promote(); err != nil || address == 0 {
		return err
	}
	// The cell changed as the table closed, so it is promoted again as it is now.
	l, block := y.ledger, heap.Block{Address: address}
	if size, _, site := l.table.Remove(address); site != 0 {
		y.unpromoted.Add(model.Amount{Bytes: size, Blocks: 1})
	}
	if cell != 0 {
		block = y.blockIn(address, cell)
		if err := y.promote([]heap.Block{block}); err != nil {
			return err
		}
	}
	l.forks.log(change{sequence, block})
	return nil
}

// Check compares the promoted blocks with the tallies, which a wild write to either would have set apart. No writer may
// be using the table, and every record must have been applied.
func (y *Young) Check() error {
	if y.unpromoted != (model.Amount{}) || len(y.early) > 0 {
		return fmt.Errorf("%w: its young blocks do not match their tallies", wire.ErrCorrupt)
	}
	return nil
}
