package page

import (
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// listed returns the test of whether the page lists a leak. It keeps every failing leak, whatever --show says.
func (b *builder) listed() func(*model.Leak) bool {
	inText := b.summary.Lists(b.options)
	return func(leak *model.Leak) bool { return leak.Gating || inText(leak) }
}

// A leakBuilder makes the list of leaks.
type leakBuilder struct{ *builder }

// leaks returns a card for each mistake, or nil if there is none to list.
func (b leakBuilder) leaks() *block {
	entries := view.Entries(b.run, b.listed())
	if len(entries) == 0 {
		return nil
	}
	list := b.entries(entries, b.limit(len(entries)), b.leak)
	if b.summary.CouldExplain(b.options) {
		list.Note = strings.TrimSpace(list.Note + " " + b.summary.ExplainCommand() + " shows where each leak was lost.")
	}
	// The failing entries come first, and are the ones that the headline counts.
	failing := len(entries)
	if first := slices.IndexFunc(entries, func(e *view.Entry) bool { return !e.Gating }); first >= 0 {
		failing = first
	}
	list.Title = units.Plural(len(entries), "entry")
	if failing > 0 && failing < len(entries) {
		list.Title = units.Count(uint64(failing)) + " failing and " + units.Count(uint64(len(entries)-failing)) + " allowed"
	}
	return list
}

// entries lists the first count entries, and sums up the rest.
func (b leakBuilder) entries(all []*view.Entry, count int, card func(*view.Entry) finding) *block {
	list := &block{Findings: lists.Map(all[:count], card)}
	if rest := all[count:]; len(rest) > 0 {
		list.Note = notListed(units.Plural(len(rest), "more entry") + ", " + view.Total(rest, b.mark))
	}
	return list
}

func (b leakBuilder) leak(e *view.Entry) finding {
	card := b.entry(e)
	if e.Kind == model.Reachable && !e.Gating {
		card.Tone = ""
	} else {
		card.Title += e.Excuse(b.run.Verdict)
	}
	card.Traces = append(card.Traces, b.failure(e.Failure())...)
	card.Tags, card.Whose = printables(testsTag(e.Tests)), b.whose(e.Processes...)
	if e.NewRoute {
		card.Tags = append(card.Tags, "new route")
	}
	for _, id := range e.Processes {
		if index, known := b.indexes[id]; known && len(b.run.Processes) > 1 {
			card.Processes = append(card.Processes, index)
		}
	}
	if len(e.Holds) > 0 {
		const maxHeld = 50
		count := max(min(len(e.Holds), maxHeld), b.options.Limit(len(e.Holds)))
		card.Held = b.entries(e.Holds, count, b.heldLeak)
		card.Held.Title = "holds " + view.Total(e.Holds, b.mark)
	}
	return card
}

// heldLeak has no colour, because it is no mistake of its own.
func (b leakBuilder) heldLeak(e *view.Entry) finding {
	card := b.entry(e)
	card.Tone = ""
	return card
}

// entry words a leak as the text report does.
func (b leakBuilder) entry(e *view.Entry) finding {
	d := b.describe(e)
	if loss := e.LostAt; loss != nil && !loss.IsPlaced() {
		d.Details = append(d.Details, view.UnknownPlace(loss))
	}
	card := b.card(e.Common(), d)
	for i, t := range view.Traces(&e.Leak, b.options.Full) {
		shown := trace{Heading: printable(t.Heading), Notes: printables(t.Notes...), Loss: i == 0 && e.LostAt.IsPlaced()}
		if shown.Loss {
			shown.Stack = b.stacks.showRows(e.LostAt.Stack, false, view.Marked(&e.Leak), t.Rows)
			shown.Notes = append(shown.Notes, printable("To fix it, "+view.Remedy(e.LostAt)+"."))
		} else {
			shown.Stack = b.stacks.showRows(e.Stack, e.StackCut, view.MarkedAllocation(&e.Leak), t.Rows)
		}
		card.Traces = append(card.Traces, shown)
	}
	return card
}

func testsTag(tests []string) string {
	const maxLength = 60
	switch len(tests) {
	case 0:
		return ""
	case 1:
		return "test " + words.Shorten(tests[0], maxLength)
	}
	return units.Plural(len(tests), "test")
}

// whose names even the first process, which the text report leaves unsaid, because the reader may choose another.
func (b *builder) whose(ids ...int) string {
	process := b.summary.Processes[ids[0]]
	if process != nil && !process.Swept && len(ids) == 1 && len(b.run.Processes) > 1 {
		return printable(words.InProcess(process))
	}
	return printable(b.summary.Whose(ids...))
}
