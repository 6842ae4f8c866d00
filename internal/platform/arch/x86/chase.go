package x86

import "cmp"

const (
	chaseSteps = 160
	// An invented pointer is a serial number shifted left this far, so an address shows which pointer it was made from.
	inventedShift = 36
)

// waitedFor returns the load to charge for the time that the load first took. That is usually first itself.
//
// In a walk down a list, the first load from each node takes the cache miss, whichever member it reads. But the loop is
// really waiting for the link, without which it cannot go on. So waitedFor returns the load of the link if first is the
// earliest load from a node that was reached by a link, and the loop then reads the same link from that node whatever
// value first gave.
func (c *Code) waitedFor(first *instruction) *instruction {
	link, done := c.chased[first.PC]
	if !done {
		link = c.findLink(first)
		c.chased[first.PC] = link
	}
	return cmp.Or(link, first)
}

// findLink simulates the loop with an invented pointer for every unknown value, and returns the link's load or nil.
func (c *Code) findLink(first *instruction) *instruction {
	if first.use != loads || first.Memory.Index != NoRegister {
		return nil
	}
	// origin has, by serial number, the address of the data from which each invented pointer was loaded, or 0.
	origin, used := []uint64{0}, map[uint64]bool{}
	i, m := first, machine{}
	m.invent = func(address uint64) value {
		if i == first {
			return value{}
		}
		origin = append(origin, flagIf(i.touchesData() && i.Memory.Size == 8, address))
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
			if address.bits == wanted && i != first && i.use == loads && i.Memory.Size == 8 {
				return i
			}
			if i == first && !used[node] && node < uint64(len(origin)) && origin[node] != 0 {
				wanted = node<<inventedShift | origin[node]%(1<<inventedShift)
			}
			used[node] = true
		}
		if i.flow == branch {
			if _, certain := m.holds(i.condition); !certain {
				return nil
			}
			// The flags come from invented values. With them unknown, advance takes the path that stays in the loop.
			m.knownFlags = 0
		}
		i, _ = c.advance(&m, i)
		if i == nil {
			return nil
		}
	}
	return nil
}
