package text

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A comparisonText prints a comparison: the peak, the totals, and then the sites that grew and those that shrank.
type comparisonText struct {
	p *printer
	*diff.Comparison
}

// figures has the words for each of [diff.Figures.Ranked].
var figures = [...]struct {
	name, phrase string
	unit         func(uint64) string
}{
	{"peak", "at the peak", units.Size},
	{"live at end", "live at the end", units.Size},
	{"leaked", "leaked", units.Size},
	{"allocated", "allocated", units.Size},
	{"allocations", "allocations", units.Count},
}

// Comparison renders the report of `collect diff`.
func Comparison(out *bytes.Buffer, c *diff.Comparison, o view.Options) {
	t := &comparisonText{newPrinter(out, o), c}
	t.title()
	t.p.problems(red, "error", t.Errors)
	t.p.problems(yellow, "warning", t.Warnings)
	const row = "  %-12s %13s %13s  %s"
	t.p.linef(dim, row, "", "old", "new", "change")
	for i, change := range t.Totals.Ranked() {
		before, after := t.ends(i, change)
		t.p.linef(plain, row, figures[i].name, before, after, t.difference(i, change)+view.PercentChange(change))
	}
	if t.New.Run.Sweep != nil {
		t.p.fact("sites", view.OfSweeps)
	} else if t.LeaksOnly {
		t.p.fact("sites", "of leaks only, which is all that a JSON report has; "+
			"compare two --record files to see the peak's")
	}
	var grew, shrank []*diff.Site
	for i := range t.Sites {
		if site := &t.Sites[i]; site.Ranked()[site.Leading()].Change > 0 {
			grew = append(grew, site)
		} else {
			shrank = append(shrank, site)
		}
	}
	slices.Reverse(shrank)
	listed := t.sites("Grew", red, grew, 0)
	t.sites("Shrank", green, shrank, listed)
	if len(t.Sites) == 0 {
		t.p.paragraph(span{plain, "No site changed."})
	}
	t.findings()
}

func (t *comparisonText) findings() {
	count := t.p.options.Limit(len(t.Findings))
	for _, f := range t.Findings[:count] {
		colour := green
		if f.Count.Change > 0 {
			colour = red
		}
		t.p.paragraph(tagged(string(f.Kind.Check()), colour, view.FindingChange(f), f.Fingerprint)...)
		t.p.rows(view.SiteRows(f.Defect, t.p.options.Full), f.Count.New > 0)
	}
	if rest := len(t.Findings) - count; rest > 0 {
		t.p.paragraph(span{plain, "... " + units.Plural(rest, "more finding") + listsAll})
	}
}

func (t *comparisonText) title() {
	peak := &t.Totals.Peak
	headline := "the peak is unchanged"
	if peak.Change != 0 {
		headline = "peak " + t.difference(0, peak) + view.PercentChange(peak)
	}
	verdict, headline := view.ComparisonVerdict(t.Comparison, headline)
	word := span{map[string]style{"DIFF": bold, "PASS": green, "FAIL": red, "ERROR": red}[verdict], verdict}
	commands := lists.Distinct([]string{words.Command(t.Old.Run.Root()), words.Command(t.New.Run.Root())})
	t.p.line(span{plain, "memtrack: "}, word, span{plain, "  "}, span{bold, headline},
		span{plain, "  (" + strings.Join(commands, " -> ") + ")"})
}

func (t *comparisonText) ends(figure int, c *diff.Change) (before, after string) {
	unit := figures[figure].unit
	return string(t.Old.Run.Mark()) + unit(c.Old), string(t.New.Run.Mark()) + unit(c.New)
}

func (t *comparisonText) difference(figure int, c *diff.Change) string {
	sign := "+"
	if c.Change == 0 {
		return "none"
	} else if c.Change < 0 {
		sign = "-"
	}
	mark := units.MarkIf(t.Old.Run.Sampled() || t.New.Run.Sampled())
	return string(mark) + sign + figures[figure].unit(uint64(max(c.Change, -c.Change)))
}

// sites prints sites under a title, numbered from before+1, and returns how many it printed.
func (t *comparisonText) sites(title string, colour style, sites []*diff.Site, before int) int {
	if len(sites) == 0 {
		return 0
	}
	t.p.paragraph(span{colour, title + ": " + units.Plural(len(sites), "site")})
	count := t.p.options.Limit(len(sites))
	for i, site := range sites[:count] {
		t.site(before+i+1, colour, site)
	}
	if rest := len(sites) - count; rest > 0 {
		t.p.paragraph(span{plain, "... " + units.Plural(rest, "more site") + listsAll})
	}
	return count
}

func (t *comparisonText) site(number int, colour style, site *diff.Site) {
	lead, ranked := site.Leading(), site.Ranked()
	// Leaked bytes are live too. If both figures changed alike, lead with "leaked", which says more.
	if lead == 1 && site.Live == site.Leaked {
		lead = 2
	}
	before, after := t.ends(lead, ranked[lead])
	title := fmt.Sprintf("%s %s, %s -> %s", t.difference(lead, ranked[lead]), figures[lead].phrase, before, after)
	t.p.paragraph(numbered(number, colour, title, cmp.Or(site.Fingerprint, "none"))...)
	var others []string
	for i := lead + 1; i < len(ranked); i++ {
		if ranked[i].Change != 0 {
			others = append(others, figures[i].name+" "+t.difference(i, ranked[i]))
		}
	}
	if others != nil {
		t.p.line(span{plain, "    " + strings.Join(others, ", ")})
	}
	if site.Space != "" {
		t.p.line(span{plain, "    in the pool " + site.Space + ", so no part of the totals"})
	}
	// A site that only the old run has gets no source text, because the file may have changed since.
	inNew := slices.ContainsFunc(ranked[:], func(c *diff.Change) bool { return c.New > 0 })
	t.p.stack(site.Stack, site.StackCut, inNew)
}
