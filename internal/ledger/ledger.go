// Package ledger applies the records of one process, and keeps what follows from them: the live blocks, their stacks,
// the counts, and what the process has said about itself.
//
// A [RingSink] applies the records of one ring. It is the only place that knows their formats, and passes each record
// on to the part of the [Ledger] that it concerns. An analysis reads the ledger through a [View].
package ledger

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// An Observer is told of the records that the collector must act on at once.
type Observer interface {
	ModuleLoaded(module stacks.Module)
	Spawned(pid int)
	// Launching tells of a program that the process or its child runs.
	Launching(step LaunchStep)
	// Forking says that the process has taken a slot for a child, and is about to fork.
	Forking(slot uint32)
	// ForkFailed says that no child will use the slot, so it can be given back.
	ForkFailed(slot uint32)
}

// A Ledger is the state of one process. It is not safe for concurrent use, and neither are its parts.
type Ledger struct {
	table        *heap.Table
	stacks       *stacks.Tree
	sites        siteTable
	counters     Counters
	threads      Threads
	loops        Loops
	pools        Pools
	client       Client
	forks        Forks
	young        Young
	timeline     Timeline
	program      programLog
	addresses    addressSpace
	handles      handles
	invalidFrees []InvalidFree
	history      history
	defects      defectLog
	offers       Offers
	// strayReleases counts the frees of addresses at which no block was live.
	strayReleases uint64
	ancestors     Ancestors

	sinks    []*RingSink
	observer Observer
	onEvent  func(model.Event)
	// hasIgnored is set if any block may be marked as ignored.
	hasIgnored bool
	// fast is set while an allocation or a free concerns only the table and the counters.
	fast bool
}

// New returns the ledger of a freshly started program. A sample interval of 1 means that every block is recorded.
func New(sampleInterval uint64, observer Observer) *Ledger {
	l := &Ledger{table: heap.New(), stacks: stacks.New(), sites: newSiteTable(), observer: observer}
	l.addresses.rootRegions = map[span.Range]int{}
	l.threads = Threads{running: map[uint32]*thread{}, actors: map[string]int32{}}
	l.counters = Counters{totals: Totals{Interval: sampleInterval}, sites: &l.sites, threads: &l.threads, pools: &l.pools}
	l.loops = Loops{counters: &l.counters, numbers: map[string]int32{}}
	l.pools = newPools(&l.counters)
	l.client = newClient(&l.pools)
	l.forks = Forks{observer: observer, pins: map[uint32]*pin{}, loggingChanged: l.choosePath}
	l.young = Young{ledger: l}
	l.history.guards = new(wire.Guards)
	l.timeline = newTimeline(&l.counters)
	l.choosePath()
	return l
}

// choosePath must follow every change to the conditions of the fast path.
func (l *Ledger) choosePath() {
	l.fast = !l.counters.sampled() && len(l.forks.logging) == 0 && l.onEvent == nil && !l.pools.exist()
}

// OnEvent sets a function to call for every allocation and free of a heap block that the process did not inherit.
func (l *Ledger) OnEvent(onEvent func(model.Event)) {
	l.onEvent = onEvent
	l.choosePath()
}

// Release lets go of the blocks and the stacks, which are most of a ledger's memory. Nothing may use them afterwards.
func (l *Ledger) Release() {
	l.table, l.stacks, l.young.books, l.ancestors, l.history = nil, nil, nil, nil, history{}
}

// Counters returns the part that counts bytes and blocks.
func (l *Ledger) Counters() *Counters { return &l.counters }

// Threads returns the part that follows threads and actors.
func (l *Ledger) Threads() *Threads { return &l.threads }

// Loops returns the part that follows the loops that the program has marked.
func (l *Ledger) Loops() *Loops { return &l.loops }

// Pools returns the part that holds the objects of the program's own allocators.
func (l *Ledger) Pools() *Pools { return &l.pools }

// Forks returns the part that holds what the children of recent forks will inherit.
func (l *Ledger) Forks() *Forks { return &l.forks }

// Offers returns the part that lists the allocations which could be made to fail.
func (l *Ledger) Offers() *Offers { return &l.offers }

// Young returns the part that follows the blocks which the process keeps in its young table.
func (l *Ledger) Young() *Young { return &l.young }

// Timeline returns the part that follows the heap's size over time.
func (l *Ledger) Timeline() *Timeline { return &l.timeline }

// Program returns what the process has said about its program so far.
func (l *Ledger) Program() Program { return l.program.program }

// Stacks returns the stacks so far. The result never changes, so any goroutine may read it.
func (l *Ledger) Stacks() *stacks.Tree { return l.stacks.Frozen() }

// Sites returns the sites so far. The result never changes, so any goroutine may read it.
func (l *Ledger) Sites() *Sites {
	return &Sites{l.sites.first, l.sites.list, l.sites.contexts, l.threads.accounts, l.pools.spaces, l.sites.caseChanges}
}

// BlockHolding returns the live heap block that holds an address.
func (l *Ledger) BlockHolding(address uint64) (heap.Block, bool) { return l.table.Holding(address) }

// IsEmpty reports whether nothing that the process allocated itself is live.
func (l *Ledger) IsEmpty() bool {
	return l.counters.totals.Allocations == l.counters.totals.Frees && l.pools.isEmpty() && l.handles.isEmpty()
}

// MidRealloc reports whether a thread has passed a block to realloc and has not yet got one back. The pointers in that
// block are then in memory that the table does not know.
func (l *Ledger) MidRealloc() bool {
	return l.young.isResizing() || slices.ContainsFunc(l.sinks, func(s *RingSink) bool { return s.resized.Site != 0 })
}
