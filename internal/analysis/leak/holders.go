package leak

import (
	"slices"

	"memtrack/internal/model"
)

// holders says which definite blocks account for each indirect one.
type holders struct {
	// keys are those of the groups of definite blocks that point to anything.
	keys []groupKey
	// byBlock has, for each indirect block, 1 plus an index into keys. It has 0 for a block that only inherited ones hold.
	byBlock column
}

// findHolders gives each indirect block to one of the definite blocks that lead to it. A cycle needs no special care,
// since exactly one of its blocks is definite.
//
// A block that several hold goes to one that a report will list, if there is one: an unsuppressed one, and then one of
// the user's. Ties go as in markLost, so that the shares add up to IndirectBytes.
func findHolders(r *Result, how Grouping, rules *suppressions) *holders {
	type leader struct{ block, key uint32 }
	var byRank [3][]leader
	h, indexes, ranks := &holders{}, map[groupKey]uint32{}, []int{}
	for id, block := range r.blocksIn(definite) {
		if len(r.edgesOf(id)) == 0 || r.Inherited(block.Site) {
			continue
		}
		key := groupKey{site: block.Site, state: definite, rule: rules.of(id), test: how.testOf(block)}
		index, known := indexes[key]
		if !known {
			index = uint32(len(h.keys))
			indexes[key] = index
			h.keys, ranks = append(h.keys, key), append(ranks, how.rankOfHolder(key))
		}
		byRank[ranks[index]] = append(byRank[ranks[index]], leader{id, index})
	}
	if h.keys == nil {
		return nil
	}
	h.byBlock = r.newColumn()
	m := newMarker(r.graph)
	for _, leaders := range byRank {
		for _, l := range slices.Backward(leaders) {
			m.worklist.push(l.block)
			m.spread(func(_, to uint32) bool {
				if r.state(to) != indirect || h.byBlock.get(to) != 0 {
					return false
				}
				h.byBlock.set(to, l.key+1)
				return true
			})
		}
	}
	return h
}

// rankOfHolder is lowest for the definite blocks that are the most likely to be listed.
func (how Grouping) rankOfHolder(key groupKey) int {
	switch {
	case key.rule != 0:
		return 2
	case how.IsOwn != nil && !how.IsOwn(key.site):
		return 1
	}
	return 0
}

// A Part is the blocks of an indirect group that the blocks of one definite group account for.
type Part struct {
	Holder *Group
	model.Amount
}

// A partTally adds up the parts of indirect groups while the groups are still being made.
type partTally struct {
	holders *holders
	amounts map[partKey]*model.Amount
	order   []partKey
	// last spares most lookups, since neighbouring blocks are usually alike.
	last       partKey
	lastAmount *model.Amount
}

type partKey struct {
	group  *Group
	holder uint32
}

func (t *partTally) add(group *Group, id uint32, size uint64) {
	if t.holders == nil || t.holders.byBlock.get(id) == 0 {
		return
	}
	key := partKey{group, t.holders.byBlock.get(id) - 1}
	if key != t.last {
		t.last, t.lastAmount = key, t.amounts[key]
	}
	if t.lastAmount == nil {
		t.lastAmount = new(model.Amount)
		t.amounts[key], t.order = t.lastAmount, append(t.order, key)
	}
	t.lastAmount.Add(model.Amount{Bytes: size, Blocks: 1})
}

// finish gives the groups their parts.
func (t *partTally) finish(groups map[groupKey]*Group) {
	for _, key := range t.order {
		key.group.Parts = append(key.group.Parts, Part{groups[t.holders.keys[key.holder]], *t.amounts[key]})
	}
}
