package leak

// heldByOwn says for each block whether it is indirect, and held by a definite block of the user's. It may return nil
// if there is no such block.
func (r *Result) heldByOwn(how Grouping, rules *suppressions) (held []bool) {
	if how.IsOwn == nil || len(r.held) == 0 {
		return nil
	}
	m, own := newMarker(r.graph), map[uint32]bool{}
	for id, block := range r.blocksIn(definite) {
		if len(r.edgesOf(id)) == 0 || r.Inherited(block.Site) {
			continue
		}
		if _, known := own[block.Site]; !known {
			own[block.Site] = how.IsOwn(block.Site)
		}
		if own[block.Site] {
			m.worklist.push(id)
		}
	}
	held = make([]bool, len(r.nodes))
	m.spread(func(from, to uint32) bool {
		// If a suppressed block holds one that is not, that one is reported on account of another holder.
		if held[to] || r.state(to) != indirect || rules.of(from) != 0 && rules.of(to) == 0 {
			return false
		}
		held[to] = true
		return true
	})
	return held
}
