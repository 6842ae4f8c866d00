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

// leaks returns a card for each mistake, or nil if there is none to list.
func (b *builder) leaks() *block {
	entries := view.Entries(b.run, b.listed())
	if len(entries) == 0 {
		return nil
	}
	list := b.entries(entries, b.limit(len(entries)), b.leak)
	if b.summary.CouldExplain(b.options) {
		list.Note = strings.TrimSpace(list.Note + " collect run --explain shows where each leak was lost.")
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
func (b *builder) entries(all []*view.Entry, count int, card func(*view.Entry) finding) *block {
	list := &block{Findings: lists.Map(all[:count], card)}
	if rest := all[count:]; len(rest) > 0 {
		list.Note = notListed(units.Plural(len(rest), "more entry") + ", " + view.Total(rest, b.mark))
	}
	return list
}

func (b *builder) leak(e *view.Entry) finding {
	card := b.entry(e)
	if e.Kind == model.Reachable && !e.Gating {
		card.Tone = ""
	} else if !e.Gating && b.run.Verdict == model.Leaks {
		card.Title += " (allowed)"
	}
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
func (b *builder) heldLeak(e *view.Entry) finding {
	card := b.entry(e)
	card.Tone = ""
	return card
}

// entry words a leak as the text report does.
func (b *builder) entry(e *view.Entry) finding {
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
	if process := b.summary.Processes[ids[0]]; process != nil && len(ids) == 1 && len(b.run.Processes) > 1 {
		return printable(words.InProcess(process))
	}
	return printable(b.summary.Whose(ids...))
}

// A lostHeap divides the lost blocks of one process's heap by what the policy made of them.
type lostHeap struct {
	suppressed, inBaseline model.Amount
	fails                  bool
}

// lostHeaps is keyed by process id.
func lostHeaps(run *model.Run) map[int]lostHeap {
	heaps := make(map[int]lostHeap)
	for _, leak := range view.Leaks(run, func(l *model.Leak) bool { return l.Kind.IsLost() && l.Space == "" }) {
		heap, amount := heaps[leak.Process], model.Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		switch leak.SuppressedBy {
		case "":
			heap.fails = heap.fails || leak.Gating
		case model.InBaseline:
			heap.inBaseline.Add(amount)
		default:
			heap.suppressed.Add(amount)
		}
		heaps[leak.Process] = heap
	}
	return heaps
}

// counted returns what is left of all that was lost, without the leaks that the user has accepted.
func (h lostHeap) counted(all model.Amount) model.Amount {
	accepted := h.suppressed
	accepted.Add(h.inBaseline)
	// The figures of a sampled run are rounded one by one, so the parts may exceed the whole.
	return model.Amount{
		Bytes: all.Bytes - min(all.Bytes, accepted.Bytes), Blocks: all.Blocks - min(all.Blocks, accepted.Blocks),
	}
}

func (b *builder) leakedTotal(s source) total {
	if !s.Scanned {
		return total{Name: "Leaked", Value: "unknown", Note: "not scanned"}
	}
	heap := b.lost[s.ID]
	counted := heap.counted(s.heap.Leaked)
	t := total{Name: "Leaked", Value: b.mark.Size(counted.Bytes), Note: b.mark.Plural(counted.Blocks, "block")}
	if counted.Blocks > 0 {
		t.Tone = gatingTone(heap.fails)
	}
	if heap.suppressed.Blocks > 0 {
		t.Note += "\nand " + b.mark.Size(heap.suppressed.Bytes) + " suppressed"
	}
	if heap.inBaseline.Blocks > 0 {
		t.Note += "\nand " + b.mark.Size(heap.inBaseline.Bytes) + " in the baseline"
	}
	return t
}
