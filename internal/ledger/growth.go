package ledger

import (
	"maps"
	"slices"
	"time"

	"memtrack/internal/ledger/trend"
)

const (
	// A line's growth is reported as one if more of its stacks than this grow, or if they explain less than this part of it.
	maxStacksOfALine = 8
	minExplained     = 0.8
)

// A Growth is a stack, or the stacks of a line, whose live bytes keep rising.
type Growth struct {
	// Site is the one that stands for them, and LiveBytes is the sum of them all.
	Site      uint32
	LiveBytes uint64
	// Rate is in bytes per iteration of Loop, or per second if there is none.
	Rate       float64
	Loop       string
	Iterations uint64
}

// A seriesTotal is the live bytes of a series, and the site that has the most of them.
type seriesTotal struct {
	bytes, most uint64
	site        uint32
}

func (l *Ledger) seriesTotals() []seriesTotal {
	totals := make([]seriesTotal, len(l.sites))
	for i := range l.sites {
		total, live := &totals[l.sites[i].series], l.sites[i].live().Bytes
		if total.bytes += live; live > total.most || total.site == 0 {
			total.most, total.site = live, l.firstSite+uint32(i)
		}
	}
	return totals
}

// GrowthOverTime lists the stacks whose live bytes have been rising steadily.
func (l *Ledger) GrowthOverTime() (list []Growth) {
	totals := l.seriesTotals()
	for series, rate := range l.history.Growing(l.Totals.Interval) {
		if total := totals[series]; total.bytes > 0 {
			list = append(list, Growth{Site: total.site, LiveBytes: total.bytes, Rate: rate * float64(time.Second)})
		}
	}
	return list
}

// A line is the stacks that allocate at one place in the source, in one loop and space.
type line struct{ place, loop, space int32 }

// GrowthInLoops lists what grows, in no order. placeOf numbers the line of source that stands for a site.
//
// A line that grows in several loops, as one outside them all may, goes to the longest.
func (l *Ledger) GrowthInLoops(placeOf func(site uint32) int32) (list []Growth) {
	if len(l.loops) == 0 {
		return nil
	}
	lines := map[uint32]line{}
	lineOf := func(series uint32) line {
		if _, known := lines[series]; !known {
			c := l.contexts[l.sites[series].key.context()]
			lines[series] = line{placeOf(l.firstSite + series), c.loop, c.space}
		}
		return lines[series]
	}
	totals, found := l.seriesTotals(), make([]map[line][]Growth, len(l.loops))
	for i, p := range l.loops {
		found[i] = l.growthByLine(p, totals, lineOf)
	}
	chosen := map[line][]Growth{}
	for i, p := range l.loops {
		for at, growths := range found[i] {
			// What an inner loop builds up, each iteration of the outer one may free.
			if p.outer != 0 && l.loops[p.outer-1].history.Len() >= trend.MinPoints && found[p.outer-1][at] == nil {
				growths = slices.DeleteFunc(growths, func(g Growth) bool { return g.LiveBytes == 0 })
			}
			if len(growths) > 0 && (chosen[at] == nil || chosen[at][0].Iterations < p.iterations) {
				chosen[at] = growths
			}
		}
	}
	return slices.Concat(slices.Collect(maps.Values(chosen))...)
}

// growthByLine judges each stack, and each line as a whole. A parser reaches one line by so many stacks that none of
// them grows steadily.
func (l *Ledger) growthByLine(p *loop, totals []seriesTotal, lineOf func(series uint32) line) map[line][]Growth {
	if p.history.Len() < trend.MinPoints {
		return nil
	}
	growths, explained := map[line][]Growth{}, map[line]float64{}
	for series, rate := range p.history.Growing(l.Totals.Interval) {
		at := lineOf(series)
		growths[at] = append(growths[at], Growth{totals[series].site, totals[series].bytes, rate, p.name, p.iterations})
		explained[at] += rate
	}
	// Each line's series is the one of its stacks that has gained the most.
	leaders, live, gains := map[line]uint32{}, map[line]uint64{}, p.history.Gains()
	for _, series := range slices.Sorted(maps.Keys(gains)) {
		at := lineOf(series)
		if live[at] += totals[series].bytes; leaders[at] == 0 || gains[series] > gains[leaders[at]] {
			leaders[at] = series
		}
	}
	for leader, rate := range p.history.Joined(func(series uint32) uint32 { return leaders[lineOf(series)] }).Growing(l.Totals.Interval) {
		if at := lineOf(leader); len(growths[at]) > maxStacksOfALine || explained[at] < minExplained*rate {
			growths[at] = []Growth{{totals[leader].site, live[at], rate, p.name, p.iterations}}
		}
	}
	return growths
}
