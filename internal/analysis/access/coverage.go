package access

import (
	"cmp"
	"maps"
	"slices"

	"memtrack/internal/model"
)

// A Site is an allocation site of the process, with how much it has allocated.
type Site struct {
	Number               uint32
	PeakBytes, LiveBytes uint64
}

// stackOf returns a site's allocation stack, or nil.
type stackOf func(site uint32) []model.Frame

// coverage counts the page faults in each piece of data, and records which sites' blocks were seen to be accessed.
type coverage struct {
	faults  map[data]uint64
	touched map[uint32]bool
}

func (c *coverage) addFault(d data) {
	if c.faults[d] == 0 && len(c.faults) >= maxKeys {
		d = d.overflow()
	}
	c.faults[d]++
}

func (c *coverage) firstTouches(stack stackOf) (touches []model.FirstTouch) {
	// Symbolizing a stack reads debug information, which is not worth it for the few faults of a program's start.
	const minFaults, maxFaulted = 16, 100
	byFaults := func(a, b data) int { return cmp.Compare(c.faults[b], c.faults[a]) }
	faulted := slices.SortedFunc(maps.Keys(c.faults), byFaults)
	for _, d := range faulted[:min(len(faulted), maxFaulted)] {
		if c.faults[d] >= minFaults {
			touches = append(touches, model.FirstTouch{Data: d.describe(stack(d.site)), Faults: c.faults[d]})
		}
	}
	return touches
}

// untouched returns the stacks that allocated much memory in which no sample landed.
func (c *coverage) untouched(sitesByStack [][]Site, stack stackOf) (untouched []model.UntouchedSite) {
	const minBytes = 1 << 20
	for _, sites := range sitesByStack {
		var sum model.UntouchedSite
		for _, site := range sites {
			sum.PeakBytes += site.PeakBytes
			sum.LiveBytes += site.LiveBytes
			sum.Faults += c.faults[data{location: model.InHeap, site: site.Number}]
		}
		if sum.PeakBytes >= minBytes && !slices.ContainsFunc(sites, func(s Site) bool { return c.touched[s.Number] }) {
			sum.Stack = stack(sites[0].Number)
			untouched = append(untouched, sum)
		}
	}
	return untouched
}
