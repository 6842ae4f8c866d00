package tracee

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

// NoteHang gives a hang to one of the tracees of a run whose time is up. That is the one in which an allocation was
// made to fail, or else the user's that started last, since the others may only be waiting for it.
func NoteHang(tracees []*Tracee, limit time.Duration) {
	tracees = slices.DeleteFunc(tracees, func(t *Tracee) bool { return !t.program.mayBeOwn() || !t.process.isRunning() })
	if len(tracees) == 0 {
		return
	}
	ranks := map[*Tracee]int{}
	for _, t := range tracees {
		if t.process.failedTID() != 0 {
			ranks[t] = 2
		} else if t.program.own.Load() {
			ranks[t] = 1
		}
	}
	t := slices.MaxFunc(tracees, func(a, b *Tracee) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a.ID.Number, b.ID.Number))
	})
	t.post(func() {
		a := t.analyzer
		lookAtThreads(a)
		symbols := a.symbolizer(nil, true)
		defer symbols.Release()
		t.hang = new(analysis.DescribeHang(symbols, a.ledger.View().Defects.Looks, t.process.failedTID()))
		t.hang.Seconds = limit.Seconds()
	})
}

// failedTID returns the id by which the thread whose allocation was made to fail knows itself, or 0.
func (p *process) failedTID() (tid int) {
	p.withSlot(func() { tid = int(atomic.LoadInt32(&p.control.FailedThread)) })
	return tid
}

// lookAtThreads has each thread send its stack several times, since one that spins may be in any function that its loop
// calls. It asks by SIGSEGV, which the library lets no thread block, and so needs no ptrace.
func lookAtThreads(a *analyzer) {
	const looksEach, timeout = 64, time.Second
	p := a.process
	threads := p.outerTIDs()
	if failed, isRunning := threads[p.failedTID()]; isRunning && proc.HasMemory(failed) {
		threads = map[int]int{p.failedTID(): failed}
	}
	atomic.StoreUint64(&p.control.IsStuck, 1)
	ask := func(inner int) {
		if !proc.HasMemory(threads[inner]) || unix.Tgkill(p.pid, threads[inner], unix.SIGSEGV) != nil {
			delete(threads, inner)
		}
	}
	for inner := range threads {
		ask(inner)
	}
	counts, seen, start := map[int]int{}, 0, time.Now()
	drainUntil(a.rings, func() bool {
		looks := a.ledger.View().Defects.Looks
		for _, look := range looks[seen:] {
			counts[look.TID]++
			if look.IsLast || counts[look.TID] == looksEach {
				delete(threads, look.TID)
			} else {
				ask(look.TID)
			}
		}
		seen = len(looks)
		return len(threads) == 0 || p.ended() || time.Since(start) > timeout
	})
}

// addHang adds a noted hang to the last outcome. A process that is stuck after its crash, as in the handler, has none.
func addHang(o *Outcome, hang *model.Defect) {
	if hang != nil && !slices.ContainsFunc(o.Run.Defects, func(d model.Defect) bool { return d.Kind == model.Crash }) {
		o.Run.Defects = append(o.Run.Defects, *hang)
	}
}
