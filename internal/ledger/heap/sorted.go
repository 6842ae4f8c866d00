package heap

import "math/bits"

// AddSorted is Add for many blocks, and is much faster if they are in the order of their addresses. It calls replaced
// with the size and the site of each live block that it replaces.
func (t *Table) AddSorted(blocks []Block, replaced func(size uint64, site uint32)) {
	for len(blocks) > 0 {
		count := max(1, countInPage(blocks))
		if first := &blocks[0]; first.Size >= minLarge || !t.fillEmptyPage(blocks[:count]) {
			for _, b := range blocks[:count] {
				if size, site := t.Add(b.Address, b.Size, b.Ordinal, b.Site, b.Ignored); site != 0 {
					replaced(size, site)
				}
			}
		}
		blocks = blocks[count:]
	}
}

// countInPage returns how many of the first blocks are small, and in rising granules of one page.
func countInPage(blocks []Block) int {
	next := blocks[0].Address >> smallShift
	end := next | (granules - 1)
	for i := range blocks {
		granule := blocks[i].Address >> smallShift
		if granule < next || granule > end || blocks[i].Size >= minLarge {
			return i
		}
		next = granule + 1
	}
	return len(blocks)
}

// fillEmptyPage adds blocks that countInPage has accepted, unless their page has live ones.
func (t *Table) fillEmptyPage(blocks []Block) bool {
	p := t.small.writable(blocks[0].Address>>smallShift, true)
	if p.live > 0 {
		return false
	}
	entries := p.entries[:0]
	if cap(entries) < len(blocks) {
		entries = make([]entry, 0, len(blocks))
	}
	*p = page{epoch: p.epoch, entries: entries[:len(blocks)], live: uint32(len(blocks))}
	var addressBits uint64
	for i := range blocks {
		b := &blocks[i]
		granule := b.Address >> smallShift % granules
		p.used[granule/64] |= 1 << (granule % 64)
		p.entries[i] = newEntry(b.Address, b.Size, b.Ordinal, b.Site, b.Ignored)
		addressBits |= b.Address
	}
	t.addressBits |= addressBits
	for word := 1; word < len(p.used); word++ {
		p.before[word] = p.before[word-1] + uint16(bits.OnesCount64(p.used[word-1]))
	}
	return true
}
