// Package heap is the table of a process's live blocks.
//
// The table is paged by address. So an allocation touches memory close to that of the previous one, a scan finds the
// blocks already sorted, and a fork shares pages until one side writes to them.
//
// Addresses are divided into granules, in each of which at most one block can start. 512 granules make a page, and 512
// pages make a region. There are two tiers of these: one has granules of 8 bytes for blocks under 256 bytes, and the
// other has granules of 256 bytes for the larger blocks. So at either size, several blocks share the cost of a page.
package heap

import (
	"maps"
	"slices"
	"sync/atomic"
)

const (
	smallShift = 3
	largeShift = 8
	// minLarge is the size from which no two blocks can start in the same granule of the large tier.
	minLarge = 1 << largeShift

	regionBits  = 9
	regionPages = 1 << regionBits
	// minSweep is the fewest pages that a tier gains between two sweeps for empty ones.
	minSweep = 1024
)

// A Block is one live allocation.
type Block struct {
	Address, Size uint64
	// Ordinal counts the allocating thread's allocations from 1.
	Ordinal uint64
	// Site says where the block was allocated. The caller chooses the number, which must not be 0.
	Site    uint32
	Ignored bool
}

type region struct {
	pages [regionPages]*page
	epoch uint32
}

type tier struct {
	// shift turns an address into a granule.
	shift uint
	// epoch marks the regions and pages that the tier may change. It shares the others with forks, and must copy them.
	epoch   uint32
	regions map[uint64]*region
	// recent caches lookups in regions. It holds only regions that the tier may change.
	recent [32]struct {
		key    uint64
		region *region
	}
	// The next sweep is due when the count of pages reaches sweepAt.
	pages, sweepAt int
	// outgrown keeps one discarded array of entries for each capacity, because the next page to grow will need it.
	outgrown [][]entry
}

// A Table is the live blocks of one process. It is not safe for concurrent use, but its forks are independent of it.
type Table struct {
	small, large tier
	// addressBits has every bit that was ever set in an address.
	addressBits uint64
}

var lastEpoch atomic.Uint32

// New returns an empty table.
func New() *Table {
	epoch := lastEpoch.Add(1)
	return &Table{
		small: tier{shift: smallShift, epoch: epoch, regions: map[uint64]*region{}, sweepAt: minSweep},
		large: tier{shift: largeShift, epoch: epoch, regions: map[uint64]*region{}, sweepAt: minSweep},
	}
}

// Fork returns a table with the same blocks. It copies only one pointer for each 2 MiB of the heap's extent.
func (t *Table) Fork() *Table {
	child := New()
	child.addressBits = t.addressBits
	epoch := lastEpoch.Add(1)
	for _, pair := range [][2]*tier{{&t.small, &child.small}, {&t.large, &child.large}} {
		from, to := pair[0], pair[1]
		to.regions, to.pages, to.sweepAt = maps.Clone(from.regions), from.pages, from.sweepAt
		from.epoch = epoch
		clear(from.recent[:])
	}
	return child
}

// Add records a block. If it replaces a live one, whose free was never seen, Add returns the old size and site.
func (t *Table) Add(address, size, ordinal uint64, site uint32, ignored bool) (oldSize uint64, oldSite uint32) {
	tier := &t.small
	if size >= minLarge {
		tier = &t.large
	}
	t.addressBits |= address
	e := newEntry(address, size, ordinal, site, ignored)
	granule := address >> (tier.shift & 63)
	p := tier.cached(granule)
	if p == nil {
		p = tier.writable(granule, true)
	}
	index, present := p.rank(granule)
	if !present {
		tier.insert(p, granule, index, e)
		return 0, 0
	}
	old := p.entries[index]
	p.entries[index] = e
	if old.site == 0 {
		p.live++
	}
	return old.size(), old.site
}

// Remove forgets the block that starts at the address, and returns its size, ordinal and site. The site is 0 if there
// is none.
func (t *Table) Remove(address uint64) (size, ordinal uint64, site uint32) {
	p, e := t.small.find(address)
	if e == nil {
		p, e = t.large.find(address)
	}
	if e == nil {
		return 0, 0, 0
	}
	site, e.site = e.site, 0
	p.live--
	return e.size(), e.ordinal(), site
}

// Get returns the block that starts at the address.
func (t *Table) Get(address uint64) (Block, bool) {
	for _, tier := range [...]*tier{&t.small, &t.large} {
		if _, e := tier.find(address); e != nil {
			return e.block(address), true
		}
	}
	return Block{}, false
}

// Ignore marks the block that holds the address, if there is one.
func (t *Table) Ignore(address uint64) {
	block, ok := t.Get(address)
	if !ok {
		block, ok = t.Holding(address)
	}
	if ok {
		t.Add(block.Address, block.Size, block.Ordinal, block.Site, true)
	}
}

// cached returns the granule's page if its region is in recent and the page may be changed, and otherwise nil.
func (t *tier) cached(granule uint64) *page {
	key := granule >> (granuleBits + regionBits)
	if recent := &t.recent[recentIndex(key)]; recent.key == key && recent.region != nil {
		if p := recent.region.pages[granule>>granuleBits%regionPages]; p != nil && p.epoch == t.epoch {
			return p
		}
	}
	return nil
}

// recentIndex folds in higher bits, because glibc's arenas lie 64 MiB apart.
func recentIndex(key uint64) uint64 { return (key ^ key>>5) % 32 }

// find returns the writable entry of the live block that starts at the address, or nil.
func (t *tier) find(address uint64) (*page, *entry) {
	granule := address >> (t.shift & 63)
	p := t.cached(granule)
	if p == nil {
		p = t.writable(granule, false)
		if p == nil {
			return nil, nil
		}
	}
	if index, present := p.rank(granule); present {
		if e := &p.entries[index]; e.site != 0 && e.low() == address%(1<<lowBits) {
			return p, e
		}
	}
	return nil, nil
}

// writable returns the granule's page, copied first if it is shared. Without create, it returns nil for a missing one.
func (t *tier) writable(granule uint64, create bool) *page {
	if create && t.pages >= t.sweepAt {
		t.sweep()
	}
	key := granule >> (granuleBits + regionBits)
	recent := &t.recent[recentIndex(key)]
	if recent.key != key || recent.region == nil {
		if !create && t.regions[key] == nil {
			return nil
		}
		recent.key, recent.region = key, t.ownRegion(key)
	}
	place := &recent.region.pages[granule>>granuleBits%regionPages]
	switch p := *place; {
	case p == nil && create:
		*place = &page{epoch: t.epoch}
		t.pages++
	case p != nil && p.epoch != t.epoch:
		copied := *p
		copied.epoch, copied.entries = t.epoch, slices.Clip(slices.Clone(p.entries))
		*place = &copied
	}
	return *place
}

func (t *tier) ownRegion(key uint64) *region {
	r := t.regions[key]
	if r != nil && r.epoch == t.epoch {
		return r
	}
	own := &region{epoch: t.epoch}
	if r != nil {
		own.pages = r.pages
	}
	t.regions[key] = own
	return own
}

func (t *tier) insert(p *page, granule uint64, index int, e entry) {
	if length := len(p.entries); length == cap(p.entries) {
		if int(p.live) < length-length/4 {
			p.compact()
			index, _ = p.rank(granule)
		} else {
			t.grow(p, granule%granules)
		}
	}
	p.insert(granule, index, e)
	p.live++
}

func (t *tier) grow(p *page, granule uint64) {
	length := len(p.entries)
	capacity := length + max(4, length/2)
	if index, _ := p.rank(granule); index == length && length >= 4 && granule > 0 {
		// The allocator is working its way up the page, and will probably fill the rest of it as densely.
		capacity = min(max(length*granules/int(granule), length+4), 8*length)
	}
	capacity = min((capacity+3)&^3, granules)
	if t.outgrown == nil {
		t.outgrown = make([][]entry, granules/4+1)
	}
	grown := t.outgrown[capacity/4]
	t.outgrown[capacity/4] = nil
	if grown == nil {
		grown = make([]entry, 0, capacity)
	}
	grown = append(grown[:0], p.entries...)
	if length > 0 && length%4 == 0 {
		t.outgrown[length/4] = p.entries
	}
	p.entries = grown
}

// sweep drops empty pages, so that a heap that wanders through the address space does not grow the table.
func (t *tier) sweep() {
	clear(t.recent[:])
	t.pages = 0
	for key, r := range t.regions {
		kept := 0
		for i, p := range &r.pages {
			switch {
			case p == nil:
			case p.live > 0:
				kept++
			default:
				r = t.ownRegion(key)
				r.pages[i] = nil
			}
		}
		t.pages += kept
		if kept == 0 {
			delete(t.regions, key)
		}
	}
	t.sweepAt = t.pages + max(t.pages/2, minSweep)
}
