package tracee

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/wire"
)

// faultFlags gives the message for each flag by which the library says that it has not seen every allocation.
var faultFlags = []struct {
	flag    uint32
	message string
}{
	{wire.FlagValgrind, " runs under Valgrind, which takes its allocations and its memory over, " +
		"so it was not checked; run it without Valgrind, " +
		"or put memtrack-valgrind in Valgrind's place and leave `collect run` out"},
	{wire.FlagSanitizer, " is built with a sanitizer such as AddressSanitizer, which has its own malloc, " +
		"so it was not checked; build it without -fsanitize"},
	{wire.FlagOwnMalloc, " has a malloc of its own, " +
		"so it was not checked; link its allocator as a shared library, or use the system's"},
	{wire.FlagPreloadedSecond, " gets its malloc from a library that is loaded before libmemtrack.so, " +
		"so it was not checked; put libmemtrack.so first in LD_PRELOAD"},
	{wire.FlagDestroyedHeap, " frees blocks with mi_heap_destroy, which memtrack cannot follow, " +
		"so it was not checked; free each block, and then call mi_heap_delete"},
	{wire.FlagPrivateAllocatorCalls, " calls {function}, a function of its allocator that memtrack cannot follow, " +
		"so it was not checked; use malloc and free, or mi_malloc and mi_free"},
	{wire.FlagOutOfSlots, " and its forks had too many threads at once for memtrack, " +
		"so it was not checked; see the limits in the manual"},
	{wire.FlagOutOfMemory, " had no address space left for memtrack, so it was not checked; raise its ulimit -v"},
	{wire.FlagGaveUp, " stopped waiting for the collector, which did not answer, so it was not checked; run it again"},
}

// fault says why the process's records cannot be trusted, or returns "".
func (a *analyzer) fault() string {
	if a.rings.fault != "" {
		return a.rings.fault
	}
	for _, fault := range faultFlags {
		if a.process.hasFlag(fault.flag) {
			return a.program.name() + strings.Replace(fault.message, "{function}", a.process.unfollowed(), 1)
		}
	}
	return ""
}

// describeProcess returns an outcome with the process's totals, and no findings.
func (a *analyzer) describeProcess() *Outcome {
	o := &Outcome{ID: a.id}
	o.Process = model.Process{
		PID: a.process.shownPID(), Root: a.id.Root, Forked: a.id.Forked(), Image: a.id.Number, Fault: a.fault(),
		Exe: a.program.executable(), Argv: append([]string{}, a.ledger.Program().Arguments...),
		Modules: slices.Sorted(maps.Keys(a.program.paths)),
		Actors:  a.ledger.Threads().Actors(), Spaces: a.ledger.Pools().Spaces(), Loops: a.ledger.Loops().List(),
	}
	if a.rings.fault == "" {
		o.Process.DroppedEvents = atomic.LoadUint64(&a.process.control.Dropped)
	}
	fillTotals(&o.Process, a.ledger.Counters().Totals())
	o.Warn(a.warnings...)
	return o
}

func fillTotals(p *model.Process, totals ledger.Totals) {
	p.Allocations, p.Frees, p.AllocatedBytes = totals.Allocations, totals.Frees, totals.AllocatedBytes
	p.PeakBytes, p.LiveBytes, p.LiveBlocks = totals.PeakBytes, totals.LiveBytes, totals.Allocations-totals.Frees
	if totals.Interval > 1 {
		e, bytes := &totals.Estimates, float64(totals.Interval)
		p.Intervals = &model.ProcessIntervals{}
		p.Allocations, p.Intervals.Allocations = analysis.Estimate(&e.Allocations, 0)
		p.Frees, p.Intervals.Frees = analysis.Estimate(&e.Frees, 0)
		p.AllocatedBytes, p.Intervals.AllocatedBytes = analysis.Estimate(&e.AllocatedBytes, bytes)
		p.PeakBytes, p.Intervals.PeakBytes = analysis.Estimate(&e.PeakBytes, bytes)
		p.LiveBytes, p.Intervals.LiveBytes = analysis.Estimate(&e.LiveBytes, bytes)
		p.LiveBlocks, p.Intervals.LiveBlocks = analysis.Estimate(&e.LiveBlocks, 0)
	}
}

// describe turns an examination into an outcome. No drain may come between the two.
func (a *analyzer) describe(found examination) *Outcome {
	if found.result == nil && found.request.Scan {
		a.rings.young.promote(a.process.ended())
	}
	o := a.describeProcess()
	if found.result == nil && o.Process.Fault == "" {
		found.result = analysis.FromRecords(a.view(), a.symbolizer(nil, a.config.SymbolizeAll), found.request)
	}
	if found.result != nil {
		defer found.result.Close()
	}
	if o.Process.Fault != "" {
		return o
	}
	o.Process.Scanned, o.Process.Fault = found.scanned, found.problem
	found.result.Describe(&o.Report)
	a.describeGuards(o)
	if a.onScan != nil && found.scanned {
		a.onScan(found.result)
	}
	o.Warn(a.config.Files.Resolver.TakeWarnings()...)
	if a.program.mayBeOwn() && !found.execed {
		a.program.describePools(o)
		o.Process.ForkedDeathTests = a.program.forkedDeathTests()
		o.Warn(a.caveats()...)
		o.Warn(found.result.InvalidFrees()...)
	}
	return o
}

func (a *analyzer) caveats() (warnings []string) {
	name := a.program.name()
	if a.process.hasFlag(wire.FlagScanTimedOut) {
		warnings = append(warnings, name+" left before its scan was done; give it longer with --exit-timeout")
	}
	if a.ledger.Loops().TooMany() {
		warnings = append(warnings, name+" marked loops of too many names, so the later ones were not followed; "+
			"give every iteration of a loop the same name")
	}
	return warnings
}

// outcomeWithoutExit describes a process that has ended, or been dismissed, without asking for its final scan.
func (t *Tracee) outcomeWithoutExit() *Outcome {
	p, state := t.process, t.process.state()
	var end model.Process
	switch {
	case p.superseded.Load() || state == wire.StateExecing:
		end.End = model.Execed
	case t.rings.fault == "" && (state == wire.StateExitedEmpty || state == wire.StateExiting):
		SetEnd(&end, unix.WaitStatus(p.control.Status&0xff<<8))
	case !p.gone.Load():
		end.End = model.Running
	default:
		end.End = model.Signaled
	}
	if end.End == model.Signaled || state == wire.StateExiting && p.gone.Load() {
		if status, known := t.watch.Status(); known {
			SetEnd(&end, status)
		}
	}
	o := t.earlier
	switch {
	case end.End == model.Execed:
		o = t.analyzer.describe(examination{execed: true})
		t.children.warnOfLostBeforeExec(o)
	case o != nil && t.analyzer.fault() == "":
	case state == wire.StateExitedEmpty:
		o = t.analyzer.describe(examination{scanned: true})
	default:
		o = t.analyzer.describe(examination{request: t.config.Request})
	}
	o.Process.End, o.Process.Status, o.Process.Signal = end.End, end.Status, end.Signal
	return o
}
