package ledger

import (
	"memtrack/internal/model"
	"memtrack/wire"
)

// issueTicket applies a RecordTicket.
func (s *RingSink) issueTicket(ticket uint32, body *wire.Body) error {
	word, epoch, ordinal := wire.SizeWord(body.Word()), body.Word(), body.Word()
	young := &s.ledger.young
	// A writer may take a ticket and then find that the epoch is over. It does not use that ticket.
	if epoch != uint64(young.epoch) || young.table == nil {
		return nil
	}
	site, err := s.findSite(word)
	if err == nil {
		young.issue(ticket%(1<<wire.TicketBits), site, ordinal, s)
	}
	return err
}

// applyFold applies a RecordFold, whose allocations are not in their order. newest is the ticket of the last one.
func (s *RingSink) applyFold(tallies []wire.Tally, newest uint32) error {
	err := s.applyTallies(tallies, true)
	if site := s.ledger.young.siteOf(newest); site != 0 {
		s.newestSite = site
	}
	return err
}

// applyTallies counts young blocks as records would, but leaves the live table alone.
func (s *RingSink) applyTallies(tallies []wire.Tally, areFolded bool) error {
	young, counters := &s.ledger.young, &s.ledger.counters
	for _, tally := range tallies {
		amount, size := model.Amount{Bytes: tally.Bytes(), Blocks: 1}, tally.Bytes()
		if areFolded {
			// The blocks are of one size class, and so is their mean size.
			amount.Blocks = max(tally.Blocks(), 1)
			size = (size + amount.Blocks - 1) / amount.Blocks
		}
		switch site := young.siteOf(tally.Ticket()); {
		case site != 0 && tally.IsFree():
			counters.remove(site, amount, amount.Blocks, tally.IsTemporary())
			young.unpromoted.Add(negated(amount))
		case site != 0:
			counters.add(site, size, amount, amount.Blocks)
			young.unpromoted.Add(amount)
			young.allocations += amount.Blocks
			s.ordinal += amount.Blocks
			s.newest, s.newestSite, s.resized.Site = 0, site, 0
		case tally.IsFree() && young.table != nil:
			counters.removeFromTotals(amount.Bytes, amount.Blocks)
			young.unpromoted.Add(negated(amount))
			amount.Add(young.early[tally.Ticket()])
			young.early[tally.Ticket()] = amount
		default:
			return errUnknownTicket
		}
	}
	return nil
}
