package view

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// NewRoutePhrase describes a leak that has [model.Leak.NewRoute].
const NewRoutePhrase = "a new route to a known site"

// Excuse ends the title of an entry that does not fail a run with that verdict, where it might seem to. It is else "".
func (e *Entry) Excuse(verdict model.Verdict) string {
	switch {
	case e.IsAbandoned():
		return " " + model.AbandonedByTest
	case !e.Gating && verdict == model.Leaks:
		return " (allowed)"
	}
	return ""
}

// Describe implements [model.Finding]. To the leak's own description it adds what the entry holds, its tests, and why
// it is listed. The place of loss is left to [LossPhrase], because it heads a stack.
func (e *Entry) Describe(w model.Wording) model.Description {
	leak, held := e.Leak, ""
	if e.IndirectBlocks > 0 {
		leak.IndirectBytes, held = 0, w.Mark.Size(e.IndirectBytes)+" in "+units.Count(e.IndirectBlocks)+" more"
	}
	d := leak.Describe(w)
	if w.Medium == model.InCI {
		// Some services show nothing but the message.
		d.Message += either(held, " It holds %s.", "") + either(e.InTests(), " It was allocated %s.", "")
		if e.NewRoute {
			d.Message += " This is " + NewRoutePhrase + "."
		}
		d.Message += e.Failure().sentence()
	} else {
		d.Title += either(held, ", holding %s", "")
		if e.NewRoute {
			d.Details = slices.Insert(d.Details, 0, NewRoutePhrase)
		}
		if e.Tests != nil {
			d.Details = slices.Insert(d.Details, 0, e.InTests())
		}
	}
	if e.folding == nil {
		return d
	}
	if IsInTest(e) {
		d.Details = append(d.Details, inTestPhrase)
	}
	if excuse := e.folding.excuse(&e.Leak); excuse != "" {
		d.Details = append(d.Details, "lost with another leak, which "+excuse)
	}
	if stacks := e.countStacks(); stacks > 1 && e.Injected.InSweep() {
		d.Details = append(d.Details, "from "+units.Plural(stacks, "call stack")+"; the figures are those of one run")
	} else if stacks > 1 {
		d.Details = append(d.Details, "from "+units.Plural(stacks, "call stack")+"; this one has the most bytes")
	}
	return d
}

func (e *Entry) countStacks() int {
	if len(e.Leaks) == 1 {
		return 1
	}
	// Hashes stand for the keys, which are long.
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	var key []byte
	for _, leak := range e.Leaks {
		key = appendStackKey(key[:0], leak)
		seen[maphash.Bytes(seed, key)] = true
	}
	return len(seen)
}

// InTests gives "in test Spool.Requeue", or "" if no test is known.
func (e *Entry) InTests() string { return inTests(e.Tests) }

func inTests(tests []string) string {
	const maxNames = 5
	switch count := len(tests); {
	case count == 0:
		return ""
	case count == 1:
		return "in test " + tests[0]
	case count > maxNames:
		return fmt.Sprintf("in tests %s and %d more", strings.Join(tests[:maxNames], ", "), count-maxNames)
	}
	return "in tests " + strings.Join(tests, ", ")
}

// MaxHeld is how many of the entries under another a report lists by default.
const MaxHeld = 3

// HeldLines returns a line for each of the first few entries under e, and one that sums up the rest.
func (e *Entry) HeldLines(mark units.Mark) []string {
	count := min(len(e.Holds), MaxHeld)
	lines := lists.Map(e.Holds[:count], func(held *Entry) string { return HeldLine(held, mark) })
	if rest := e.Holds[count:]; len(rest) > 0 {
		lines = append(lines, HeldRest(rest, mark))
	}
	return lines
}

// HeldLine gives "holds 64 B in 2 blocks from peer_new (peer.c:20)" for an entry that is under another.
func HeldLine(held *Entry, mark units.Mark) string {
	origin := words.OriginName([]model.Frame{MarkedAllocation(&held.Leak)}, held.Space)
	line := "holds " + mark.Blocks(held.Bytes, held.Blocks) + " from " + origin
	if held.NewRoute {
		line += ", " + NewRoutePhrase
	}
	return line
}

// HeldRest sums up the entries under another that are not listed.
func HeldRest(rest []*Entry, mark units.Mark) string {
	return "holds " + Total(rest, mark) + " from " + units.Plural(len(rest), "other line")
}
