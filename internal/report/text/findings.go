package text

import (
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A findingPrinter prints the findings of one run.
type findingPrinter struct {
	p       *printer
	summary *view.Summary
	// folded is set once a stack has lost frames that --full-stacks would show.
	folded bool
}

// hiddenFailures keeps --show from hiding why the run failed.
func (f *findingPrinter) hiddenFailures() {
	isHidden := func(leak *model.Leak) bool { return leak.Gating && !f.p.options.ListsInText(leak) }
	kinds := lists.Map(view.Leaks(f.summary.Run, isHidden), func(leak *model.Leak) string { return string(leak.Kind) })
	if len(kinds) > 0 {
		count := f.summary.CountLeaks(view.Entries(f.summary.Run, isHidden))
		f.p.linef(plain, "failing but not listed: %s (--show %s)", count, strings.Join(lists.Distinct(kinds), ","))
	}
}

// leaks prints the entries up to the cap, and returns those that it printed.
func (f *findingPrinter) leaks(entries []*view.Entry) []*view.Entry {
	count := f.p.options.Limit(len(entries))
	for i, e := range entries[:count] {
		f.leak(i+1, e)
	}
	if rest := entries[count:]; len(rest) > 0 {
		total := view.Total(rest, f.summary.Run.Mark())
		f.p.paragraph(span{plain, "... " + units.Plural(len(rest), "more entry") + ", " + total + listsAll})
	}
	return entries[:count]
}

func (f *findingPrinter) leak(number int, e *view.Entry) {
	d := e.Describe(model.Wording{Mark: f.summary.Run.Mark()})
	if !e.Gating && f.summary.Run.Verdict == model.Leaks {
		d.Title += " (allowed)"
	}
	f.p.paragraph(numbered(number, colourOf(e), d.Title, e.Fingerprint)...)
	if whose := f.summary.Whose(e.Processes...); whose != "" {
		f.p.line(span{plain, "    " + whose})
	}
	f.body(e, d)
	if generate := f.p.options.GenSuppressions; generate != nil {
		for _, line := range words.PrintableLines(generate(e.Leak)) {
			f.p.line(span{plain, line})
		}
	}
}

// numbered returns the first line of a numbered entry, with the fingerprint in a column if there is one.
func numbered(number int, colour style, title, fingerprint string) []span {
	const idColumn = 58
	tag := fmt.Sprintf("[%d]", number)
	spans := []span{{colour, tag}, {plain, " "}, {bold, title}}
	if fingerprint == "" {
		return spans
	}
	gap := strings.Repeat(" ", max(2, idColumn-len(tag)-len(title)))
	return append(spans, span{plain, gap}, span{dim, "id " + fingerprint})
}

// others prints the open findings of a class other than leaks.
func (f *findingPrinter) others(class *model.Class) {
	open := f.summary.Run.FindingsOf(class, model.IsOpen)
	count := f.p.options.Limit(len(open))
	for _, finding := range open[:count] {
		common, d := finding.Common(), finding.Describe(model.Wording{Mark: f.summary.Run.Mark()})
		spans := []span{{colourOf(finding), "[" + class.Tag + "]"}, {plain, " "}, {bold, d.Title}}
		spans = append(spans, span{plain, inProcess(f.summary, common.Process)})
		if !class.PerProcess {
			spans = append(spans, idSpan(common.Fingerprint))
		}
		f.p.paragraph(spans...)
		f.body(finding, d)
	}
	if rest := len(open) - count; rest > 0 {
		f.p.line(span{dim, "  ... " + units.Plural(rest, "more "+class.Noun) + listsAll})
	}
	if len(open) > 0 && !model.IsGating(open[0]) {
		f.p.linef(dim, "  --fail-on %s makes this fail the run", class.FailOn)
	}
}

// body prints what follows a finding's title.
func (f *findingPrinter) body(finding model.Finding, d model.Description) {
	for _, detail := range d.Details {
		f.p.line(span{plain, "    " + detail})
	}
	if common := finding.Common(); !finding.Class().PerProcess {
		f.stack(common.Stack, common.StackCut)
		f.p.heldBy(common.HeldBy)
	}
	for _, part := range d.Parts {
		spans := []span{{bold, "  " + part.Title}}
		if part.Fingerprint != "" {
			spans = append(spans, idSpan(part.Fingerprint))
		}
		f.p.line(spans...)
		f.stack(part.Stack, false)
	}
}

func (f *findingPrinter) stack(stack []model.Frame, cut bool) {
	rows := f.p.stack(stack, cut, true)
	f.folded = f.folded || slices.ContainsFunc(rows, func(row view.Row) bool { return row.Folded > 0 })
}

func idSpan(fingerprint string) span { return span{dim, "  id " + fingerprint} }

func colourOf(finding model.Finding) style {
	if model.IsGating(finding) {
		return red
	}
	return yellow
}
