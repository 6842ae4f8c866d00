package model

import (
	"cmp"
	"slices"
)

// An Injection is an allocation that memtrack made fail.
type Injection struct {
	// Thread and Allocation are the numbers that --fail-allocation takes.
	Thread     int    `json:"thread"`
	Allocation uint64 `json:"allocation"`
	// Stack is innermost first, as a leak's is.
	Stack []Frame `json:"stack"`
	// Command is the line for a shell that repeats the failure. Only a sweep sets it.
	Command string `json:"command,omitempty"`
	// Runs counts the runs of a sweep that showed the finding. This injection is that of the first.
	Runs int `json:"runs,omitempty"`
	// InTest is set if the failure had already returned to a test's own code when the finding came about. Only a sweep
	// sets it. Such a finding gates like any other, but must not bury those of the code under test.
	InTest bool `json:"in_test,omitempty"`
}

// IsInTest reports whether there is an injection, and it has InTest set.
func (i *Injection) IsInTest() bool { return i != nil && i.InTest }

// InSweep reports whether there is an injection, and it is that of one of a sweep's runs.
func (i *Injection) InSweep() bool { return i != nil && i.Runs > 0 }

// Meeting returns the index in Stack of the user's innermost call that was also under way when a block was allocated
// by the other stack, or -1. That function has most likely seen the failure while it held the block.
func (i *Injection) Meeting(block []Frame) int {
	meeting := -1
	for b, f := len(block)-1, len(i.Stack)-1; b >= 0 && f >= 0; b, f = b-1, f-1 {
		earlier, failed := &block[b], &i.Stack[f]
		if earlier.Function != failed.Function {
			break
		}
		if failed.Own {
			meeting = f
		}
		// Inlined calls share an address, so the lines decide where they are known.
		if earlier.Line != failed.Line || !failed.HasLine() && earlier.Address != failed.Address {
			break
		}
	}
	return meeting
}

// WithKeeper returns a lost block's stack with the right [Frame.ActsFor] for an error path. A constructor usually hands
// its block on, but one that was still running at the failure has not.
func (i *Injection) WithKeeper(block []Frame) []Frame {
	meeting := i.Meeting(block)
	inBlock := meeting + len(block) - len(i.Stack)
	if meeting < 0 || block[0].ActsFor <= inBlock {
		return block
	}
	block = slices.Clone(block)
	block[0].ActsFor = inBlock
	return block
}

// A Sweep sums up the runs of `collect sweep` after the plain one.
type Sweep struct {
	// Stacks counts those that were to be failed. Tried counts those that got a run, and Unreached the ones among
	// them that their run did not allocate from.
	Stacks    int `json:"stacks"`
	Tried     int `json:"tried"`
	Unreached int `json:"unreached"`
	// Narrowed is set if the user chose only some of the program's stacks.
	Narrowed bool `json:"narrowed,omitempty"`
	// Unchecked counts the runs that may have missed something, as when a process ended in a way that allows no scan.
	Unchecked int `json:"unchecked"`
	// Stopped says why some stacks were not tried, as a clause such as "it was interrupted". It is empty if all were.
	Stopped string  `json:"stopped,omitempty"`
	Seconds float64 `json:"seconds"`
	// Abandoned is what tests left behind as they bailed out of a failed check.
	Abandoned Abandoned `json:"abandoned"`
}

// mergeSweeps adds up the sweeps of two shards. Either may be nil.
func mergeSweeps(a, b *Sweep) *Sweep {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &Sweep{
		Stacks: a.Stacks + b.Stacks, Tried: a.Tried + b.Tried, Unreached: a.Unreached + b.Unreached,
		Unchecked: a.Unchecked + b.Unchecked, Stopped: cmp.Or(a.Stopped, b.Stopped), Seconds: a.Seconds + b.Seconds,
		Narrowed: a.Narrowed || b.Narrowed,
		Abandoned: Abandoned{
			Runs: a.Abandoned.Runs + b.Abandoned.Runs, Bytes: a.Abandoned.Bytes + b.Abandoned.Bytes,
			Blocks: a.Abandoned.Blocks + b.Abandoned.Blocks,
		},
	}
}

// Abandoned sums blocks over some runs of a sweep.
type Abandoned struct {
	Runs   int    `json:"runs"`
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
}

// AbandonedByTest is the SuppressedBy of a leak that a test left behind as it bailed out of a failed check.
const AbandonedByTest = "(abandoned by a test)"

// InSystemLibrary is the SuppressedBy of a mistake that a system library made on an error path of its own.
const InSystemLibrary = "(inside a system library)"

// IsAbandoned reports whether the leak is [AbandonedByTest].
func (l *Leak) IsAbandoned() bool { return l.SuppressedBy == AbandonedByTest }

// OnErrorPaths reports whether the run is a sweep, or had an allocation that was made to fail.
func (r *Run) OnErrorPaths() bool {
	return r.Sweep != nil || slices.ContainsFunc(r.Processes, func(p Process) bool { return p.Injected != nil })
}

// Unswept returns the run with all of its findings, but without the processes of a sweep's later runs. Totals go by it.
func (r *Run) Unswept() *Run {
	isSwept := func(p Process) bool { return p.Swept }
	if !slices.ContainsFunc(r.Processes, isSwept) {
		return r
	}
	plain := *r
	plain.Processes = slices.DeleteFunc(slices.Clone(r.Processes), isSwept)
	return &plain
}
