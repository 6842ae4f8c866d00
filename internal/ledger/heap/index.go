package heap

import (
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// An Index numbers a table's blocks and finds the one that holds an address. It is safe for concurrent use, and valid
// until the table changes. Some numbers may belong to no block.
type Index struct {
	// pages holds the small tier's and then the large tier's, each in the order of their addresses.
	pages        []indexedPage
	small, large directory
	// starts has the cells of an empty page, and then those of each page of the small tier.
	starts []startCell
	count  uint32
	// aligned is set if every block starts at a multiple of 8.
	aligned bool
	// Every block lies in [low, low+extent).
	low, extent uint64
	filter      *Filter
}

type indexedPage struct {
	*page
	number uint64
	// first is the number of the block in the page's first entry.
	first uint32
	shift uint8
}

// A directory is an open-addressed hash table of one tier's regions. That tier's pages are Index.pages[from:to].
type directory struct {
	cells    []directoryCell
	from, to int
}

type directoryCell struct {
	key uint64
	// places holds the index in Index.pages of each of the region's pages plus one, or 0 if there is no such page.
	places *[regionPages]uint32
}

func (d *directory) cell(key uint64) *directoryCell {
	mask := uint64(len(d.cells) - 1)
	for i := key * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if cell := &d.cells[i&mask]; cell.key == key || cell.places == nil {
			return cell
		}
	}
}

// place returns where a page is in Index.pages, or -1.
func (d *directory) place(number uint64) int {
	if places := d.cell(number >> regionBits).places; places != nil {
		return int(places[number%regionPages]) - 1
	}
	return -1
}

// Index numbers the blocks.
func (t *Table) Index() *Index {
	x := &Index{pages: make([]indexedPage, 0, t.small.pages+t.large.pages), low: math.MaxUint64}
	x.aligned = t.addressBits%(1<<smallShift) == 0
	x.small, x.large = x.addTier(&t.small), x.addTier(&t.large)
	x.listStarts()
	var high uint64
	for _, d := range []*directory{&x.small, &x.large} {
		if d.from < d.to {
			first, last := x.pages[d.from], x.pages[d.to-1]
			index, start := last.lastAtOrBefore(last.number, uint(last.shift), math.MaxUint64)
			x.low = min(x.low, first.number<<granuleBits<<first.shift)
			high = max(high, start+last.entries[index].size()+1)
		}
	}
	x.extent = high - min(x.low, high)
	x.fillFilter()
	return x
}

func (x *Index) fillFilter() {
	const smallPage = granules << smallShift
	bytes := uint64(x.small.to) * smallPage
	for _, p := range x.pages[x.large.from:] {
		for _, e := range p.entries {
			bytes += e.size()
		}
	}
	x.filter = NewFilter(bytes)
	for _, p := range x.pages[:x.small.to] {
		x.filter.Add(p.number*smallPage, smallPage+minLarge)
	}
	var blocks []Extent
	for _, p := range x.pages[x.large.from:] {
		blocks = p.appendExtents(blocks[:0])
		for _, block := range blocks {
			x.filter.Add(block.Address, block.Size)
		}
	}
}

// Filter returns one that has all the blocks.
func (x *Index) Filter() *Filter { return x.filter }

// MayHold is a quick test before Find. If it is false, no block holds the address.
func (x *Index) MayHold(address uint64) bool {
	return x.filter.MayHold(address) && address-x.low < x.extent
}

func (x *Index) addTier(t *tier) directory {
	d := directory{cells: make([]directoryCell, 4<<bits.Len(uint(len(t.regions)))), from: len(x.pages)}
	for _, key := range slices.Sorted(maps.Keys(t.regions)) {
		places := new([regionPages]uint32)
		*d.cell(key) = directoryCell{key, places}
		for i, p := range &t.regions[key].pages {
			if p == nil || p.live == 0 {
				continue
			}
			if p.epoch == t.epoch && int(p.live) < len(p.entries) {
				p.compact()
			}
			x.pages = append(x.pages, indexedPage{p, key<<regionBits | uint64(i), x.count, uint8(t.shift)})
			places[i] = uint32(len(x.pages))
			x.count += uint32(len(p.entries))
		}
	}
	d.to = len(x.pages)
	return d
}

// Len returns one more than the highest number.
func (x *Index) Len() uint32 { return x.count }

// Bounds returns a range of addresses outside which no block lies.
func (x *Index) Bounds() (low, extent uint64) { return x.low, x.extent }

// Find returns the number of the block that holds the address, and the offset in it.
func (x *Index) Find(address uint64) (id uint32, offset uint64, ok bool) {
	number := address >> (smallShift + granuleBits)
	place := x.small.place(number)
	if place >= 0 {
		p := &x.pages[place]
		if index, present := p.rank(address >> smallShift); present {
			// The entries are most of the table's memory, so the common case avoids a cache miss on them.
			if x.aligned && address%(1<<smallShift) == 0 && int(p.live) == len(p.entries) {
				return p.first + uint32(index), 0, true
			}
			if e := p.entries[index]; e.site != 0 && e.low() == address%(1<<lowBits) {
				return p.first + uint32(index), 0, true
			}
		}
		if id, offset, ok := p.find(address); ok {
			return id, offset, true
		}
	}
	// A small block that starts in the previous page can reach this far.
	if address%(granules<<smallShift) < minLarge {
		if place := x.small.place(number - 1); place >= 0 {
			if id, offset, ok := x.pages[place].find(address); ok {
				return id, offset, true
			}
		}
	}
	return x.findLarge(address)
}

func (x *Index) findLarge(address uint64) (id uint32, offset uint64, ok bool) {
	number := address >> (largeShift + granuleBits)
	place := x.large.place(number)
	if place < 0 {
		pages := x.pages[x.large.from:]
		place = x.large.from + sort.Search(len(pages), func(i int) bool { return pages[i].number > number }) - 1
	}
	for ; place >= x.large.from; place-- {
		p := &x.pages[place]
		if index, start := p.lastAtOrBefore(p.number, largeShift, address); index >= 0 {
			return p.first + uint32(index), address - start, holds(start, p.entries[index].size(), address)
		}
	}
	return 0, 0, false
}

func (p *indexedPage) find(address uint64) (id uint32, offset uint64, ok bool) {
	index, start := p.lastAtOrBefore(p.number, uint(p.shift), address)
	return p.first + uint32(index), address - start, index >= 0 && holds(start, p.entries[index].size(), address)
}

// Blocks yields the blocks whose numbers are in [from, to), with their numbers. Small blocks come before large ones,
// and each tier is in the order of addresses.
func (x *Index) Blocks(from, to uint32) iter.Seq2[uint32, Block] {
	return func(yield func(uint32, Block) bool) {
		start := sort.Search(len(x.pages), func(i int) bool { return x.pages[i].first > from }) - 1
		for _, p := range x.pages[max(start, 0):] {
			index := 0
			for word, used := range &p.used {
				for ; used != 0; used, index = used&(used-1), index+1 {
					id, e := p.first+uint32(index), p.entries[index]
					if id >= to {
						return
					}
					granule := p.number<<granuleBits + uint64(word*64+bits.TrailingZeros64(used))
					if id >= from && e.site != 0 && !yield(id, e.block(granule<<(p.shift&63)|e.low())) {
						return
					}
				}
			}
		}
	}
}

// Block returns the block with a number that Find or Blocks gave.
func (x *Index) Block(id uint32) Block {
	for _, block := range x.Blocks(id, id+1) {
		return block
	}
	return Block{}
}

// Overlapping yields the blocks that have an address in [start, end).
func (x *Index) Overlapping(start, end uint64) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		if id, offset, ok := x.Find(start); ok && offset > 0 && !yield(x.Block(id)) {
			return
		}
		for _, d := range []*directory{&x.small, &x.large} {
			pages := x.pages[d.from:d.to]
			first := sort.Search(len(pages), func(i int) bool {
				return (pages[i].number+1)<<granuleBits<<pages[i].shift > start
			})
			if first == len(pages) {
				continue
			}
			last := pages[len(pages)-1]
			for _, block := range x.Blocks(pages[first].first, last.first+uint32(len(last.entries))) {
				if block.Address >= end {
					break
				}
				if block.Address >= start && !yield(block) {
					return
				}
			}
		}
	}
}
