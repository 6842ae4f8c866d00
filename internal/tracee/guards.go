package tracee

import (
	"sync/atomic"

	"memtrack/internal/model"
)

// hasGuards reports whether the library guards the process's heap.
func (p *process) hasGuards() bool { return atomic.LoadUint64(&p.control.Guards.IsOn) != 0 }

// describeGuards says how the blocks of a process were guarded, or why they were not.
func (a *analyzer) describeGuards(o *Outcome) {
	switch {
	case a.process.hasGuards():
		counts := &model.GuardCounts{PageBlocks: atomic.LoadUint64(&a.process.control.Guards.PageBlocks)}
		if all := o.Process.Allocations; !a.config.sampled() {
			// A fork may have come between a block's guard page and its record.
			counts.PageBlocks = min(counts.PageBlocks, all)
			counts.CanaryBlocks = all - counts.PageBlocks
		}
		o.Process.Guards = counts
	case a.config.Guards && a.program.mayBeOwn():
		o.Warn(a.program.name() + " has another allocator than the C library's, so its heap had no guards " +
			"and its accesses were not checked; build or run it with the system's malloc")
	}
}
