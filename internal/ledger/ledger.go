// Package ledger keeps the books of one process from its records: live blocks, stacks, totals, and what the process
// has said about itself.
package ledger

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// Bounds on what a process can make the collector keep, however long it talks.
const (
	maxIdentityBytes = 2 * wire.RingBytes
	maxModules       = 1 << 16
)

// An Observer hears of the records that the collector must act on at once.
type Observer interface {
	ModuleLoaded(module stacks.Module)
	Spawned(pid int)
	// Launching names a program that the process or a child of it is about to run.
	Launching(path string)
	// ForkFailed gives back the slot that was taken for the child.
	ForkFailed(slot uint32)
}

// A Library has a Bias, which the loader added to its addresses.
type Library struct {
	Path string
	Bias uint64
}

// A Ledger is not safe for concurrent use.
type Ledger struct {
	Table  *heap.Table
	Stacks *stacks.Tree
	Totals Totals

	Executable string
	Arguments  []string
	// Libraries are those that were present at the start.
	Libraries []Library

	// Claims holds the addresses of each wire.Owner.
	Claims [wire.OwnerMemtrack + 1]span.Set
	// Mapped is what the program has mapped for itself. The scan does not use it, and a sampled run lacks it.
	Mapped span.Journal
	// RootRegions counts how often each region is registered.
	RootRegions map[span.Range]int
	// HasIgnored is set if any block may be marked as ignored.
	HasIgnored bool
	// Checked is set by the collector after __lsan_do_leak_check, when the exit is to have no scan. Later forks inherit it.
	Checked bool

	Strays       []Stray
	TooManyLoops bool

	siteTable
	timeline
	sizes   [64]model.Amount
	owners  []owner
	actors  map[string]int32
	strands map[uint32]*strand
	// retired holds the owners of later threads that have ended.
	retired     []int32
	loops       []*loop
	loopNumbers map[string]int32
	spaces      spaces

	// plain is set while an event needs nothing but the table and the counts.
	plain         bool
	events        func(model.Event)
	observer      Observer
	threads       []*Thread
	pins          map[uint32]*Pin
	logging       []*Pin
	identityBytes int
	// The sites of this process's own lie above firstSite. Blocks with lower ones were inherited.
	firstSite uint32
}

// New returns the ledger of a freshly started program.
func New(sampleInterval uint64, observer Observer) *Ledger {
	l := &Ledger{
		Table: heap.New(), Stacks: stacks.New(), Totals: Totals{Interval: sampleInterval}, observer: observer,
		siteTable: newSiteTable(), timeline: newTimeline(),
		actors: map[string]int32{}, strands: map[uint32]*strand{}, loopNumbers: map[string]int32{},
		spaces: spaces{list: make([]space, 1), numbers: map[string]int32{}, pages: map[uint64][]heap.Block{}},
	}
	l.reconsider()
	return l
}

// Report has every allocation and free of the process's own heap blocks passed on.
func (l *Ledger) Report(events func(model.Event)) {
	l.events = events
	l.reconsider()
}

func (l *Ledger) reconsider() {
	l.plain = l.Totals.Interval <= 1 && len(l.logging) == 0 && l.events == nil && len(l.spaces.list) == 1
}

// Inherited reports whether a block's site is that of an ancestor, which answers for the block.
func (l *Ledger) Inherited(site uint32) bool { return site < l.firstSite }

// IsEmpty reports whether nothing that the process allocated itself is live.
func (l *Ledger) IsEmpty() bool {
	return l.Totals.Allocations == l.Totals.Frees && len(l.spaces.pages) == 0
}

// MidRealloc reports whether a thread has released a block to realloc and not yet got one back. What that block points
// to is then held by memory that the table does not know.
func (l *Ledger) MidRealloc() bool {
	return slices.ContainsFunc(l.threads, func(t *Thread) bool { return t.resized.Site != 0 })
}

func (l *Ledger) claim(r span.Range, owner uint64) {
	for other, set := range l.Claims {
		switch {
		case other == wire.OwnerNobody:
		case uint64(other) == owner:
			l.Claims[other] = set.With(r)
		default:
			l.Claims[other] = set.Without(span.Of(r))
		}
	}
}

func (l *Ledger) changeRootRegion(r span.Range, add bool) {
	if l.RootRegions == nil {
		l.RootRegions = map[span.Range]int{}
	}
	if add {
		l.RootRegions[r]++
	} else if l.RootRegions[r]--; l.RootRegions[r] <= 0 {
		delete(l.RootRegions, r)
	}
}

// Registered returns the regions that the program has asked to be roots.
func (l *Ledger) Registered() span.Set { return span.Of(slices.Collect(maps.Keys(l.RootRegions))...) }
