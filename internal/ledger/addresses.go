package ledger

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/wire"
)

// An addressSpace holds what a process has said about ranges of its memory. [View] describes each kind.
type addressSpace struct {
	claims [wire.OwnerMemtrack + 1]span.Set
	mapped span.Journal
	// rootRegions counts how often each region is registered.
	rootRegions map[span.Range]int
}

// claim gives a range to one wire.Owner, and takes it from the others.
func (a *addressSpace) claim(r span.Range, owner uint64) {
	for other, set := range a.claims {
		switch {
		case other == wire.OwnerNobody:
		case uint64(other) == owner:
			a.claims[other] = set.With(r)
		default:
			a.claims[other] = set.Without(span.Of(r))
		}
	}
}

func (a *addressSpace) changeRootRegion(r span.Range, add bool) {
	switch {
	case add:
		a.rootRegions[r]++
	case a.rootRegions[r] > 1:
		a.rootRegions[r]--
	default:
		delete(a.rootRegions, r)
	}
}

func (a *addressSpace) registered() span.Set {
	return span.Of(slices.Collect(maps.Keys(a.rootRegions))...)
}

// forChild returns the address space of a fork, which inherits the given mappings.
func (a *addressSpace) forChild(mapped span.Set) addressSpace {
	child := addressSpace{a.claims, span.NewJournal(mapped), maps.Clone(a.rootRegions)}
	// The child unmaps the memory of its parent's thread writers, so the program may get those addresses.
	child.claims[wire.OwnerMemtrack] = span.Set{}
	return child
}
