package ledger

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// A View is what an analysis reads of a ledger. It is cheap to take, however large the heap is.
//
// Its fields never change, so any goroutine may read them while later batches are applied. Its methods build the costly
// parts on demand from the ledger itself, so call them on the ledger's goroutine, before the next batch. What they
// return stays valid after that, except for the result of Index.
type View struct {
	Program Program
	Totals  Totals
	Sites   *Sites
	Stacks  *stacks.Tree
	// Claims holds the addresses that belong to the program, the allocator and memtrack, indexed by wire.Owner.
	Claims [wire.OwnerMemtrack + 1]span.Set
	// Registered holds the regions that the program has registered as roots.
	Registered   span.Set
	InvalidFrees []InvalidFree
	Defects      Defects
	Ancestors    Ancestors
	// HasIgnored is set if any block may be marked as ignored.
	HasIgnored bool
	// MidRealloc is the result of [Ledger.MidRealloc].
	MidRealloc bool

	ledger *Ledger
}

// View returns the ledger as it is now.
func (l *Ledger) View() *View {
	return &View{
		Program: l.Program(), Totals: l.counters.Totals(), Sites: l.Sites(), Stacks: l.Stacks(),
		Claims: l.addresses.claimed(), Registered: l.addresses.registered(), InvalidFrees: slices.Clone(l.invalidFrees),
		Defects: l.defects.frozen(), Ancestors: l.ancestors,
		HasIgnored: l.hasIgnored, MidRealloc: l.MidRealloc(), ledger: l,
	}
}

// Index numbers the live heap blocks. The index shares the table's memory, so it is valid only until the next batch.
func (v *View) Index() *heap.Index { return v.ledger.table.Index() }

// ForkTable returns an independent table of the live heap blocks, which the caller may change.
func (v *View) ForkTable() *heap.Table { return v.ledger.table.Fork() }

// OwnMappings returns what the program has mapped for itself. A sampled run does not record this.
func (v *View) OwnMappings() span.Set { return v.ledger.addresses.mapped.Set() }

// PoolObjects returns the live objects of all pools, sorted by address.
func (v *View) PoolObjects() []heap.Block { return v.ledger.pools.objects() }

// FreedChunks returns the memory that pools have taken back by client requests, and have not used since.
func (v *View) FreedChunks() span.Set { return v.ledger.pools.retired.set() }

// GrowthInLoops lists what keeps growing in the marked loops, in no order. placeOf numbers the source line that stands
// for a site.
func (v *View) GrowthInLoops(placeOf func(site uint32) int32) []Growth {
	return v.ledger.loops.growth(placeOf)
}
