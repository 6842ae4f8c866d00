package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/heap"
	"memtrack/internal/model"
	"memtrack/internal/stacks"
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

// addObject first ends the objects of the same space that start inside the new one: their arena has been reset.
func (t *Thread) addObject(node stacks.Node, object heap.Block) (err error) {
	l, number := t.ledger, t.space
	if number == 0 {
		return fmt.Errorf("%w: an object has no space", wire.ErrCorrupt)
	}
	if object.Site, err = l.siteOf(node, l.tagOf(t.own().context(number))|wire.FunctionTrackAlloc); err != nil {
		return err
	}
	l.dropObjects(object.Address, object.Size, number)
	page := object.Address / wire.Page
	l.spaces.pages[page] = slices.Insert(l.spaces.pages[page], firstFrom(l.spaces.pages[page], object.Address), object)
	l.HasIgnored = l.HasIgnored || object.Ignored
	l.reconsider()

	s, amount := &l.sites[object.Site-l.firstSite], l.weigh(object.Size)
	s.touch(l.Totals.PeakBytes)
	s.allocated.Add(amount)
	l.spaces.list[number].allocated.Add(amount)
	l.spaces.list[number].add(amount.Bytes)
	return nil
}

// dropObjects ends the objects that start in a stretch of memory: those of one space, or with 0 those of all.
func (l *Ledger) dropObjects(start, size uint64, only int32) (dropped int) {
	end := start + max(size, 1)
	dropIn := func(page uint64) {
		objects := l.spaces.pages[page]
		from, to := firstFrom(objects, start), firstFrom(objects, end)
		kept := slices.DeleteFunc(objects[from:to], func(object heap.Block) bool {
			number := l.contextOf(object.Site).space
			if only != 0 && number != only {
				return false
			}
			s, amount := &l.sites[object.Site-l.firstSite], l.weigh(object.Size)
			s.touch(l.Totals.PeakBytes)
			s.freed.Add(amount)
			l.spaces.list[number].freed.Add(amount)
			l.spaces.list[number].live -= amount.Bytes
			dropped++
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

func (t *Thread) freeObject(address, caller uint64, name string) {
	// A fork does not know the objects that it inherits.
	if l := t.ledger; l.dropObjects(address, 1, l.spaces.named(name)) == 0 && l.firstSite == 0 {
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
