package text

import (
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// defects prints the listed entries of the checks that find a misuse, or else of the others. Each check has its own
// cap. It returns the entries that it printed.
func (f *findingPrinter) defects(misuse bool) (printed []*view.DefectEntry) {
	for _, check := range model.AllChecks() {
		if check.IsMisuse() != misuse {
			continue
		}
		entries := f.summary.Defects(func(e *view.DefectEntry) bool {
			return e.Check() == check && f.p.options.ListsDefect(e) && !view.IsInTest(e)
		})
		printed = append(printed, f.someDefects(entries, f.p.options.Limit(len(entries)))...)
	}
	return printed
}

// someDefects prints count of the entries, and sums up the rest. It returns those that it printed.
func (f *findingPrinter) someDefects(entries []*view.DefectEntry, count int) []*view.DefectEntry {
	for _, e := range entries[:count] {
		f.defect(e)
	}
	if rest := entries[count:]; len(rest) > 0 {
		total := view.CountDefects(rest)
		f.p.paragraph(span{plain, "... " + units.Plural(len(rest), "more entry") + ", " + total + listsAll})
	}
	return entries[:count]
}

func (f *findingPrinter) defect(e *view.DefectEntry) {
	d := e.Describe(model.Wording{})
	if !e.Gating && !e.InUse && f.summary.Run.Verdict == model.Leaks {
		d.Title += " (allowed)"
	}
	f.p.paragraph(tagged(string(e.Check()), colourOf(e), d.Title, e.Fingerprint)...)
	if whose := f.summary.Whose(e.Processes...); whose != "" {
		f.indented([]string{whose})
	}
	f.indented(d.Details)
	for _, trace := range view.DefectTraces(&e.Defect, f.p.options.Full) {
		f.trace(trace.Trace)
	}
	f.failure(e.Failure())
	if generate := f.p.options.GenSuppressions; generate != nil {
		f.suppressions(lists.Map(e.Defects, func(d *model.Defect) string { return generate(d) }))
	}
}

// defectToFix returns the printed defect to start with, or nil if a leak should come first. A misuse goes before the
// leaks, which it may have caused, unless only they fail the run.
func defectToFix(defects []*view.DefectEntry, leaks []*view.Entry) *view.DefectEntry {
	defects = slices.DeleteFunc(slices.Clone(defects), func(e *view.DefectEntry) bool { return e.InUse })
	if len(defects) == 0 {
		return nil
	}
	first := defects[max(0, slices.IndexFunc(defects, func(e *view.DefectEntry) bool { return e.Gating }))]
	switch {
	case len(leaks) == 0:
	case first.Gating != leaks[0].Gating && !first.Gating, first.Gating == leaks[0].Gating && !first.Check().IsMisuse():
		return nil
	}
	return first
}
