package tracee

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis"
	"memtrack/internal/analysis/lastpointer"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/shm"
	"memtrack/internal/tracee/rerun"
	"memtrack/wire"
)

var errOutOfSight = errors.New("the process is in a PID namespace that memtrack cannot see")

// A follower is a tracee's part in a rerun. It picks the wanted blocks from those that the library offers, and at the
// first one starts a debugger on another goroutine. The tracee's goroutine goes on draining the rings, and answers the
// debugger's questions about the ledger. A nil follower wants nothing.
type follower struct {
	analyzer *analyzer
	search   *rerun.Search
	wanted   []*rerun.Wanted
	counter  *rerun.Counter
	// taken has, by address, the latest block that each slot has taken there. turns counts all that it has taken.
	taken [wire.WantedBlocks]map[uint64]heap.Block
	turns [wire.WantedBlocks]atomic.Int64
	// questions holds work of the debugger's that needs the ledger.
	questions chan func()
	// isLent is set while the debugger reads a snapshot, which shares the ledger's memory. Until it is unset, the
	// tracee's goroutine does nothing but answer questions.
	isLent, isAnswering bool
	// symbols came with the latest snapshot.
	symbols *analysis.Symbolizer

	started bool
	// ready is set once the debugger waits at the trap function, and done once it has let go of the process.
	ready, done atomic.Bool
	// results and failure may be read once done is set.
	results [wire.WantedBlocks]lastpointer.Result
	failure error
	// outcomes are reported when the process has ended.
	outcomes [wire.WantedBlocks]rerun.Outcome
}

// newFollower returns nil unless the process has wanted blocks.
func newFollower(a *analyzer, key rerun.ProcessKey) *follower {
	search := a.config.Search
	if search == nil {
		return nil
	}
	wanted := search.WantedIn(key)
	if len(wanted) == 0 {
		return nil
	}
	f := &follower{analyzer: a, search: search, wanted: wanted, questions: make(chan func(), 1)}
	f.counter = rerun.NewCounter(a.ledger, wanted)
	a.rings.afterDrain = f.answerQuestion
	return f
}

// describeWanted answers MT_REQUEST_WANTED.
func (f *follower) describeWanted(shared *wire.Rerun) {
	// Several threads may ask before the first has its answer.
	if f != nil && atomic.LoadUint64(&shared.KnowsWanted) == 0 {
		for i, w := range f.wanted {
			f.taken[i] = map[uint64]heap.Block{}
			shared.Wanted[i] = wire.Wanted{
				Signature: w.Origin.Stack.Signature, FirstOrdinal: w.Ordinal, LastOrdinal: math.MaxUint64, Skip: w.Skip,
				Thread: uint32(w.Thread),
			}
			if w.IsExact {
				shared.Wanted[i].LastOrdinal = w.Ordinal
			}
			atomic.StoreUint32(&shared.Wanted[i].IsOpen, 1)
		}
	}
	atomic.StoreUint64(&shared.KnowsWanted, 1)
}

// consider answers MT_REQUEST_OFFER. It returns 1 if the debugger is to follow the block.
func (f *follower) consider(address, slot uint64) int {
	if f == nil || slot >= uint64(len(f.wanted)) || f.taken[slot] == nil {
		return 0
	}
	a, w := f.analyzer, f.wanted[slot]
	open := &a.process.control.Rerun.Wanted[slot].IsOpen
	block, isLive := a.ledger.BlockHolding(address)
	fits := isLive && (w.Size == nil || *w.Size == block.Size) && w.Origin.Has(a.ledger, block)
	if !fits && !f.search.IsLate() {
		return 0
	}
	// Another thread's block may have got the slot while this one waited to make its offer.
	wasOpen := atomic.SwapUint32(open, 0) != 0
	if !fits || !wasOpen {
		return 0
	}
	f.taken[slot][address], f.outcomes[slot].Offered = block, true
	f.turns[slot].Add(1)
	if !f.started {
		f.started = true
		go f.debug()
		f.await(func() bool { return f.ready.Load() || f.done.Load() }, nil)
	}
	if f.done.Load() {
		return 0
	}
	return 1
}

// debug is the debugger's goroutine.
func (f *follower) debug() {
	p := f.analyzer.process
	defer p.signal(&f.done)
	if p.pid == 0 {
		f.failure = errOutOfSight
		return
	}
	host := &host{follower: f}
	f.results, f.failure = f.search.Follow(p.pid, host)
	host.Watch(nil)
}

// ask runs work on the tracee's goroutine, when all records so far have been applied. Only the debugger calls it.
func (f *follower) ask(work func()) {
	answered, p := make(chan struct{}), f.analyzer.process
	f.questions <- func() {
		defer close(answered)
		f.analyzer.rings.drain()
		work()
	}
	p.withSlot(func() { shm.Ring(&p.control.Doorbell) })
	<-answered
}

// answerQuestion follows each drain. Whatever the tracee waits for, it drains meanwhile, so the debugger never keeps
// the process stopped while the tracee waits for that process.
func (f *follower) answerQuestion() {
	// An answer drains too.
	if f.isAnswering {
		return
	}
	f.isAnswering = true
	select {
	case question := <-f.questions:
		question()
	default:
	}
	if f.isLent {
		defer f.analyzer.config.Heartbeat.KeepBeating()()
	}
	for f.isLent {
		(<-f.questions)()
	}
	f.isAnswering = false
}

// await serves the debugger until a condition holds. It calls meanwhile, if that is set, before each sleep.
func (f *follower) await(condition func() bool, meanwhile func()) {
	p := f.analyzer.process
	for bell := p.doorbell(); !condition(); bell = p.doorbell() {
		f.analyzer.rings.drain()
		if meanwhile != nil {
			meanwhile()
		}
		p.wait(bell, busySleep)
	}
}

// finish returns when the debugger has let go. The library has told it of the end, unless the process has outlived the
// rerun. Such a process is killed, since it would die anyway at its next breakpoint.
func (f *follower) finish() {
	const timeout = 10 * time.Second
	if f == nil || !f.started {
		return
	}
	p, start := f.analyzer.process, time.Now()
	f.await(f.done.Load, func() {
		if !p.ended() && (p.dismissed.Load() || time.Since(start) > timeout) {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
	})
}

// noteScan keeps the loss of each followed block that a scan has found to be lost. Any other was the wrong block.
func (f *follower) noteScan(result *analysis.Result) {
	if f == nil || f.started && !f.done.Load() {
		return
	}
	a := f.analyzer
	lost := a.config.Log.Process(a.id.Number).Lost
	for slot, w := range f.wanted {
		o := &f.outcomes[slot]
		o.Scanned = true
		o.Lost, o.Nth = f.counter.Earliest(lost, w.Origin)
	}
	// Which block of a lost cycle counts as the definite one depends on their addresses.
	for block := range result.Blocks(model.Definite, model.Indirect) {
		for slot := range f.wanted {
			switch o, found := &f.outcomes[slot], &f.results[slot]; {
			case block != f.taken[slot][block.Address] || f.failure != nil:
			case found.Block == block.Address && found.Loss != nil:
				o.Loss, o.Again = found.Loss, found.Again
			case o.Loss == nil:
				o.Loss = &model.Loss{How: model.Unexplained, Reason: "the debugger lost track of the block"}
			}
		}
	}
}

// report gives the outcomes to the search, after finish.
func (f *follower) report() {
	if f == nil {
		return
	}
	for slot, w := range f.wanted {
		f.outcomes[slot].Failure = f.failure
		if loss := f.results[slot].Loss; loss != nil {
			f.outcomes[slot].Doubt = loss.Reason
		}
		f.search.Report(w, f.outcomes[slot])
	}
	if f.symbols != nil {
		f.symbols.Release()
	}
}
