package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// Spaces beyond this count are reported together.
const (
	namedSpaces = 4096
	laterSpaces = "later spaces"
)

type space struct {
	gauge
	name             string
	allocated, freed model.Amount
}

// spaces holds the objects of the program's pools. They are kept apart from the live table, because an object may
// start where the block that it lies in does.
type spaces struct {
	// list starts with the heap, for which nothing is counted here.
	list    []space
	numbers map[string]int32
	// pages holds the objects that start in each page, by address.
	pages map[uint64][]heap.Block
}

func (s *spaces) named(name string) int32 {
	if _, known := s.numbers[name]; !known && len(s.list) > namedSpaces {
		name = laterSpaces
	}
	if s.numbers[name] == 0 {
		s.numbers[name], s.list = int32(len(s.list)), append(s.list, space{name: name})
	}
	return s.numbers[name]
}

func firstFrom(objects []heap.Block, address uint64) int {
	at, _ := slices.BinarySearchFunc(objects, address, func(object heap.Block, address uint64) int { return cmp.Compare(object.Address, address) })
	return at
}

func (s *spaces) insert(object heap.Block) {
	page := object.Address / wire.Page
	s.pages[page] = slices.Insert(s.pages[page], firstFrom(s.pages[page], object.Address), object)
}

func (l *Ledger) inSpace(number int32) func(heap.Block) bool {
	return func(object heap.Block) bool { return l.contextOf(object.Site).space == number }
}

// addObject first ends the objects of the same space that start inside the new one: their arena has been reset.
func (t *Thread) addObject(node stacks.Node, object heap.Block) (err error) {
	l, number := t.ledger, t.space
	if number == 0 {
		return fmt.Errorf("%w: an object has no space", wire.ErrCorrupt)
	}
	if object.Site, err = l.siteOf(node, l.tagOf(t.own().context(number))|wire.FunctionTrackAlloc); err != nil {
		return err
	}
	l.dropObjects(object.Address, object.Size, l.inSpace(number))
	l.spaces.insert(object)
	l.HasIgnored = l.HasIgnored || object.Ignored
	l.reconsider()

	s, amount := &l.sites[object.Site-l.firstSite], l.weigh(object.Size)
	s.touch(l.Totals.PeakBytes)
	s.allocated.Add(amount)
	l.spaces.list[number].allocated.Add(amount)
	l.spaces.list[number].add(amount.Bytes)
	return nil
}

// dropObjects ends the objects that start in a stretch of memory and pass a test, which may be nil.
func (l *Ledger) dropObjects(start, size uint64, passes func(heap.Block) bool) (dropped []heap.Block) {
	end := start + max(size, 1)
	dropIn := func(page uint64) {
		objects := l.spaces.pages[page]
		from, to := firstFrom(objects, start), firstFrom(objects, end)
		kept := slices.DeleteFunc(objects[from:to], func(object heap.Block) bool {
			if passes != nil && !passes(object) {
				return false
			}
			l.countObjectEnd(object, l.weigh(object.Size))
			dropped = append(dropped, object)
			return true
		})
		if objects = slices.Delete(objects, from+len(kept), to); len(objects) > 0 {
			l.spaces.pages[page] = objects
		} else {
			delete(l.spaces.pages, page)
		}
	}
	if first, last := start/wire.Page, (end-1)/wire.Page; last-first < uint64(len(l.spaces.pages)) {
		for page := first; page <= last; page++ {
			dropIn(page)
		}
	} else {
		for page := range l.spaces.pages {
			dropIn(page)
		}
	}
	return dropped
}

func (l *Ledger) countObjectEnd(object heap.Block, amount model.Amount) {
	s, in := &l.sites[object.Site-l.firstSite], &l.spaces.list[l.contextOf(object.Site).space]
	s.touch(l.Totals.PeakBytes)
	s.freed.Add(amount)
	in.freed.Add(amount)
	in.live -= amount.Bytes
}

// releaseArena ends the objects in memory that is given back. The thread remembers them in case it is only being resized.
func (t *Thread) releaseArena(start, size uint64) {
	if t.arena.objects = nil; len(t.ledger.spaces.pages) > 0 {
		t.arena.start, t.arena.objects = start, t.ledger.dropObjects(start, size, nil)
	}
}

// keepArena follows a resize. If that has left the memory where it was, the objects that still fit live on.
func (t *Thread) keepArena(start, size uint64) {
	for _, object := range t.arena.objects {
		if l := t.ledger; start == t.arena.start && object.Address+object.Size <= start+size {
			amount := l.weigh(object.Size)
			l.countObjectEnd(object, model.Amount{Bytes: -amount.Bytes, Blocks: -amount.Blocks})
			l.spaces.insert(object)
		}
	}
	t.arena.objects = nil
}

// freeObject also ends the smaller objects that lie in the one that is freed.
func (t *Thread) freeObject(address, caller uint64, name string) {
	l := t.ledger
	freed := l.dropObjects(address, 1, l.inSpace(l.spaces.named(name)))
	for _, outer := range freed {
		l.dropObjects(outer.Address, outer.Size, func(inner heap.Block) bool { return inner.Size < outer.Size })
	}
	// A fork does not know the objects that it inherits.
	if len(freed) == 0 && l.firstSite == 0 {
		l.noteStray(caller, address, name)
	}
}

// Objects returns the live objects of all pools, by address.
func (l *Ledger) Objects() (objects []heap.Block) {
	for _, page := range slices.Sorted(maps.Keys(l.spaces.pages)) {
		objects = append(objects, l.spaces.pages[page]...)
	}
	return objects
}

// Spaces returns the totals of each pool.
func (l *Ledger) Spaces() (list []model.Space) {
	for _, s := range l.spaces.list[1:] {
		allocations, frees := l.whole(s.allocated).Blocks, l.whole(s.freed).Blocks
		list = append(list, model.Space{
			Name: s.name, Allocations: allocations, Frees: frees, AllocatedBytes: s.allocated.Bytes,
			PeakBytes: s.peak, LiveBytes: s.live, LiveBlocks: allocations - frees,
		})
	}
	return list
}
