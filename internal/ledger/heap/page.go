package heap

import "math/bits"

const (
	granuleBits = 9
	granules    = 1 << granuleBits

	sizeBits    = 42
	lowBits     = 9
	lowShift    = sizeBits
	ignoredBit  = 1 << (lowShift + lowBits)
	ordinalFrom = lowShift + lowBits + 1

	// MaxSize is the largest size that the table holds; a larger block is kept as this large.
	MaxSize    = 1<<sizeBits - 1
	maxOrdinal = 1<<(32+64-ordinalFrom) - 1
)

// An entry is a block in 16 bytes. The high bits of its address follow from its page and its granule.
type entry struct {
	// packed is the size, the address's low bits, the ignored flag and the ordinal's high bits.
	packed uint64
	// site is 0 in the entry of a freed block, which is kept because allocators soon reuse addresses.
	site       uint32
	ordinalLow uint32
}

func newEntry(address, size, ordinal uint64, site uint32, ignored bool) entry {
	ordinal = min(ordinal, maxOrdinal)
	e := entry{min(size, MaxSize) | address%(1<<lowBits)<<lowShift | ordinal>>32<<ordinalFrom, site, uint32(ordinal)}
	if ignored {
		e.packed |= ignoredBit
	}
	return e
}

func (e entry) size() uint64 { return e.packed & MaxSize }
func (e entry) low() uint64  { return e.packed >> lowShift % (1 << lowBits) }

func (e entry) ordinal() uint64 { return e.packed>>ordinalFrom<<32 | uint64(e.ordinalLow) }

func (e entry) block(address uint64) Block {
	return Block{
		Address: address, Size: e.size(), Site: e.site, Ignored: e.packed&ignoredBit != 0,
		Ordinal: e.ordinal(),
	}
}

// A page holds the blocks that start in 512 consecutive granules, at most one in each, in the order of their addresses.
type page struct {
	// used has a bit for each granule that has an entry. before[i] counts the bits in the words before used[i].
	used    [granules / 64]uint64
	before  [granules / 64]uint16
	entries []entry
	// epoch is that of the tier that may change the page.
	epoch uint32
	// live counts the entries of blocks that have not been freed.
	live uint32
}

// rank returns the index that a granule's entry has or would have, and whether it has one.
func (p *page) rank(granule uint64) (index int, present bool) {
	word, bit := granule/64%(granules/64), uint64(1)<<(granule%64)
	return int(p.before[word]) + bits.OnesCount64(p.used[word]&(bit-1)), p.used[word]&bit != 0
}

// granuleBefore returns the last used granule below the given one. The caller knows that there is one.
func (p *page) granuleBefore(granule uint64) uint64 {
	granule--
	word := granule / 64
	used := p.used[word] << (63 - granule%64) >> (63 - granule%64)
	for used == 0 {
		word--
		used = p.used[word]
	}
	return word*64 + uint64(bits.Len64(used)) - 1
}

// insert adds an entry for a granule that has none. There must be room.
func (p *page) insert(granule uint64, index int, e entry) {
	p.entries = p.entries[:len(p.entries)+1]
	if index < len(p.entries)-1 {
		copy(p.entries[index+1:], p.entries[index:])
	}
	p.entries[index] = e
	word := granule / 64 % (granules / 64)
	p.used[word] |= 1 << (granule % 64)
	for word++; word < granules/64; word++ {
		p.before[word]++
	}
}

// compact drops the entries of freed blocks.
func (p *page) compact() {
	from, to := 0, 0
	for word, used := range p.used {
		p.before[word] = uint16(to)
		for ; used != 0; used, from = used&(used-1), from+1 {
			if p.entries[from].site == 0 {
				p.used[word] &^= used & -used
				continue
			}
			p.entries[to] = p.entries[from]
			to++
		}
	}
	p.entries = p.entries[:to]
}

// holds reports whether a block holds an address. A block of size 0 holds its own address.
func holds(start, size, address uint64) bool { return address-start < max(size, 1) }

// lastAtOrBefore finds the page's last live block that starts at or before the address. The index is -1 if there is
// none. The caller supplies the page's number and its tier's shift.
func (p *page) lastAtOrBefore(number uint64, shift uint, address uint64) (index int, start uint64) {
	first := number << granuleBits
	granule := min(address>>(shift&63)-first, granules-1)
	index, present := p.rank(granule)
	if present {
		index++
	}
	for granule++; index > 0; {
		index--
		granule = p.granuleBefore(granule)
		e := p.entries[index]
		start = (first+granule)<<(shift&63) | e.low()
		if e.site != 0 && start <= address {
			return index, start
		}
	}
	return -1, 0
}
