package heap

// Holding returns the live block that holds an address, or the zero Block. It changes nothing, so it copies no page
// that a fork shares. [Index.Find] is faster for many lookups in a table that does not change.
func (t *Table) Holding(address uint64) (Block, bool) {
	if block, ok := t.small.holding(address, address-min(address, minLarge)); ok {
		return block, true
	}
	if block, ok := t.large.holding(address, 0); ok {
		return block, true
	}
	return Block{}, false
}

// holding searches backwards from the page of the address to that of low. Only the nearest block can hold the address.
func (t *tier) holding(address, low uint64) (Block, bool) {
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
					return p.entries[index].block(start), holds(start, p.entries[index].size(), address)
				}
			}
		}
	}
	return Block{}, false
}

// regionBefore returns the next key to search below key, unless that would be below low.
func (t *tier) regionBefore(key, low uint64) (before uint64, ok bool) {
	if key <= low+1 {
		return low, key > low
	}
	for other := range t.regions {
		if other >= low && other < key && other >= before {
			before, ok = other, true
		}
	}
	return before, ok
}
