package collector

import (
	"slices"
	"sync/atomic"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/sampler"
	"memtrack/wire"
)

// troubles gives the line for each flag by which a library says that it has not seen everything.
var troubles = []struct {
	flag uint32
	text string
}{
	{wire.FlagSanitizer, " is built with a sanitizer such as AddressSanitizer, which has its own malloc, so it was not checked; " +
		"build it without -fsanitize"},
	{wire.FlagOwnMalloc, " has a malloc of its own, so it was not checked; link its allocator as a shared library, or use the system's"},
	{wire.FlagPreloadedSecond, " gets its malloc from a library that is loaded before libmemtrack.so, so it was not checked; " +
		"put libmemtrack.so first in LD_PRELOAD"},
	{wire.FlagOutOfSlots, " and its forks had too many threads at once for memtrack, so it was not checked; see the limits in the manual"},
	{wire.FlagOutOfMemory, " had no address space left for memtrack, so it was not checked; raise its ulimit -v"},
	{wire.FlagGaveUp, " stopped waiting for the collector, which did not answer, so it was not checked; run it again"},
}

// troubled says why the image's records cannot be trusted, or returns "".
func (im *image) troubled() string {
	if im.fault != "" {
		return im.fault
	}
	for _, trouble := range troubles {
		if im.flags()&trouble.flag != 0 {
			return im.name() + trouble.text
		}
	}
	return ""
}

// outcomeWithoutExit describes an image that has ended, or been dismissed, without asking for its last scan.
func (im *image) outcomeWithoutExit() *outcome {
	state := atomic.LoadUint32(&im.control.State)
	var end model.Process
	switch {
	case im.superseded.Load() || state == wire.StateExecing:
		end.End = model.Execed
	case im.fault == "" && (state == wire.StateExitedEmpty || state == wire.StateExiting):
		setEnd(&end, waitStatusOfExit(im.control.Status))
	case !im.gone.Load():
		end.End = model.Running
	default:
		end.End = model.Signaled
	}
	if end.End == model.Signaled || state == wire.StateExiting && im.gone.Load() {
		if status, known := im.watch.Status(); known {
			setEnd(&end, status)
		}
	}
	o := im.earlier
	switch {
	case end.End == model.Execed:
		if o = im.describeProcess(); o.process.Fault == "" {
			n := im.newNamer(im.collector.NameEverything)
			n.listGrowth(o, findings{})
			n.release()
		}
	case o == nil || im.troubled() != "":
		o = im.describe(findings{question: im.collector.usualQuestion(), scanned: state == wire.StateExitedEmpty})
	}
	o.process.End, o.process.Status, o.process.Signal = end.End, end.Status, end.Signal
	return o
}

func (im *image) describe(f findings) *outcome {
	o := im.describeProcess()
	if o.process.Fault != "" {
		return o
	}
	n := im.newNamer(f.named)
	defer n.release()
	o.process.Scanned, o.process.Fault = f.scanned && f.doubt == "", f.problem
	if f.scan && !f.scanned {
		f.result = leak.Unscanned(im.scanInput(im.books.View().Index()))
	}
	if f.result != nil {
		n.listLeaks(o, f)
	}
	n.listGrowth(o, f)
	f.stock.describe(n, o)
	if f.place != nil {
		o.place = f.place(n)
	}
	if f.doubt != "" {
		o.warnings = append(o.warnings, im.name()+" "+f.doubt)
	}
	if im.mayBeOwn() {
		o.warnings = slices.Concat(o.warnings, im.caveats(), n.strayFrees())
	}
	return o
}

func (im *image) caveats() (warnings []string) {
	if im.flags()&wire.FlagScanTimedOut != 0 {
		warnings = append(warnings, im.name()+" left before its scan was done; give it longer with --exit-timeout")
	}
	if im.flags()&wire.FlagPrivateAllocatorCalls != 0 && !im.collector.Options.Sampled() {
		warnings = append(warnings, im.name()+" calls its allocator by that one's own names (mi_ or tc_), which memtrack does not see, "+
			"so leaks may be missed; have it call malloc and free")
	}
	if im.books.Loops().TooMany() {
		warnings = append(warnings, im.name()+" marked loops of too many names, so the later ones were not followed; give every iteration of a loop the same name")
	}
	return warnings
}

func (im *image) describeProcess() *outcome {
	p := model.Process{
		PID: im.shownPID(), Exe: im.executable(), Argv: append([]string{}, im.books.Program().Arguments...), Modules: im.modules.sortedPaths(),
		Root: im.root, Forked: im.forked, Fault: im.troubled(), Image: im.number,
		Actors: im.books.Threads().Actors(), Spaces: im.books.Pools().Spaces(), Loops: im.books.Loops().List(),
	}
	if im.fault == "" {
		p.DroppedEvents = atomic.LoadUint64(&im.control.Dropped)
	}
	im.fillTotals(&p)
	return &outcome{identity: im.identity, process: p, warnings: slices.Clone(im.warnings)}
}

func (im *image) fillTotals(p *model.Process) {
	totals := im.books.Counters().Totals()
	p.Allocations, p.Frees, p.AllocatedBytes = totals.Allocations, totals.Frees, totals.AllocatedBytes
	p.PeakBytes, p.LiveBytes, p.LiveBlocks = totals.PeakBytes, totals.LiveBytes, totals.Allocations-totals.Frees
	if totals.Interval > 1 {
		e, bytes := &totals.Estimates, float64(totals.Interval)
		p.Intervals = &model.ProcessIntervals{}
		p.Allocations, p.Intervals.Allocations = estimate(&e.Allocations, 0)
		p.Frees, p.Intervals.Frees = estimate(&e.Frees, 0)
		p.AllocatedBytes, p.Intervals.AllocatedBytes = estimate(&e.AllocatedBytes, bytes)
		p.PeakBytes, p.Intervals.PeakBytes = estimate(&e.PeakBytes, bytes)
		p.LiveBytes, p.Intervals.LiveBytes = estimate(&e.LiveBytes, bytes)
		p.LiveBlocks, p.Intervals.LiveBlocks = estimate(&e.LiveBlocks, 0)
	}
}

func estimate(e *sampler.Estimate, unseen float64) (uint64, model.Interval) {
	low, high := e.Interval(unseen)
	return e.Value(), model.Interval{Low: low, High: high}
}
