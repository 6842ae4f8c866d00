package page

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/view"
)

// Comparison writes the page that compares two runs: a differential flame graph, and what grew and shrank.
func Comparison(w io.Writer, compared *diff.Comparison, o view.Options) error {
	before, after := compared.Old.Run, compared.New.Run
	// One sampled side makes every difference an estimate.
	sampled := before.Sampled() || after.Sampled()
	mark := units.MarkIf(sampled)
	old, now := sourcesOf(before), sourcesOf(after)
	j := joined{match: newMatcher(old, now), identities: newTree(), stacks: newTree(), index: map[model.StackKey]int{}}
	j.add(old, true)
	j.add(now, false)

	p := process{Facts: "Stacks are matched by the names of their functions. Each side is the sum of your processes."}
	t := compared.Totals
	measures := []int{live}
	leakedTotal := total{Name: "Leaked", Value: "unknown", Note: "not scanned in both runs"}
	if anyHas(old, leaked) && anyHas(now, leaked) {
		leakedTotal = change(mark, "Leaked", t.Leaked, units.Size)
		measures = append(measures, leaked)
	}
	if !compared.LeaksOnly {
		measures = append(measures, peak, allocated, temporary)
	}
	if anyHas(old, ownPeak) && anyHas(now, ownPeak) {
		measures = append(measures, ownPeak)
	}
	p.Totals = []total{
		change(mark, "Peak", t.Peak, units.Size), change(mark, "Allocated", t.Allocated, units.Size),
		change(mark, "Allocations", t.Allocations, units.Count), leakedTotal,
		change(mark, "Live at end", t.Live, units.Size),
	}
	stacks := newStackTable(o)
	stacks.namesakes = j.match.namesakes
	p.Profile = stacks.profile(&j.stacks.Profile, j.sites, measures, limits{sites: maxSites}, true)
	if compared.LeaksOnly {
		p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
	}
	d := &document{Sampled: sampled, Processes: []process{p}, Stacks: stacks.encode()}
	d.Errors, d.Warnings = printables(compared.Errors...), printables(compared.Warnings...)
	commands := slices.Compact([]string{view.Summarise(before).Command(), view.Summarise(after).Command()})
	word, headline := verdictOf(compared, p.Totals)
	return writeFile(w, heading{word, headline, strings.Join(commands, " → ")}, d)
}

// verdictOf returns the heading's word and headline.
func verdictOf(compared *diff.Comparison, totals []total) (word, headline string) {
	headline = "peak " + totals[0].Value
	// An unchanged peak does not mean that nothing changed.
	if first := slices.IndexFunc(totals, func(t total) bool { return t.Tone != "" }); first > 0 {
		headline += ", " + strings.ToLower(totals[first].Name) + " " + totals[first].Value
	}
	if compared.MaxGrowth == nil {
		return "DIFF", headline
	}
	limit := ", where --max-growth allows " + strconv.FormatFloat(*compared.MaxGrowth, 'f', -1, 64) + "%"
	switch compared.Verdict {
	case diff.Within:
		return "PASS", "peak " + totals[0].Value + limit
	case diff.Grown:
		return "FAIL", "peak " + totals[0].Value + limit
	}
	return "ERROR", "the growth could not be judged" + limit
}

// joined holds the sites of two runs, one for each stack of functions.
type joined struct {
	match *matcher
	// identities has the stacks as they are matched, and stacks as they are shown, with lines.
	identities, stacks *tree
	sites              []site
	index              map[model.StackKey]int
	// weights has, for each site, the weight of the stack that it shows.
	weights []weight
}

// A weight ranks the stacks that differ only in their lines: those of the new run first, and then by their bytes.
type weight struct {
	isNew bool
	bytes uint64
}

// add puts a run on one side. The old run must come first.
func (j *joined) add(sources []source, isOld bool) {
	shown := func(f model.Frame) model.Frame { return j.match.shown(f, isOld) }
	for _, s := range sources {
		copyShown := j.stacks.copier(s.profile, shown)
		identify := j.identities.copier(s.profile, func(f model.Frame) model.Frame { return j.match.identity(shown(f)) })
		for _, from := range s.sites() {
			w := weight{!isOld, max(from.now[allocated].Bytes, from.now[live].Bytes)}
			key := model.StackKey{Call: identify(from.call), Space: from.space}
			at, known := j.index[key]
			if !known {
				at, j.index[key] = len(j.sites), len(j.sites)
				j.sites, j.weights = append(j.sites, site{owner: owner{space: key.Space}}), append(j.weights, w)
			}
			if best := j.weights[at]; !known || w.isNew != best.isNew || w.bytes > best.bytes {
				j.sites[at].call, j.weights[at] = copyShown(from.call), w
			}
			if s.End == model.Execed {
				from.now[live] = model.Amount{}
			}
			if isOld {
				j.sites[at].before.add(from.now)
			} else {
				j.sites[at].now.add(from.now)
			}
		}
	}
}

// anyHas reports whether any of a run's processes knows a measure.
func anyHas(sources []source, measure int) bool {
	return slices.ContainsFunc(sources, func(s source) bool { return slices.Contains(s.measures, measure) })
}

func change(mark units.Mark, name string, c diff.Change, unit func(uint64) string) total {
	about := string(mark)
	t := total{Name: name, Value: "unchanged", Note: about + unit(c.Old) + " → " + about + unit(c.New)}
	if c.Old == c.New {
		return t
	}
	difference, sign := c.New-c.Old, "+"
	t.Tone = bad
	if c.New < c.Old {
		difference, sign = c.Old-c.New, "−"
		t.Tone = good
	}
	t.Value = about + sign + unit(difference)
	if c.Old > 0 {
		t.Note += " (" + sign + percent(difference, c.Old) + ")"
	}
	return t
}
