package lastpointer

import (
	"maps"
	"slices"
	"time"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// A breakpoint stops every call of its function. An intruder is such a call that the trail does not wait for.
const (
	// maxIntrusions is how many of their stops a trail puts up with before it avoids them.
	maxIntrusions = 50
	// Another thread's call is held for a pause at each stop, at most maxPauses times.
	pause, maxPauses = 5 * time.Millisecond, 1000
)

// awaitedCall returns the call for whose sake the trail has breakpoints, or nil.
func (b *budget) awaitedCall() *activation {
	if b.wait.call == nil && b.ownership.owner != nil {
		return &b.ownership.owner.activation
	}
	return b.wait.call
}

// isIntrusion reports whether a stop is one of an intruder.
func (b *budget) isIntrusion(s *stop) bool {
	call := b.awaitedCall()
	return call != nil && b.wait.held == nil && b.wait.step == nil && len(s.hits) == 0 && !s.jumped && !b.isIn(s, call)
}

// avoid keeps a function that is called often from stopping the program each time.
func (b *budget) avoid(s *stop) {
	call := b.awaitedCall()
	b.intrusions++
	switch {
	case b.intrusions < maxIntrusions:
	case s.thread == call.thread:
		b.intrusions = 0
		b.sitOut(call)
	case b.pauses < maxPauses && proc.ReadStat(call.thread.ID).State == 'R':
		// Only the intruder stands still, so the awaited call gets on meanwhile.
		b.pauses++
		time.Sleep(pause)
	}
}

// sitOut takes the breakpoints away until a recursive call has returned to the awaited one. No breakpoint could tell
// that return from the deeper ones, but only it reads the callee's own frame.
func (b *budget) sitOut(call *activation) {
	frame := b.index(call)
	if frame < 1 {
		return
	}
	last := lastRead(b.unwind(call.thread), frame)
	b.endWait()
	if o := b.ownership.owner; o != nil {
		o.suspended = slices.Collect(maps.Keys(o.breakpoints))
		o.clear()
	}
	b.wait.call = call
	b.wait.watchpoint, b.err = b.session.WatchAccess(last, arch.WordSize)
	b.run(func(s *stop) bool {
		// An unwinder reads that word too.
		return !isRuntime(b.layout.Module(s.registers.PC))
	})
}

// lastRead returns a word that a frame's callee reads as it returns. Unwinders pass over most saved registers, so one
// of those is better than the return address.
func lastRead(stack frames.Stack, frame int) uint64 {
	for register, r := range stack[frame].Registers {
		if register != arch.FP && r.SavedAt >= stack[frame-1].SP {
			return r.SavedAt
		}
	}
	return stack[frame].SP - arch.CallPush
}

// resumeOwner ends [budget.sitOut] for the owner.
func (b *budget) resumeOwner() {
	o := b.ownership.owner
	if o == nil || o.suspended == nil {
		return
	}
	o.breakAt(o.suspended...)
	o.suspended = nil
	if o.slot != 0 && !b.subject.touches(b.word(o.slot)) {
		b.notes.loss = model.UnexplainedLoss("its variable was changed during a recursion that was too deep to follow")
		b.ownership.dropOwner()
	}
}
