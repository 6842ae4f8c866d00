package ledger

import (
	"fmt"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// Alloc implements [wire.Sink]. It and Free are most of the collector's work, so they call little.
func (t *Thread) Alloc(stamp, address uint64, word wire.SizeWord, frames []uint64) error {
	var site uint32
	if number := word.Kept() - wire.FirstCached; number >= 0 && t.recalled[number].tag == t.tag|siteKey(word.Function()) {
		site = t.recalled[number].site
	}
	if site == 0 {
		var err error
		if site, err = t.findSite(address, word, frames); site == 0 {
			return err
		}
	}
	if address == 0 {
		return nil
	}
	l, size := t.ledger, min(word.Size(), heap.MaxSize)
	t.ordinal++
	wasResized := t.resized.Site != 0
	t.resized.Site, t.newest, t.newestSite = 0, address, site
	if !l.plain || word.Ignored() {
		if wasResized {
			t.keepArena(address, size)
		}
		t.allocateInFull(stamp, heap.Block{Address: address, Size: size, Ordinal: t.ordinal, Site: site, Ignored: word.Ignored()})
		return nil
	}
	if oldSize, oldSite := l.Table.Add(address, size, t.ordinal, site, false); oldSite != 0 {
		t.countEnd(heap.Block{Address: address, Size: oldSize, Site: oldSite}, false)
	}
	l.countAllocation(site, size, model.Amount{Bytes: size, Blocks: 1})
	return nil
}

// findSite returns 0 for a record that it has dealt with.
func (t *Thread) findSite(address uint64, word wire.SizeWord, frames []uint64) (site uint32, err error) {
	stack, err := t.stackOf(word, frames)
	if err != nil || address == 0 {
		return 0, err
	}
	if word.Function() == wire.FunctionTrackAlloc {
		t.ordinal++
		return 0, t.addObject(stack.node, heap.Block{Address: address, Size: min(word.Size(), heap.MaxSize), Ordinal: t.ordinal, Ignored: word.Ignored()})
	}
	if t.tag == 0 {
		t.tag = t.ledger.tagOf(t.own().context(0))
	}
	stack.tag = t.tag | siteKey(word.Function())
	stack.site, err = t.ledger.siteOf(stack.node, stack.tag)
	return stack.site, err
}

// stackOf follows a record's frames, or recalls its stack.
func (t *Thread) stackOf(word wire.SizeWord, frames []uint64) (stack *recalled, err error) {
	kept, known := word.Kept(), word.Function() < wire.Functions
	if number := kept - wire.FirstCached; number >= 0 && known && t.recalled[number].node != stacks.Whole {
		return &t.recalled[number], nil
	}
	stack = &t.unnumbered
	if last := len(frames) - 1; word.Numbered() && last >= 0 {
		stack, frames = &t.recalled[frames[last]%wire.CachedStacks], frames[:last]
	}
	if kept > len(t.path) || uint(kept+len(frames)-1) >= wire.MaxFrames || !known {
		return nil, fmt.Errorf("%w: an allocation keeps %d of %d frames and adds %d", wire.ErrCorrupt, kept, len(t.path), len(frames))
	}
	path, node := t.path[:kept], stacks.Whole
	if kept > 0 {
		node = path[kept-1]
	} else if word.Cut() {
		node = stacks.Cut
	}
	for _, pc := range frames {
		if node, err = t.ledger.Stacks.Child(node, pc); err != nil {
			return nil, err
		}
		path = append(path, node)
	}
	t.path, *stack = path, recalled{node: node}
	return stack, nil
}

func (t *Thread) allocateInFull(stamp uint64, block heap.Block) {
	l := t.ledger
	l.HasIgnored = l.HasIgnored || block.Ignored
	t.enter(stamp, block)
	if l.countAllocation(block.Site, block.Size, l.weigh(block.Size)); l.Totals.Interval > 1 {
		l.Totals.estimateAllocation(block.Size)
	}
}

// enter puts a block in the table, in the place of any whose free was never seen.
func (t *Thread) enter(stamp uint64, block heap.Block) {
	l := t.ledger
	if size, site := l.Table.Add(block.Address, block.Size, block.Ordinal, block.Site, block.Ignored); site != 0 {
		t.countEnd(heap.Block{Address: block.Address, Size: size, Site: site}, false)
	}
	l.log(change{stamp, block})
	t.report(block, false)
}

func (t *Thread) report(block heap.Block, free bool) {
	if l := t.ledger; l.events != nil && !l.Inherited(block.Site) {
		l.events(model.Event{
			Free: free, Thread: t.own().number, Ordinal: block.Ordinal, Address: block.Address, Size: block.Size, Site: l.IndexOf(block.Site),
		})
	}
}

// Free implements [wire.Sink].
func (t *Thread) Free(stamp, address, caller uint64) {
	if caller != 0 {
		t.caller = caller
	}
	l := t.ledger
	if !l.plain {
		t.freeInFull(stamp, address)
	} else if size, site := l.Table.Remove(address); site > l.firstSite {
		l.countFree(site, model.Amount{Bytes: size, Blocks: 1}, address == t.newest && site == t.newestSite)
	} else if site == 0 {
		l.noteStray(t.caller, address, "")
	}
}

func (t *Thread) freeInFull(stamp, address uint64) (block heap.Block, temporary bool) {
	l := t.ledger
	block, isLive := l.Table.Get(address)
	if !isLive {
		l.noteStray(t.caller, address, "")
		return block, false
	}
	l.Table.Remove(address)
	l.log(change{stamp, heap.Block{Address: address}})
	temporary = address == t.newest && block.Site == t.newestSite
	t.countEnd(block, temporary)
	return block, temporary
}

// countEnd follows the removal of a block from the table. The objects of a pool end with the block that they lie in.
func (t *Thread) countEnd(block heap.Block, temporary bool) {
	l := t.ledger
	t.releaseArena(block.Address, block.Size)
	if l.Inherited(block.Site) {
		return
	}
	if l.countFree(block.Site, l.weigh(block.Size), temporary); l.Totals.Interval > 1 {
		l.Totals.estimateFree(block.Size)
	}
	t.report(block, true)
}
