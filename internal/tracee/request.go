package tracee

import (
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/model"
	"memtrack/wire"
)

// serveRequest answers a thread that is exiting, or has called a function of memtrack.h's or LeakSanitizer's.
func (t *Tracee) serveRequest() {
	ch, control := &channel{process: t.process, rings: t.rings}, t.process.control
	request := control.Request
	if request != wire.RequestStats {
		defer t.config.Heartbeat.KeepBeating()()
	}
	if request == wire.RequestExit || request == wire.RequestFinalCheck {
		t.follower.finish()
	}
	t.rings.drain()
	switch request {
	case wire.RequestWanted:
		t.follower.describeWanted(&control.Rerun)
		ch.finish(1)
	case wire.RequestOffer:
		ch.finish(t.follower.consider(^control.Argument, control.Length))
	case wire.RequestFailure:
		ch.finish(t.injector.consider(ch, uint32(control.Argument)))
	case wire.RequestExit:
		t.serveExit(ch, int(control.Status))
	case wire.RequestCheck, wire.RequestFinalCheck:
		ch.finish(t.serveCheck(ch, request == wire.RequestFinalCheck))
	case wire.RequestClient:
		ch.finish(t.analyzer.serveClient(ch))
	case wire.RequestExec:
		t.children.scanBeforeExec(ch)
	case wire.RequestNewlyLost:
		control.Stats.NewlyLostBytes = t.analyzer.newlyLost(ch)
		ch.finish(1)
	case wire.RequestStats:
		var p model.Process
		fillTotals(&p, t.ledger.Counters().Totals())
		control.Stats = wire.Stats{
			Allocations: p.Allocations, Frees: p.Frees, AllocatedBytes: p.AllocatedBytes, LiveBytes: p.LiveBytes,
			PeakBytes: p.PeakBytes, ActorBytes: t.ledger.Threads().ActorBytes(uint32(control.Argument)),
		}
		ch.finish(1)
	default:
		t.rings.setFault(fmt.Errorf("%w: request %d is unknown", wire.ErrCorrupt, request))
	}
}

// serveExit scans an exiting process and reports it. Unless it is a held root, it goes on before any symbol is read.
func (t *Tracee) serveExit(ch *channel, status int) {
	t.settled.Store(false)
	if t.ID.Root {
		atomic.StoreUint32(&t.process.control.IsRoot, 1)
	}
	if t.config.needsProfiles() {
		t.profiler.stopClock()
	}
	if t.config.Log != nil {
		t.config.Log.NoteExit(t.ID.Number)
	}
	dyingOf := uint8(t.process.control.DyingOf)
	t.analyzer.trimRedZone(&t.process.control.Requester)
	o, found := t.earlier, examination{scanned: true}
	switch {
	case t.checked:
		t.analyzer.addHandles(ch, o)
	case t.config.Search != nil:
		o = examineAtRerunsExit(t.analyzer, t.follower, ch)
	default:
		o, found = nil, t.analyzer.examine(ch, t.config.Request)
	}
	if !t.held {
		ch.finish(status)
	}
	if o == nil {
		o = t.analyzer.describe(found)
	}
	o.Process.End, o.Process.Status = model.Exited, &status
	if dyingOf != 0 {
		SetEnd(&o.Process, unix.WaitStatus(dyingOf))
	}
	if signal := t.process.interruptedBy(); signal != 0 {
		SetEnd(&o.Process, unix.WaitStatus(signal))
		o.Warn(t.program.name() + " was exiting, and got " + unix.SignalName(signal) + " while it waited for its scan")
	}
	t.children.await()
	t.deliver(o)
	if t.held {
		// The other processes may be waiting for the end of a pipe that the root has open.
		if t.tree.HasStragglers() {
			_, _ = ch.call(wire.CommandCloseDescriptors, 0, 0, func() {})
		}
		t.tree.EndRoot(status, ch.finish)
	}
}

// trimRedZone leaves out of a crashed thread's stack what the calls before the crash have left behind. The last of
// them is often the one that has lost a block, and returned the null pointer.
func (a *analyzer) trimRedZone(context *wire.Context) {
	if context.Pc == 0 {
		return
	}
	if object, bias := a.moduleAt(context.Pc); object != nil {
		context.StackPointer = frames.LowestUsed(context, object, bias)
	}
}

// serveCheck answers LeakSanitizer's checks. It returns 1 if the process has leaks that fail the run.
func (t *Tracee) serveCheck(ch *channel, final bool) int {
	if t.checked && final {
		return 0
	}
	request := t.config.Request
	request.IsCheck = true
	o := t.analyzer.describe(t.analyzer.examine(ch, request))
	if final {
		t.earlier, t.checked = o, true
	}
	ended := *o
	ended.Process.End = model.Exited
	run := t.config.JudgeAlone(&ended)
	if !slices.ContainsFunc(run.Leaks, func(leak model.Leak) bool { return leak.Gating }) {
		return 0
	}
	if !final {
		t.config.Print(run)
	}
	return 1
}
