package ledger

import (
	"maps"
	"slices"
	"sort"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/wire"
)

// Spaces beyond this count are reported together.
const (
	maxNamedSpaces = 4096
	laterSpaces    = "later spaces"
)

// Pools holds the objects that the program's own allocators hand out. They are kept apart from the table of heap
// blocks, because an object may start at the same address as the block that it lies in.
type Pools struct {
	counters *Counters
	// spaces has an entry for each pool. Entry 0 stands for the heap, and counts nothing.
	spaces  []space
	numbers map[string]int32
	// pages holds the objects that start in each page, sorted by address.
	pages   map[uint64][]heap.Block
	retired retiredWords
}

func newPools(counters *Counters) Pools {
	return Pools{
		counters: counters, spaces: make([]space, 1), numbers: map[string]int32{}, pages: map[uint64][]heap.Block{},
		retired: retiredWords{},
	}
}

// A space counts the objects of one pool.
type space struct {
	name             string
	bytes            gauge
	allocated, freed model.Amount
}

// An arena is memory that has been given back, with the objects that were in it.
type arena struct {
	start   uint64
	objects []heap.Block
}

func (p *Pools) exist() bool   { return len(p.spaces) > 1 }
func (p *Pools) isEmpty() bool { return len(p.pages) == 0 }

// number returns the number of a space, and adds the space if it is new.
func (p *Pools) number(name string) int32 {
	if p.numbers[name] == 0 && len(p.spaces) > maxNamedSpaces {
		name = laterSpaces
	}
	if p.numbers[name] == 0 {
		p.numbers[name] = int32(len(p.spaces))
		p.spaces = append(p.spaces, space{name: name})
	}
	return p.numbers[name]
}

func (p *Pools) spaceOf(object heap.Block) int32 {
	sites := p.counters.sites
	return sites.contextOf(sites.get(object.Site)).space
}

// changeSite returns the site of an object, whose live amount the caller is about to change.
func (p *Pools) changeSite(object heap.Block) *site {
	s := p.counters.sites.get(object.Site)
	s.savePeaks(p.counters.totals.PeakBytes, p.spaces[p.spaceOf(object)].bytes.peak)
	return s
}

// firstFrom returns the index of the first object that starts at or after an address.
func firstFrom(objects []heap.Block, address uint64) int {
	return sort.Search(len(objects), func(i int) bool { return objects[i].Address >= address })
}

func (p *Pools) insert(object heap.Block) {
	page := object.Address / wire.Page
	p.pages[page] = slices.Insert(p.pages[page], firstFrom(p.pages[page], object.Address), object)
}

// add first ends the objects of the same space that start inside the new one, since their arena must have been reset.
func (p *Pools) add(object heap.Block) {
	number := p.spaceOf(object)
	p.drop(object.Address, object.Size, func(other heap.Block) bool { return p.spaceOf(other) == number })
	p.put(object)
}

// put adds an object, whatever others it overlaps.
func (p *Pools) put(object heap.Block) {
	number := p.spaceOf(object)
	p.insert(object)
	p.retired.remove(object.Address, object.Size)
	amount := p.counters.weigh(object.Size)
	p.changeSite(object).allocated.Add(amount)
	p.spaces[number].allocated.Add(amount)
	p.spaces[number].bytes.add(amount.Bytes)
}

// remove ends just one object, and reports whether it was live.
func (p *Pools) remove(object heap.Block) bool {
	return object.Site != 0 && p.drop(object.Address, 1, func(other heap.Block) bool { return other == object }) != nil
}

// free ends an object and the smaller ones that lie in it. It reports whether the object was live.
func (p *Pools) free(address uint64, space string) bool {
	number := p.number(space)
	freed := p.drop(address, 1, func(object heap.Block) bool { return p.spaceOf(object) == number })
	for _, outer := range freed {
		p.drop(outer.Address, outer.Size, func(inner heap.Block) bool { return inner.Size < outer.Size })
	}
	return len(freed) > 0
}

// drop ends and returns the objects that start in a range of memory and pass a test. A nil test passes them all.
func (p *Pools) drop(start, size uint64, passes func(heap.Block) bool) (dropped []heap.Block) {
	end := start + max(size, 1)
	dropIn := func(page uint64) {
		objects := p.pages[page]
		from, to := firstFrom(objects, start), firstFrom(objects, end)
		kept := slices.DeleteFunc(objects[from:to], func(object heap.Block) bool {
			if passes != nil && !passes(object) {
				return false
			}
			p.countFreed(object, p.counters.weigh(object.Size))
			dropped = append(dropped, object)
			return true
		})
		objects = slices.Delete(objects, from+len(kept), to)
		if len(objects) > 0 {
			p.pages[page] = objects
		} else {
			delete(p.pages, page)
		}
	}
	// Visit the pages of the range, or the pages that have objects, whichever are fewer.
	if first, last := start/wire.Page, (end-1)/wire.Page; last-first < uint64(len(p.pages)) {
		for page := first; page <= last; page++ {
			dropIn(page)
		}
	} else {
		for page := range p.pages {
			dropIn(page)
		}
	}
	return dropped
}

func (p *Pools) countFreed(object heap.Block, amount model.Amount) {
	p.changeSite(object).freed.Add(amount)
	space := &p.spaces[p.spaceOf(object)]
	space.freed.Add(amount)
	space.bytes.live -= amount.Bytes
}

// release ends the objects in memory that is given back. It saves them, in case the memory is only being resized.
func (p *Pools) release(saved *arena, start, size uint64) {
	saved.objects = nil
	if len(p.retired) > 0 {
		p.retired.remove(start, size)
	}
	if !p.isEmpty() {
		*saved = arena{start, p.drop(start, size, nil)}
	}
}

// restore follows a resize. If that left the memory where it was, the saved objects that still fit are live again.
func (p *Pools) restore(saved *arena, start, size uint64) {
	for _, object := range saved.objects {
		if start == saved.start && object.Address+object.Size <= start+size {
			p.countFreed(object, negated(p.counters.weigh(object.Size)))
			p.insert(object)
		}
	}
	saved.objects = nil
}

func (p *Pools) objects() (objects []heap.Block) {
	for _, page := range slices.Sorted(maps.Keys(p.pages)) {
		objects = append(objects, p.pages[page]...)
	}
	return objects
}

// Spaces returns the totals of each pool.
func (p *Pools) Spaces() (list []model.Space) {
	for _, s := range p.spaces[1:] {
		allocations, frees := p.counters.rounded(s.allocated).Blocks, p.counters.rounded(s.freed).Blocks
		list = append(list, model.Space{
			Name: s.name, Allocations: allocations, Frees: frees, AllocatedBytes: s.allocated.Bytes,
			PeakBytes: s.bytes.peak, LiveBytes: s.bytes.live, LiveBlocks: allocations - frees,
		})
	}
	return list
}
