package ledger

import (
	"fmt"
	"slices"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// maxSearches bounds the work that a program can cause by freeing what is not live. After so many such frees, one whose
// call is listed is counted with that entry, whatever it has freed this time.
const maxSearches = 4096

// judgeRelease follows the release of a live block.
func (s *RingSink) judgeRelease(word wire.ReleaseWord, address, size uint64, site uint32) {
	l, call := s.ledger, s.stacks.callOf(word)
	l.history.add(address, size, site, call)
	if !word.Matches(l.functionOf(site), size) && call.Stack != stacks.Whole && !l.counters.sampled() {
		details := model.Defect{Kind: model.MismatchedFree, Address: model.Address(address)}
		details.AccessBytes, _ = word.Size()
		block := BlockStory{Address: address, Size: size, Site: site}
		s.noteDefect(Defect{Details: details, Call: s.stacks.wholeCallOf(s.ledger.stacks, word), Block: block})
	}
}

// functionOf returns the allocation function of a site, which may be an ancestor's, or else wire.Functions.
func (l *Ledger) functionOf(site uint32) uint32 {
	if !l.sites.inherited(site) {
		return l.sites.list.At(site - l.sites.first).key.function()
	}
	if ancestor := l.ancestors.Owning(site); ancestor != nil {
		_, function := ancestor.Sites.Stack(site)
		return function
	}
	return wire.Functions
}

// judgeMiss follows the release of an address at which no block is live.
func (s *RingSink) judgeMiss(word wire.ReleaseWord, address uint64) {
	call := s.stacks.wholeCallOf(s.ledger.stacks, word)
	if word&wire.ReleaseIsOnStack == 0 {
		s.judgeStrayRelease(call, address)
		return
	}
	details := model.Defect{Kind: model.InvalidFree, Address: model.Address(address), OnStack: true}
	s.noteDefect(Defect{Details: details, Call: call})
}

// judgeStrayRelease tells a double free from an invalid one, for an address that is not known to be on a stack.
func (s *RingSink) judgeStrayRelease(call Call, address uint64) {
	l := s.ledger
	log := &l.defects
	l.strayReleases++
	if l.strayReleases > maxSearches {
		if log.countAgain(defectKey{kind: model.DoubleFree, call: call}) ||
			log.countAgain(defectKey{kind: model.InvalidFree, call: call}) {
			return
		}
	}
	d := Defect{Details: model.Defect{Kind: model.InvalidFree, Address: model.Address(address)}, Call: call}
	if l.strayReleases <= maxSearches || log.hasRoom(model.InvalidFree) {
		d.Block = l.explain(address)
	}
	if d.Block.Site != 0 && d.Block.Address == address {
		d.Details.Kind = model.DoubleFree
	}
	s.noteDefect(d)
}

// explain returns the block that a program most likely meant by an address at which none is live.
func (l *Ledger) explain(address uint64) BlockStory {
	live, isLive := l.table.Holding(address)
	if !isLive {
		live, isLive = l.young.holding(address)
	}
	if isLive {
		return BlockStory{Address: live.Address, Size: live.Size, Site: live.Site}
	}
	if freed := l.history.startingAt(address); freed.Site != 0 {
		return freed
	}
	if freed, distance := l.history.nearest(address); distance == 0 {
		return freed
	}
	return BlockStory{}
}

// applyBadFree applies an EventBadFree, which wire/frees.h describes.
func applyBadFree(s *RingSink, e event) error {
	l := s.ledger
	cell, word, last := wire.Cell(e.body.Word()), wire.ReleaseWord(e.body.Word()), e.body.Word()
	if cell == 0 {
		s.judgeMiss(word, last)
		return nil
	}
	block := l.young.blockIn(e.value, cell)
	if block.Site == 0 {
		return errUnknownTicket
	}
	if word.Releaser() >= wire.Releasers {
		return fmt.Errorf("%w: releaser %d is unknown", wire.ErrCorrupt, word.Releaser())
	}
	if cell.IsLive() {
		s.judgeRelease(word, block.Address, block.Size, block.Site)
		return nil
	}
	return l.bury(block, word.Releaser(), last)
}

// bury adds a tombstone's block to the history. Of the call that freed it, at most the return address is known.
func (l *Ledger) bury(block heap.Block, releaser uint32, caller uint64) (err error) {
	var call Call
	if caller != 0 {
		call.Releaser = releaser
		call.Stack, err = l.stacks.Child(stacks.Cut, caller)
	}
	l.history.add(block.Address, block.Size, block.Site, call)
	return err
}

const maxInvalidFrees = 20

// An InvalidFree counts how often one caller has freed an address that was not a live object of a pool.
type InvalidFree struct {
	Caller stacks.Frame
	Space  string
	// Address is the first such address.
	Address, Count uint64
}

func (l *Ledger) noteInvalidFree(caller, address uint64, space string) {
	// In a sampled run, most objects were never recorded.
	if l.counters.sampled() {
		return
	}
	at := slices.IndexFunc(l.invalidFrees, func(f InvalidFree) bool { return f.Caller.PC == caller && f.Space == space })
	if at >= 0 {
		l.invalidFrees[at].Count++
	} else if len(l.invalidFrees) < maxInvalidFrees {
		l.invalidFrees = append(l.invalidFrees, InvalidFree{l.stacks.FrameAt(caller), space, address, 1})
	}
}
