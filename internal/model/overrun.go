package model

import (
	"fmt"

	"memtrack/internal/base/units"
)

// A Budget names a limit on a process.
type Budget string

// The budgets.
const (
	PeakBudget        Budget = "peak"        // In bytes.
	AllocationsBudget Budget = "allocations" // In blocks.
)

// An Overrun is a process that went over a budget. It always fails the run.
type Overrun struct {
	Process int    `json:"process"`
	PID     int    `json:"pid"`
	Budget  Budget `json:"budget"`
	Limit   uint64 `json:"limit"`
	Actual  uint64 `json:"actual"`
	// Sites are those that used the most of the budget, largest first.
	Sites []Share `json:"sites"`
}

// A Share is the part of a budget that the stacks with one fingerprint used.
type Share struct {
	Bytes       uint64 `json:"bytes"`
	Blocks      uint64 `json:"blocks"`
	Fingerprint string `json:"fingerprint"`
	// Stack is the one that used the most.
	Stack []Frame `json:"stack"`
}

var overrunClass = &Class{
	PerProcess: true, InSystemProgram: FailsNever, ValgrindKind: NotInValgrind,
	Tag: "budget", Name: "Budget exceeded", Section: "Budgets", Noun: "exceeded budget",
	Headline: func(count int) string { return units.Plural(count, "budget") + " exceeded" },
	Rule: Rule{"heap-budget", "Heap budget exceeded",
		"A process went over --max-peak or --max-allocations.", "Allocate less at this site, or raise the budget."},
}

// Class implements [Finding].
func (*Overrun) Class() *Class { return overrunClass }

// Common implements [Finding]. The budget's name serves as the fingerprint, and the largest site gives the stack.
func (o *Overrun) Common() CommonFields {
	c := CommonFields{Process: o.Process, PID: o.PID, Gating: true, Own: true, Fingerprint: string(o.Budget)}
	if len(o.Sites) > 0 {
		c.Stack = o.Sites[0].Stack
	}
	return c
}

// SetCommon implements [Finding]. Only the process can change.
func (o *Overrun) SetCommon(c CommonFields) { o.Process, o.PID = c.Process, c.PID }

// Describe implements [Finding].
func (o *Overrun) Describe(w Wording) Description {
	title := o.title(w)
	if w.Medium == InCI {
		message := "Over budget: " + title + "; the most is allocated in " + w.Function + "."
		return Description{Title: "Heap budget exceeded", Message: message}
	}
	d := Description{Title: title}
	for _, site := range o.Sites {
		used := site.Bytes
		if o.Budget == AllocationsBudget {
			used = site.Blocks
		}
		amount := w.Mark.Blocks(site.Bytes, site.Blocks)
		part := Part{amount + ", " + units.Percent(used, o.Actual), site.Fingerprint, site.Stack}
		if w.Medium == InText {
			part.Title = fmt.Sprintf("%.0f%%  %s", 100*float64(used)/float64(max(o.Actual, 1)), amount)
		}
		d.Parts = append(d.Parts, part)
	}
	return d
}

func (o *Overrun) title(w Wording) string {
	switch {
	case w.Medium == OnPage && o.Budget == AllocationsBudget:
		return w.Mark.Count(o.Actual) + " allocations are over the budget of " + units.Count(o.Limit)
	case w.Medium == OnPage:
		return "A peak of " + w.Mark.Size(o.Actual) + " is over the budget of " + units.Size(o.Limit)
	case o.Budget == PeakBudget:
		excess := units.Size(o.Actual - o.Limit)
		return fmt.Sprintf("peak of %s, %s over --max-peak %s", w.Mark.Size(o.Actual), excess, units.Size(o.Limit))
	}
	return w.Mark.Plural(o.Actual, "allocation") + ", over --max-allocations " + units.Count(o.Limit)
}
