package analysis

import (
	"cmp"
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
)

// linkHolders numbers the definite leaks that hold others, and tells each indirect leak which of them it is lost with.
func linkHolders(leaks []groupedLeak) {
	holds := map[*leak.Group]bool{}
	for _, l := range leaks {
		for _, part := range l.group.Parts {
			holds[part.Holder.Survivor()] = true
		}
	}
	var holders []*groupedLeak
	for i := range leaks {
		if l := &leaks[i]; holds[l.group] && l.leak.Kind == model.Definite {
			holders = append(holders, l)
		}
	}
	// The groups come in the order of their addresses, which differs from run to run.
	slices.SortStableFunc(holders, func(a, b *groupedLeak) int {
		return cmp.Or(cmp.Compare(a.leak.FirstThread, b.leak.FirstThread),
			cmp.Compare(a.leak.FirstAllocation, b.leak.FirstAllocation))
	})
	numbers := make(map[*leak.Group]int, len(holders))
	for i, l := range holders {
		l.leak.HolderID, numbers[l.group] = i+1, i+1
	}
	for i := range leaks {
		leaks[i].leak.LostWith = portionsOf(leaks[i].group, numbers)
	}
}

// portionsOf sums a group's parts by the numbers of their holders.
func portionsOf(group *leak.Group, numbers map[*leak.Group]int) (portions []model.Portion) {
	positions := map[int]int{}
	for _, part := range group.Parts {
		number := numbers[part.Holder.Survivor()]
		if number == 0 {
			continue
		}
		at, known := positions[number]
		if !known {
			at, positions[number] = len(portions), len(portions)
			portions = append(portions, model.Portion{HolderID: number})
		}
		portions[at].Bytes += part.Bytes
		portions[at].Blocks += part.Blocks
	}
	slices.SortFunc(portions, func(a, b model.Portion) int { return cmp.Compare(a.HolderID, b.HolderID) })
	return portions
}
