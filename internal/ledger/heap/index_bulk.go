package heap

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// A startCell covers 512 bytes of the small tier. It has a bit for each multiple of 16 at which a block starts, and the
// number of the first such block. A page's cells fill one cache line, where its own record takes three.
type startCell struct{ starts, first uint32 }

const (
	startShift    = 4
	startsPerCell = 32
	cellsPerPage  = granules / 64
)

// NoBlock is what [Index.FindStarts] says of an address that it cannot settle.
const NoBlock = math.MaxUint32

// listStarts fills the cells of the pages whose entries are all live and start at multiples of 16.
func (x *Index) listStarts() {
	const oddGranules = 0xaaaa_aaaa_aaaa_aaaa
	// The first cells stand for every missing page.
	x.starts = make([]startCell, (x.small.to+1)*cellsPerPage)
	for i, p := range x.pages[:x.small.to] {
		var all uint64
		for _, used := range &p.used {
			all |= used
		}
		if !x.aligned || all&oddGranules != 0 || int(p.live) != len(p.entries) {
			continue
		}
		for word, used := range &p.used {
			x.starts[(i+1)*cellsPerPage+word] = startCell{evenBits(used), p.first + uint32(p.before[word])}
		}
	}
}

// evenBits packs a word whose odd bits are clear.
func evenBits(word uint64) uint32 {
	word = (word | word>>1) & 0x3333_3333_3333_3333
	word = (word | word>>2) & 0x0f0f_0f0f_0f0f_0f0f
	word = (word | word>>4) & 0x00ff_00ff_00ff_00ff
	word = (word | word>>8) & 0x0000_ffff_0000_ffff
	return uint32(word | word>>16)
}

// FindStarts is a quick Find for the commonest pointers, those to the start of a small block. It sets ids[i] to the
// number of the block that starts at words[at[i]], or else to NoBlock, and only Find can then tell.
func (x *Index) FindStarts(ids []uint32, words []uint64, at []uint32) {
	var cells [256]startCell
	for len(at) > 0 {
		count := min(len(at), len(cells))
		x.small.placeCells(ids[:count], words, at[:count])
		// This loop is so short that the processor waits for dozens of its cache misses at once.
		for i, place := range ids[:count] {
			cells[i] = x.starts[place]
		}
		for i, cell := range cells[:count] {
			bit := uint32(1) << (words[at[i]] >> startShift % startsPerCell)
			ids[i] = NoBlock
			if cell.starts&bit != 0 {
				ids[i] = cell.first + uint32(bits.OnesCount32(cell.starts&(bit-1)))
			}
		}
		ids, at = ids[count:], at[count:]
	}
}

// placeCells sets places[i] to the index in Index.starts of the cell for words[at[i]], or of an empty one.
func (d *directory) placeCells(places []uint32, words []uint64, at []uint32) {
	small, places := *d, places[:len(at)]
	for i, index := range at {
		address, place := words[index], uint32(0)
		number := address >> (smallShift + granuleBits)
		if pages := small.cell(number >> regionBits).places; pages != nil && address%(1<<startShift) == 0 {
			place = pages[number%regionPages]*cellsPerPage + uint32(address>>startShift/startsPerCell%cellsPerPage)
		}
		places[i] = place
	}
}

// An Extent is the part of a Block that a pass over the whole heap needs, with the block's number.
type Extent struct {
	Address, Size uint64
	ID, Site      uint32
}

// AppendExtents appends the blocks that Blocks would yield, in a fraction of the time.
func (x *Index) AppendExtents(list []Extent, from, to uint32) []Extent {
	start := sort.Search(len(x.pages), func(i int) bool { return x.pages[i].first > from }) - 1
	for _, p := range x.pages[max(start, 0):] {
		if p.first >= to {
			break
		}
		before := len(list)
		list = p.appendExtents(list)
		if p.first < from || p.first+uint32(len(p.entries)) > to {
			kept := slices.DeleteFunc(list[before:], func(e Extent) bool { return e.ID < from || e.ID >= to })
			list = list[:before+len(kept)]
		}
	}
	return list
}

func (p *indexedPage) appendExtents(list []Extent) []Extent {
	entries, count, index := p.entries, len(list), 0
	list = slices.Grow(list, len(entries))[:count+len(entries)]
	first, shift := p.first, p.shift&63
	for word, used := range &p.used {
		base := p.number<<granuleBits + uint64(word*64)
		for ; used != 0; used, index = used&(used-1), index+1 {
			if e := entries[index]; e.site != 0 {
				extent := &list[count]
				extent.Address, extent.Size = (base+uint64(bits.TrailingZeros64(used)))<<shift|e.low(), e.size()
				extent.ID, extent.Site = first+uint32(index), e.site
				count++
			}
		}
	}
	return list[:count]
}

// Prefixes returns, in order, the values of the bits from shift upward in the addresses at which blocks start. A
// prefix must cover at least a page of either tier.
func (x *Index) Prefixes(shift uint) (prefixes []uint64) {
	for _, p := range x.pages {
		prefix := p.number << granuleBits << p.shift >> shift
		if len(prefixes) == 0 || prefix != prefixes[len(prefixes)-1] {
			prefixes = append(prefixes, prefix)
		}
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}
