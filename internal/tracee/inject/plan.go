// Package inject says which allocation of a run is to fail, and lists the stacks from which a run allocates.
package inject

import (
	"fmt"
	"sync/atomic"

	"memtrack/internal/model"
	"memtrack/wire"
)

// A Target names the allocation to fail, by its number or else by its stack. The zero value names none.
type Target struct {
	// Thread is 0 for the allocation with that ordinal in every thread.
	Thread  uint32
	Ordinal uint64
	Stack   StackID
}

// String returns the target as --fail-allocation takes it.
func (t Target) String() string {
	switch {
	case t.Ordinal == 0:
		return fmt.Sprintf("@%016x", uint64(t.Stack))
	case t.Thread == 0:
		return fmt.Sprint(t.Ordinal)
	}
	return fmt.Sprintf("%d:%d", t.Thread, t.Ordinal)
}

// A Plan is what the processes of one run share. It has either a target or a survey, and is safe for concurrent use.
type Plan struct {
	Target Target
	Survey *Survey
	// OnlyScans has the process scanned at the target, which is a stack and then does not fail.
	OnlyScans bool
	// Before is the result of that scan, as a run of one process that is not judged. It may be read once the run has
	// ended, and is nil if the target was not reached.
	Before *model.Run

	isTaken atomic.Bool
}

// For returns the plan of one run that is to fail a target, or nil if that names no allocation.
func For(target Target) *Plan {
	if target == (Target{}) {
		return nil
	}
	return &Plan{Target: target}
}

// Offers tells the library which allocations to offer. The plan may be nil.
func (p *Plan) Offers() wire.Injection {
	switch {
	case p == nil:
		return wire.Injection{}
	case p.Survey != nil:
		return wire.Injection{Mode: wire.InjectSurvey}
	case p.Target.Ordinal != 0:
		return wire.Injection{Mode: wire.InjectByNumber, Thread: p.Target.Thread, Ordinal: p.Target.Ordinal}
	}
	offers := wire.Injection{Mode: wire.InjectByStack, Signature: uint64(p.Target.Stack)}
	if p.OnlyScans {
		offers.Scans = 1
	}
	return offers
}

// Take reports whether an offered allocation is to fail. A stack fails once in a whole run. A number fails in each
// process that reaches it, as --break-at stops each.
func (p *Plan) Take(stack StackID) bool {
	if p.Target.Ordinal != 0 {
		p.isTaken.Store(true)
		return true
	}
	return stack == p.Target.Stack && !p.isTaken.Swap(true)
}

// HasFailed reports whether an allocation has been made to fail.
func (p *Plan) HasFailed() bool { return p.isTaken.Load() && !p.OnlyScans }
