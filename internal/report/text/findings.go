package text

import (
	"slices"
	"strconv"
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
	isListed := func(e *view.Entry) bool { return f.p.options.ListsInText(&e.Leak) }
	hidden := slices.DeleteFunc(f.summary.Gating(), isListed)
	if len(hidden) > 0 {
		kinds := lists.Distinct(lists.Map(hidden, func(e *view.Entry) string { return string(e.Kind) }))
		f.p.linef(plain, "failing but not listed: %s (--show %s)", f.summary.CountLeaks(hidden), strings.Join(kinds, ","))
	}
}

// inTests prints the defects that [view.IsInTest] accepts, and then such leaks, which it numbers from first. It returns
// those that it printed. A suite that never checks for NULL has many, so they have a lower cap.
func (f *findingPrinter) inTests(leaks []*view.Entry, first int) ([]*view.DefectEntry, []*view.Entry) {
	const byDefault = 3
	o := f.p.options
	defects := f.summary.Defects(func(e *view.DefectEntry) bool { return view.IsInTest(e) && o.ListsDefect(e) })
	defects = f.someDefects(defects, o.LimitOr(len(defects), byDefault))
	return defects, f.leaks(leaks, first, o.LimitOr(len(leaks), byDefault))
}

// leaks prints count of the entries, numbered from first, and sums up the rest. It returns those that it printed.
func (f *findingPrinter) leaks(entries []*view.Entry, first, count int) []*view.Entry {
	for i, e := range entries[:count] {
		f.leak(first+i, e)
	}
	if rest := entries[count:]; len(rest) > 0 {
		total := view.Total(rest, f.summary.Run.Mark())
		f.p.paragraph(span{plain, "... " + units.Plural(len(rest), "more entry") + ", " + total + listsAll})
	}
	return entries[:count]
}

func (f *findingPrinter) leak(number int, e *view.Entry) {
	d := e.Describe(model.Wording{Mark: f.summary.Run.Mark()})
	d.Title += e.Excuse(f.summary.Run.Verdict)
	f.p.paragraph(numbered(number, colourOf(e), d.Title, e.Fingerprint)...)
	if whose := f.summary.Whose(e.Processes...); whose != "" {
		f.p.line(span{plain, "    " + whose})
	}
	f.indented(d.Details)
	f.traces(e)
	f.otherStacks(e)
	f.held(e)
	f.failure(e.Failure())
	if generate := f.p.options.GenSuppressions; generate != nil {
		f.suppressions(lists.Map(e.Leaks, func(leak *model.Leak) string { return generate(leak) }))
	}
}

// suppressions prints as many as it takes to cover an entry's stacks. Those of a leak also cover what it holds.
func (f *findingPrinter) suppressions(generated []string) {
	printEntry := func(entry string) {
		for _, line := range words.PrintableLines(entry) {
			f.p.line(span{plain, line})
		}
	}
	if f.summary.Run.Sweep == nil {
		f.p.capped(lists.Distinct(generated), printEntry)
		return
	}
	// An entry of a sweep often has a stack for each test, and running it again for the rest would take long.
	for _, entry := range lists.Distinct(generated) {
		printEntry(entry)
	}
}

// failure prints the allocation that was made to fail, if the entry shows it.
func (f *findingPrinter) failure(failure *view.Failure) {
	for _, trace := range failure.Traces(f.p.options.Full) {
		f.trace(trace)
	}
}

func (f *findingPrinter) traces(e *view.Entry) {
	for _, trace := range view.Traces(&e.Leak, f.p.options.Full) {
		f.trace(trace)
	}
	f.p.heldBy("    ", e.HeldBy)
}

func (f *findingPrinter) trace(trace view.Trace) {
	if trace.Heading != "" {
		f.indented([]string{trace.Heading})
	}
	f.rows(trace.Rows)
	f.indented(trace.Below())
}

// otherStacks prints, under --full-stacks, the entry's other stacks. One stands for all depths of a recursion.
func (f *findingPrinter) otherStacks(e *view.Entry) {
	if !f.p.options.Full {
		f.folded = f.folded || e.HasOtherStacks()
		return
	}
	others := e.OtherStacks()
	mark, count := f.summary.Run.Mark(), f.p.options.Limit(len(others))
	for _, other := range others[:count] {
		heading := " of these allocated by"
		if other.Process != e.Process && other.Injected.InSweep() {
			heading = " in another run (" + other.Injected.Command + "), allocated by"
		}
		f.indented([]string{mark.Blocks(other.Bytes, other.Blocks) + heading})
		f.rows(view.Unmarked(view.Rows(other.Stack, other.StackCut, true)))
	}
	if rest := others[count:]; len(rest) > 0 {
		f.indented([]string{"... " + units.Plural(len(rest), "more stack") + listsAll})
	}
}

// held prints what is lost with an entry's blocks, and by which pointers. Only --full-stacks adds their stacks.
func (f *findingPrinter) held(e *view.Entry) {
	mark, count := f.summary.Run.Mark(), f.p.options.LimitOr(len(e.Holds), view.MaxHeld)
	for _, held := range e.Holds[:count] {
		f.indented([]string{view.HeldLine(held, mark)})
		if f.p.options.Full {
			f.rows(view.Unmarked(view.Rows(held.Stack, held.StackCut, true)))
		}
		if !isDirect(held.HeldBy) {
			f.p.heldBy("      ", held.HeldBy)
		}
	}
	if rest := e.Holds[count:]; len(rest) > 0 {
		f.indented([]string{view.HeldRest(rest, mark) + listsAll})
	}
	f.folded = f.folded || count > 0 && !f.p.options.Full
}

// isDirect reports whether a chain says no more than that the entry's own blocks point to the held ones.
func isDirect(chain []model.Link) bool {
	return len(chain) == 2 && !chain[0].InCycle && chain[0].Member == "" && chain[1].Interior == 0
}

func (f *findingPrinter) indented(lines []string) {
	for _, line := range lines {
		f.p.line(span{plain, "    " + line})
	}
}

// numbered returns the first line of a numbered entry, with the fingerprint in a column if there is one.
func numbered(number int, colour style, title, fingerprint string) []span {
	return tagged(strconv.Itoa(number), colour, title, fingerprint)
}

func tagged(word string, colour style, title, fingerprint string) []span {
	const idColumn = 58
	tag := "[" + word + "]"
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
	f.indented(d.Details)
	if common := finding.Common(); !finding.Class().PerProcess {
		f.stack(common.Stack, common.StackCut)
		f.p.heldBy("    ", common.HeldBy)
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
	f.rows(view.Rows(stack, cut, f.p.options.Full))
}

func (f *findingPrinter) rows(rows []view.Row) {
	f.p.rows(rows, true)
	f.folded = f.folded || slices.ContainsFunc(rows, func(row view.Row) bool { return row.Folded > 0 })
}

func idSpan(fingerprint string) span { return span{dim, "  id " + fingerprint} }

func colourOf(finding model.Finding) style {
	if model.IsGating(finding) {
		return red
	}
	return yellow
}
