package access

import (
	"cmp"
	"maps"
	"slices"

	"memtrack/internal/model"
)

// A Site is one of the image's, with its bytes.
type Site struct {
	Number               uint32
	PeakBytes, LiveBytes uint64
}

// coverage is which data was touched at all.
type coverage struct {
	faults  map[data]uint64
	touched map[uint32]bool
}

func newCoverage() coverage { return coverage{map[data]uint64{}, map[uint32]bool{}} }

func (c *coverage) addFault(d data) {
	if c.faults[d] == 0 && len(c.faults) >= maxKeys {
		d = d.overflow()
	}
	c.faults[d]++
}

func (c *coverage) firstTouches(stack func(site uint32) []model.Frame) (touches []model.FirstTouch) {
	// To name a stack takes debug information, which the few faults of a program's start are not worth.
	const minFaults, maxFaulted = 16, 100
	faulted := slices.SortedFunc(maps.Keys(c.faults), func(a, b data) int { return cmp.Compare(c.faults[b], c.faults[a]) })
	for _, d := range faulted[:min(len(faulted), maxFaulted)] {
		if c.faults[d] >= minFaults {
			touches = append(touches, model.FirstTouch{Data: d.describe(stack(d.site)), Faults: c.faults[d]})
		}
	}
	return touches
}

func (c *coverage) untouched(sitesByStack [][]Site, stack func(site uint32) []model.Frame) (untouched []model.UntouchedSite) {
	const minBytes = 1 << 20
	for _, sites := range sitesByStack {
		var sum model.UntouchedSite
		for _, site := range sites {
			sum.PeakBytes, sum.LiveBytes = sum.PeakBytes+site.PeakBytes, sum.LiveBytes+site.LiveBytes
			sum.Faults += c.faults[data{location: model.InHeap, site: site.Number}]
		}
		if sum.PeakBytes >= minBytes && !slices.ContainsFunc(sites, func(s Site) bool { return c.touched[s.Number] }) {
			sum.Stack = stack(sites[0].Number)
			untouched = append(untouched, sum)
		}
	}
	return untouched
}
