package valgrind

import (
	"encoding/xml"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A Delta says which loss records a requested leak check shows. The values are those of Valgrind's request.
type Delta uint64

// The deltas. All but the first compare with the previous check.
const (
	DeltaAny Delta = iota
	DeltaAdded
	DeltaChanged
	DeltaNew
)

// A History is what a process's client requests have put in its log. The zero value is empty.
type History struct {
	entries          []historyEntry
	open, suppressed tally
	// records and totals are those of the latest check.
	records map[recordKey]lossRecord
	totals  leakTotals
}

// A historyEntry is a leak check, or else a message.
type historyEntry struct {
	check *leakCheck
	text  string
	stack []model.Frame
}

type leakCheck struct {
	level  LeakCheck
	shown  []lossRecord
	totals leakTotals
	// before is nil for DeltaAny.
	before leakTotals
}

type recordKey struct {
	kind                model.Kind
	suppressedBy, stack string
}

// leakTotals are the figures of a LEAK SUMMARY.
type leakTotals map[model.Kind]model.Amount

// suppressedKind stands for the suppressed leaks of all kinds.
const suppressedKind = model.Kind("suppressed")

func totalsOf(records []lossRecord) leakTotals {
	totals := leakTotals{}
	for _, record := range records {
		kind := record.Kind
		if record.SuppressedBy != "" {
			kind = suppressedKind
		}
		totals[kind] = model.Amount{Bytes: totals[kind].Bytes + record.Bytes, Blocks: totals[kind].Blocks + record.Blocks}
	}
	return totals
}

// Print adds the text of a VALGRIND_PRINTF, which may be part of a line. The stack may be nil.
func (h *History) Print(text string, stack []model.Frame) {
	const maxLineBytes = 4096
	if n := len(h.entries); n > 0 {
		last := &h.entries[n-1]
		if last.check == nil && last.stack == nil && !strings.HasSuffix(last.text, "\n") && len(last.text) < maxLineBytes {
			last.text, last.stack = last.text+text, stack
			return
		}
	}
	h.entries = append(h.entries, historyEntry{text: text, stack: stack})
}

// CheckLeaks adds a leak check of a judged run's only process, at the level and for the kinds that o gives.
func (h *History) CheckLeaks(run *model.Run, delta Delta, o Options) {
	now := o.records(leaksOf(run, run.Root().ID))
	check := &leakCheck{level: o.LeakCheck, totals: totalsOf(now)}
	before := h.records
	h.records = make(map[recordKey]lossRecord, len(now))
	for _, record := range now {
		h.records[o.keyOf(record)] = record
	}
	if delta != DeltaAny {
		check.before = leakTotals{}
		maps.Copy(check.before, h.totals)
		now = o.compare(now, before, h.records, delta)
	}
	h.open, h.suppressed = o.countErrors(now, nil, h)
	h.totals = check.totals
	check.shown = slices.Clone(slices.DeleteFunc(now, func(r lossRecord) bool { return !o.shows(r) }))
	h.entries = append(h.entries, historyEntry{check: check})
}

// Found returns what VALGRIND_COUNT_LEAKS gives after the latest check.
func (h *History) Found() (lost, possible, reachable, suppressed model.Amount) {
	lost = h.totals[model.Definite]
	lost.Add(h.totals[model.Indirect])
	return lost, h.totals[model.Possible], h.totals[model.Reachable], h.totals[suppressedKind]
}

func (o Options) keyOf(r lossRecord) recordKey {
	return recordKey{r.Kind, r.SuppressedBy, byCalls(firstCalls(r.Stack, int(o.Resolution)))}
}

// compare returns the records that a delta selects. As in Valgrind, one whose blocks have all gone is numbered too.
func (o Options) compare(now []lossRecord, before, current map[recordKey]lossRecord, delta Delta) []lossRecord {
	var records []lossRecord
	for key, gone := range before {
		if _, remains := current[key]; !remains {
			gone.Bytes, gone.IndirectBytes, gone.Blocks = 0, 0, 0
			records = append(records, gone)
		}
	}
	slices.SortFunc(records, func(a, b lossRecord) int { return a.number - b.number })
	records = append(records, now...)
	for i := range records {
		r, old := &records[i], before[o.keyOf(records[i])]
		r.number, r.of, r.before = i+1, len(records), &recordSize{old.Bytes, old.IndirectBytes, old.Blocks}
	}
	return slices.DeleteFunc(records, func(r lossRecord) bool {
		switch old := *r.before; delta {
		case DeltaAdded:
			return r.Bytes <= old.bytes && r.IndirectBytes <= old.indirectBytes && r.Blocks <= old.blocks
		case DeltaChanged:
			return old == recordSize{r.Bytes, r.IndirectBytes, r.Blocks}
		default:
			return old.blocks != 0
		}
	})
}

// A recordSize is what a loss record had at the previous check.
type recordSize struct{ bytes, indirectBytes, blocks uint64 }

// withChange gives a figure, and then how it has changed if isCompared is set.
func withChange(now, before uint64, isCompared bool) string {
	switch {
	case !isCompared:
		return units.Count(now)
	case now < before:
		return fmt.Sprintf("%s (-%s)", units.Count(now), units.Count(before-now))
	}
	return fmt.Sprintf("%s (+%s)", units.Count(now), units.Count(now-before))
}

// historyOf returns an empty history for a process that has none.
func (o Options) historyOf(p *model.Process) *History {
	if h := o.Histories[p.Image]; h != nil {
		return h
	}
	return &History{}
}

func (l *textLog) history() {
	for _, entry := range l.options.historyOf(l.process).entries {
		if entry.check != nil {
			l.requestedCheck(entry.check)
			continue
		}
		for line := range strings.Lines(entry.text) {
			fmt.Fprintf(&l.out, "**%d** %s\n", l.process.PID, words.Printable(strings.TrimSuffix(line, "\n")))
		}
		l.stack(l.options.printedStack(entry.stack))
	}
}

func (l *textLog) requestedCheck(check *leakCheck) {
	for _, record := range check.shown {
		l.entry(&record.Leak, record.title(), record.remarks())
	}
	if l.options.Quiet {
		return
	}
	if len(check.totals) == 0 && len(check.shown) == 0 {
		l.line(allFreed)
	} else {
		l.leakSummary(check.totals, check.before, check.level)
	}
	l.line("")
}

type xmlMessage struct {
	XMLName xml.Name  `xml:"clientmsg"`
	Thread  int       `xml:"tid"`
	Text    string    `xml:"text"`
	Stack   *xmlStack `xml:"stack"`
}

func (d *xmlDocument) addHistory(h *History, o Options) {
	for _, entry := range h.entries {
		if entry.check != nil {
			for _, record := range entry.check.shown {
				d.Events = append(d.Events, o.leakElement(record, filepath.Clean).identify(len(d.Events)))
			}
			continue
		}
		message := xmlMessage{Thread: 1, Text: strings.Join(words.PrintableLines(entry.text), "\n")}
		if entry.stack != nil {
			message.Stack = new(xmlStackOf(o.printedStack(entry.stack), filepath.Clean))
		}
		d.Events = append(d.Events, message)
	}
}
