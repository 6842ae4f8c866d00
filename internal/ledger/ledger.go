// Package ledger keeps the books of one process from its records: live blocks, stacks, totals, and what the process
// has said about itself.
package ledger

import (
	"maps"
	"slices"

	"memtrack/internal/heap"
	"memtrack/internal/span"
	"memtrack/internal/stacks"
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

// A Ledger is not safe for concurrent use.
type Ledger struct {
	Table  *heap.Table
	Stacks *stacks.Tree
	Totals Totals

	Executable string
	Arguments  []string
	// Libraries are those that were present at the start.
	Libraries []string

	// Claims holds the addresses of each wire.Owner.
	Claims [wire.OwnerMemtrack + 1]span.Set
	// RootRegions counts how often each region is registered.
	RootRegions map[span.Range]int
	// HasIgnored is set if any block may be marked as ignored.
	HasIgnored bool
	// Checked is set by the collector after __lsan_do_leak_check, when the exit is to have no scan. Later forks inherit it.
	Checked bool

	observer      Observer
	threads       []*Thread
	pins          map[uint32]*Pin
	logging       []*Pin
	identityBytes int
	// firstSite is the lowest site of this process's own. Blocks with lower ones were inherited.
	firstSite uint32
}

// New returns the ledger of a freshly started program.
func New(sampleInterval uint64, observer Observer) *Ledger {
	return &Ledger{Table: heap.New(), Stacks: stacks.New(), Totals: Totals{Interval: sampleInterval}, observer: observer}
}

// Inherited reports whether a block's site is that of an ancestor, which answers for the block.
func (l *Ledger) Inherited(site uint32) bool { return site < l.firstSite }

// Site returns the stack and the allocation function of a site of this process's own.
func (l *Ledger) Site(site uint32) (node stacks.Node, function uint32) {
	site -= l.firstSite
	return stacks.Node(site >> wire.FunctionBits), site % (1 << wire.FunctionBits)
}

// MidRealloc reports whether a thread has released a block to realloc and not yet got one back. What that block points
// to is then held by memory that the table does not know.
func (l *Ledger) MidRealloc() bool {
	return slices.ContainsFunc(l.threads, func(t *Thread) bool { return t.resized.Site != 0 })
}

func (l *Ledger) add(stamp uint64, block heap.Block) {
	if size, site := l.Table.Add(block.Address, block.Size, block.Ordinal, block.Site, block.Ignored); site != 0 {
		l.countFree(size, site)
	}
	if len(l.logging) > 0 {
		l.log(change{stamp, block})
	}
}

func (l *Ledger) countFree(size uint64, site uint32) {
	if site != 0 && !l.Inherited(site) {
		if l.Totals.free(size); l.Totals.Interval > 1 {
			l.Totals.estimateFree(size)
		}
	}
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
