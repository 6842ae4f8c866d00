package ledger

import (
	"iter"
	"maps"
	"slices"

	"memtrack/internal/ledger/trend"
)

// The growing stacks of a source line are reported as one if there are more than maxStacksOfALine of them, or if they
// explain less than the fraction minExplained of the line's growth.
const (
	maxStacksOfALine = 8
	minExplained     = 0.8
)

// A Growth is a stack, or all the stacks of a source line, whose live bytes keep rising.
type Growth struct {
	// Site stands for all the sites concerned, and LiveBytes is their sum.
	Site      uint32
	LiveBytes uint64
	// Rate is in bytes per iteration of Loop, or per second if there is no loop.
	Rate       float64
	Loop       string
	Iterations uint64
}

// A seriesTotal is the live bytes of a series. site is the one of its sites that has the most, namely siteBytes.
type seriesTotal struct {
	bytes, siteBytes uint64
	site             uint32
}

// seriesTotals returns a list that is indexed by series.
func (t *siteTable) seriesTotals() []seriesTotal {
	totals := make([]seriesTotal, t.list.Len())
	for i := range uint32(t.list.Len()) {
		total, live := &totals[t.list.At(i).series], t.list.At(i).live().Bytes
		total.bytes += live
		if live > total.siteBytes || total.site == 0 {
			total.site, total.siteBytes = t.first+i, live
		}
	}
	return totals
}

// levels yields the live bytes of each series whose context passes a test, unless there are none. The test must not
// tell accounts apart.
func (t *siteTable) levels(passes func(context) bool) iter.Seq[trend.Level] {
	return func(yield func(trend.Level) bool) {
		t.updateTotals()
		allPass := !slices.ContainsFunc(t.contexts, func(c context) bool { return !passes(c) })
		for series, bytes := range t.totals {
			isWanted := bytes > 0 && (allPass || passes(t.contextOf(t.list.At(uint32(series)))))
			if isWanted && !yield(trend.Level{Series: uint32(series), Bytes: bytes}) {
				return
			}
		}
	}
}

// updateTotals visits only the sites that have changed, since most of a program's are idle at any time.
func (t *siteTable) updateTotals() {
	t.totals = append(t.totals, make([]uint64, t.list.Len()-len(t.totals))...)
	for _, index := range t.changed {
		s := t.list.At(index)
		live := s.live().Bytes
		t.totals[s.series] += live - s.inTotal
		s.inTotal, s.isChanged = live, false
	}
	t.changed = t.changed[:0]
}

// A line stands for the stacks that allocate at one place in the source, in one loop and one pool.
type line struct{ place, loop, space int32 }

// growth implements [View.GrowthInLoops]. A line may grow in several loops, for instance if it lies outside them all.
// It is then reported for the loop with the most iterations.
func (ls *Loops) growth(placeOf func(site uint32) int32) []Growth {
	if len(ls.list) == 0 {
		return nil
	}
	sites, lines := ls.counters.sites, map[uint32]line{}
	lineOf := func(series uint32) line {
		if _, known := lines[series]; !known {
			c := sites.contextOf(sites.list.At(series))
			lines[series] = line{placeOf(sites.first + series), c.loop, c.space}
		}
		return lines[series]
	}
	totals, found := sites.seriesTotals(), make([]map[line][]Growth, len(ls.list))
	for i, p := range ls.list {
		found[i] = p.growthByLine(ls.counters.totals.Interval, totals, lineOf)
	}
	chosen := map[line][]Growth{}
	for i, p := range ls.list {
		for at, growths := range found[i] {
			// An inner loop may build up what each iteration of the outer loop frees. That is not growth.
			if p.outer != 0 && ls.list[p.outer-1].history.Len() >= trend.MinPoints && found[p.outer-1][at] == nil {
				growths = slices.DeleteFunc(growths, func(g Growth) bool { return g.LiveBytes == 0 })
			}
			if len(growths) > 0 && (chosen[at] == nil || chosen[at][0].Iterations < p.iterations) {
				chosen[at] = growths
			}
		}
	}
	return slices.Concat(slices.Collect(maps.Values(chosen))...)
}

// growthByLine judges each stack, and then each line as a whole. The second step is for programs such as parsers, which
// reach one line through so many stacks that none of them grows steadily.
func (p *loop) growthByLine(interval uint64, totals []seriesTotal, lineOf func(series uint32) line) map[line][]Growth {
	if p.history.Len() < trend.MinPoints {
		return nil
	}
	growths, explained := map[line][]Growth{}, map[line]float64{}
	for series, rate := range p.history.Growing(interval) {
		at := lineOf(series)
		growths[at] = append(growths[at], Growth{totals[series].site, totals[series].bytes, rate, p.name, p.iterations})
		explained[at] += rate
	}
	// A line's leader is the one of its series that has gained the most. It stands for the whole line.
	leaders, live, gains := map[line]uint32{}, map[line]uint64{}, p.history.Gains()
	for _, series := range slices.Sorted(maps.Keys(gains)) {
		at := lineOf(series)
		live[at] += totals[series].bytes
		if leaders[at] == 0 || gains[series] > gains[leaders[at]] {
			leaders[at] = series
		}
	}
	byLine := p.history.Joined(func(series uint32) uint32 { return leaders[lineOf(series)] })
	for leader, rate := range byLine.Growing(interval) {
		if at := lineOf(leader); len(growths[at]) > maxStacksOfALine || explained[at] < minExplained*rate {
			growths[at] = []Growth{{totals[leader].site, live[at], rate, p.name, p.iterations}}
		}
	}
	return growths
}
