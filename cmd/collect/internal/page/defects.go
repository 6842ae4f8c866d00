package page

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

var defectSections = map[model.Check]string{
	model.CheckFrees: "Bad frees", model.CheckAccesses: "Bad accesses", model.CheckDescriptors: "Open descriptors",
	model.CheckMappings: "Lost mappings", model.CheckThreads: "Unjoined threads",
	model.CheckCrashes: "Crashes", model.CheckHangs: "Hangs",
}

// defectsOf returns a section for each check that has listed defects.
func defectsOf(b *builder) (sections []section) {
	for _, check := range model.AllChecks() {
		entries := b.summary.Defects(func(e *view.DefectEntry) bool { return e.Check() == check && b.options.ListsDefect(e) })
		var list block
		count := b.limit(len(entries))
		for _, e := range entries[:count] {
			list.Findings = append(list.Findings, defectCard(b, e))
		}
		if rest := entries[count:]; len(rest) > 0 {
			list.Note = notListed(view.CountDefects(rest))
		}
		sections = append(sections, sectionOf(defectSections[check], list)...)
	}
	return sections
}

func defectCard(b *builder, e *view.DefectEntry) finding {
	card := b.card(e.Common(), b.describe(e))
	card.Tags, card.Whose = printables(testsTag(e.Tests)), b.whose(e.Processes...)
	for i, t := range view.DefectTraces(&e.Defect, b.options.Full) {
		shown := trace{Heading: printable(t.Heading)}
		shown.Stack = b.stacks.showRows(t.Stack, i == 0 && e.StackCut, t.Blamed, t.Rows)
		if i == 0 && !e.InUse {
			shown.Notes = printables("To fix it, " + view.DefectRemedy(&e.Defect) + ".")
		}
		card.Traces = append(card.Traces, shown)
	}
	card.Traces = append(card.Traces, b.failure(e.Failure())...)
	// A card is named after its first trace, so one without a stack gives way.
	if first := card.Traces[0]; len(e.Stack) == 0 && len(card.Traces) > 1 {
		card.Details, card.Traces = slices.Concat(card.Details, []string{first.Heading}, first.Notes), card.Traces[1:]
	}
	return card
}
