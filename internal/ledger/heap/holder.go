package heap

// Holding returns the live block that holds an address. It changes nothing, so it copies no page that a fork shares.
func (t *Table) Holding(address uint64) (Block, bool) {
	if block, ok := t.small.lastBetween(address-min(address, minLarge), address); ok && holds(block.Address, block.Size, address) {
		return block, true
	}
	if block, ok := t.large.lastBetween(0, address); ok && holds(block.Address, block.Size, address) {
		return block, true
	}
	return Block{}, false
}

// lastBetween returns the last live block that starts at or before the address, from the page of low onward.
func (t *tier) lastBetween(low, address uint64) (Block, bool) {
	first, last := low>>t.shift>>granuleBits, address>>t.shift>>granuleBits
	for key, more := last>>regionBits, true; more; key, more = t.regionBefore(key, first>>regionBits) {
		r := t.regions[key]
		if r == nil {
			continue
		}
		base := key << regionBits
		for end := min(last+1, base+regionPages); end > max(first, base); end-- {
			if p := r.pages[end-1-base]; p != nil && p.live > 0 {
				if index, start := p.lastAtOrBefore(end-1, t.shift, address); index >= 0 {
					return p.entries[index].block(start), true
				}
			}
		}
	}
	return Block{}, false
}

// regionBefore returns the highest key that is below one and at least another.
func (t *tier) regionBefore(key, least uint64) (before uint64, ok bool) {
	if key <= least+1 {
		return least, key > least
	}
	for other := range t.regions {
		if other >= least && other < key && other >= before {
			before, ok = other, true
		}
	}
	return before, ok
}
