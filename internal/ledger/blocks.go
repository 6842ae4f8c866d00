package ledger

import (
	"fmt"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/wire"
)

// allocate applies an allocation.
func (s *RingSink) allocate(record wire.Record) (err error) {
	address, word := record.Value(), record.SizeWord()
	site := s.stacks.knownSite(word.Stack(), s.tag|siteKey(word.Function()))
	if site == 0 {
		if word.Function() == wire.FunctionTrackAlloc {
			return s.addObject(address, word)
		}
		site, err = s.findSite(word)
		if err != nil {
			return err
		}
	}
	l, size := s.ledger, min(word.Size(), heap.MaxSize)
	endsRealloc := s.resized.Site != 0
	s.resized.Site = 0
	s.ordinal++
	s.newest, s.newestSite = address, site
	if !l.fast || word.Ignored() {
		if endsRealloc {
			l.pools.restore(&s.released, address, size)
		}
		l.hasIgnored = l.hasIgnored || word.Ignored()
		block := heap.Block{Address: address, Size: size, Ordinal: s.ordinal, Site: site, Ignored: word.Ignored()}
		s.insert(record.Sequence, block)
		l.counters.addWeighted(site, size)
		return nil
	}
	if oldSize, oldSite := l.table.Add(address, size, s.ordinal, site, false); oldSite != 0 {
		s.endBlock(heap.Block{Address: address, Size: oldSize, Site: oldSite}, false)
	}
	l.counters.add(site, size, model.Amount{Bytes: size, Blocks: 1}, 1)
	return nil
}

// findSite returns the site of a heap block in the thread's current context.
func (s *RingSink) findSite(word wire.SizeWord) (uint32, error) {
	l := s.ledger
	stack, err := s.stacks.stackOf(word)
	if err != nil {
		return 0, err
	}
	if s.tag == 0 {
		s.tag = l.sites.tagOf(s.context())
	}
	stack.tag = s.tag | siteKey(word.Function())
	stack.site, err = l.sites.number(stack.node, stack.tag)
	return stack.site, err
}

func (s *RingSink) addObject(address uint64, word wire.SizeWord) error {
	stack, err := s.stacks.stackOf(word)
	if err != nil {
		return err
	}
	s.ordinal++
	if s.space == 0 {
		return fmt.Errorf("%w: an object has no space", wire.ErrCorrupt)
	}
	l, c := s.ledger, s.context()
	c.space = s.space
	site, err := l.sites.number(stack.node, l.sites.tagOf(c)|wire.FunctionTrackAlloc)
	if err != nil {
		return err
	}
	size := min(word.Size(), heap.MaxSize)
	l.pools.add(heap.Block{Address: address, Size: size, Ordinal: s.ordinal, Site: site, Ignored: word.Ignored()})
	l.hasIgnored = l.hasIgnored || word.Ignored()
	l.choosePath()
	return nil
}

// insert puts a block in the table. It replaces any block at the same address, whose free was never seen.
func (s *RingSink) insert(sequence uint64, block heap.Block) {
	l := s.ledger
	if size, site := l.table.Add(block.Address, block.Size, block.Ordinal, block.Site, block.Ignored); site != 0 {
		s.endBlock(heap.Block{Address: block.Address, Size: size, Site: site}, false)
	}
	l.forks.log(change{sequence, block})
	if l.onEvent != nil && !l.sites.inherited(block.Site) {
		l.sendEvent(s.currentThread(), block, false)
	}
}

func (l *Ledger) sendEvent(by *thread, block heap.Block, free bool) {
	l.onEvent(model.Event{
		Free: free, Thread: by.number, Site: block.Site - l.sites.first - 1,
		Ordinal: block.Ordinal, Address: block.Address, Size: block.Size,
	})
}

// isTemporary reports whether the thread is freeing a block before it has allocated another.
func (s *RingSink) isTemporary(address, ordinal uint64, site uint32) bool {
	return site == s.newestSite && (address == s.newest || s.newest == 0 && ordinal == s.ordinal)
}

// free applies a free while the ledger is fast.
func (s *RingSink) free(address uint64, word wire.ReleaseWord) {
	l := s.ledger
	size, ordinal, site := l.table.Remove(address)
	if site == 0 {
		s.judgeMiss(word, address)
		return
	}
	if !l.sites.inherited(site) {
		l.counters.remove(site, model.Amount{Bytes: size, Blocks: 1}, 1, s.isTemporary(address, ordinal, site))
	}
	s.judgeRelease(word, address, size, site)
}

// freeSlowly applies any free. It returns the block, whose site is 0 if none was live at the address.
func (s *RingSink) freeSlowly(record wire.Record) (block heap.Block, temporary bool) {
	l, address := s.ledger, record.Value()
	block, isLive := l.table.Get(address)
	if !isLive {
		// A sampled run may have dropped the record of the block.
		if !l.counters.sampled() {
			s.judgeMiss(record.ReleaseWord(), address)
		}
		return block, false
	}
	l.table.Remove(address)
	s.judgeRelease(record.ReleaseWord(), address, block.Size, block.Site)
	l.forks.log(change{record.Sequence, heap.Block{Address: address}})
	temporary = s.isTemporary(address, block.Ordinal, block.Site)
	s.endBlock(block, temporary)
	return block, temporary
}

// endBlock accounts for a block that has left the table. The pool objects inside the block end with it.
func (s *RingSink) endBlock(block heap.Block, temporary bool) {
	l := s.ledger
	l.pools.release(&s.released, block.Address, block.Size)
	if l.sites.inherited(block.Site) {
		return
	}
	l.counters.removeWeighted(block.Site, block.Size, temporary)
	if l.onEvent != nil {
		l.sendEvent(s.currentThread(), block, true)
	}
}

// endRealloc ends a realloc that has recorded no new block. If it has an address, the call failed and the old block is
// still live.
func (s *RingSink) endRealloc(sequence, address uint64, body *wire.Body) {
	l := s.ledger
	cell, tally := wire.Cell(body.Word()), wire.Tally(body.Word())
	if cell != 0 {
		s.resized, s.resizedWasTemporary = l.young.blockIn(address, cell), tally.IsTemporary()
	}
	if block := s.resized; address != 0 && block.Site != 0 {
		l.pools.restore(&s.released, block.Address, block.Size)
		s.insert(sequence, block)
		if !l.sites.inherited(block.Site) {
			l.counters.undoRemove(block.Site, block.Size, s.resizedWasTemporary)
		}
	}
	s.resized.Site = 0
}
