package page

import (
	"io"
	"slices"
	"strings"

	"memtrack/internal/base/units"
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
	j := join(old, now)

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
	if both := slices.Concat(old, now); anyHas(both, ownPeak) && !slices.ContainsFunc(both, source.lacksPoolPeaks) {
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
	if compared.New.Run.Sweep != nil {
		p.Profile.Notes = append(p.Profile.Notes, "The sites are those "+view.OfSweeps+".")
	} else if compared.LeaksOnly {
		p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
	}
	d := &document{Sampled: sampled, Processes: []process{p}, Findings: changedFindings(compared, stacks, o)}
	d.Stacks = stacks.encode()
	d.Errors, d.Warnings = printables(compared.Errors...), printables(compared.Warnings...)
	commands := slices.Compact([]string{view.Summarise(before).Command(), view.Summarise(after).Command()})
	word, headline := verdictOf(compared, p.Totals)
	return writeFile(w, heading{word, headline, strings.Join(commands, " → ")}, d)
}

func changedFindings(compared *diff.Comparison, stacks *stackTable, o view.Options) []section {
	var list block
	count := (&builder{options: o}).limit(len(compared.Findings))
	for _, f := range compared.Findings[:count] {
		card := finding{Title: view.FindingChange(f), Tone: good, ID: printable(f.Fingerprint)}
		if f.Count.Change > 0 {
			card.Tone = bad
		}
		rows := view.SiteRows(f.Defect, o.Full)
		card.Traces = []trace{{Stack: stacks.showRows(f.Stack, false, view.MarkedDefect(f.Defect), rows)}}
		list.Findings = append(list.Findings, card)
	}
	if rest := len(compared.Findings) - count; rest > 0 {
		list.Note = notListed(units.Plural(rest, "more finding"))
	}
	return sectionOf("Other findings", list)
}

// verdictOf returns the heading's word and headline.
func verdictOf(compared *diff.Comparison, totals []total) (word, headline string) {
	headline = "peak " + totals[0].Value
	if compared.MaxGrowth != nil {
		word, headline = view.ComparisonVerdict(compared, headline+percentChange(compared.Totals.Peak))
		if compared.Verdict == diff.Error {
			headline += " against " + view.GrowthLimit(compared)
		}
		return word, headline
	}
	// An unchanged peak does not mean that nothing changed.
	if first := slices.IndexFunc(totals, func(t total) bool { return t.Tone != "" }); first > 0 {
		headline += ", " + strings.ToLower(totals[first].Name) + " " + totals[first].Value
	}
	return view.ComparisonVerdict(compared, headline)
}

// percentChange has the minus sign of the page's other figures.
func percentChange(c diff.Change) string {
	return strings.Replace(view.PercentChange(&c), "-", "−", 1)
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
	t.Note += percentChange(c)
	return t
}
