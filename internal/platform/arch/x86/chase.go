package x86

const (
	chaseSteps = 160
	// An invented pointer is a number shifted this far, so that the addresses made from it can be told from others.
	inventedShift = 36
)

// waitedFor returns the load that the time spent in another belongs to.
//
// In a walk down a list, the first load from each node takes the cache miss, whichever member it reads. But what the
// loop waits for is the link, without which it cannot go on. So if a load is the first through a pointer that was itself
// read from a node, and the same link is then read from the new node whatever the load gave, that link is returned.
func (c *Code) waitedFor(first *instruction) *instruction {
	link, done := c.chased[first.pc]
	if !done {
		link = c.findLink(first)
		c.chased[first.pc] = link
	}
	if link == nil {
		return first
	}
	return link
}

// findLink runs the loop on invented values.
func (c *Code) findLink(first *instruction) *instruction {
	if first.use != loads || first.memory.index != none {
		return nil
	}
	// origin holds the address from which each invented pointer was read as data, or 0.
	origin, used := []uint64{0}, map[uint64]bool{}
	i, m := first, machine{}
	m.invent = func(address uint64) value {
		if i == first {
			return value{}
		}
		origin = append(origin, flagIf(i.touchesData() && i.memory.size == 8, address))
		return known(uint64(len(origin)-1) << inventedShift)
	}
	for r := range m.registers {
		origin = append(origin, 0)
		m.registers[r] = known(uint64(len(origin)-1) << inventedShift)
	}
	var wanted uint64
	for range chaseSteps {
		if address := m.address(i); i.touchesData() && address.known {
			node := address.bits >> inventedShift
			if address.bits == wanted && i != first && i.use == loads && i.memory.size == 8 {
				return i
			}
			if i == first && !used[node] && node < uint64(len(origin)) && origin[node] != 0 {
				wanted = node<<inventedShift | origin[node]%(1<<inventedShift)
			}
			used[node] = true
		}
		if _, certain := m.holds(i.condition); i.flow == branch && !certain {
			return nil
		}
		if i.flow == branch {
			m.knownFlags = 0
		}
		if i, _ = c.advance(&m, i); i == nil {
			return nil
		}
	}
	return nil
}
