package ledger

import (
	"maps"
	"slices"
	"time"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/wire"
)

// pinLifetime is how long a pin is kept for a child that may have been killed before it ran.
const pinLifetime = time.Minute

// A Pin is the table as it was when a fork began. Other threads, and atfork handlers, go on until the fork really
// happens, so the pin also logs their changes; the child's cut says how many of them it inherited.
type Pin struct {
	table   *heap.Table
	changes []change
	mapped  span.Set
	since   time.Time
	checked bool
	// Slot is the one that was taken for the child.
	Slot uint32
	// PID is the child's, in the parent's namespace, once the fork has returned.
	PID int
}

// A change is an allocation, or a free if the block has no site.
type change struct {
	stamp uint64
	block heap.Block
}

func (l *Ledger) pin(slot uint32) {
	if l.pins == nil {
		l.pins = map[uint32]*Pin{}
	}
	for other, pin := range l.pins {
		if other == slot || time.Since(pin.since) > pinLifetime {
			l.unpin(other)
		}
	}
	pin := &Pin{table: heap.New(), mapped: l.Mapped.Set(), since: time.Now(), checked: l.Checked, Slot: slot}
	// A sampled scan reads all memory, so it needs no inherited blocks to trace through.
	if l.Totals.Interval <= 1 {
		pin.table = l.Table.Fork()
		l.logging = append(l.logging, pin)
		l.reconsider()
	}
	l.pins[slot] = pin
}

func (l *Ledger) log(c change) {
	for _, pin := range l.logging {
		pin.changes = append(pin.changes, c)
	}
}

func (l *Ledger) stopLogging(pin *Pin) {
	l.logging = slices.DeleteFunc(l.logging, func(other *Pin) bool { return other == pin })
	l.reconsider()
}

func (l *Ledger) unpin(slot uint32) *Pin {
	pin := l.pins[slot]
	delete(l.pins, slot)
	l.stopLogging(pin)
	return pin
}

func (l *Ledger) endFork(slot uint32, pid int) {
	if pid <= 0 {
		l.Abandon(slot)
	} else if pin := l.pins[slot]; pin != nil {
		pin.PID = pid
		l.stopLogging(pin)
	}
}

// Abandon gives up a child that will never announce itself, unless it already has.
func (l *Ledger) Abandon(slot uint32) {
	if l.unpin(slot) != nil {
		l.observer.ForkFailed(slot)
	}
}

// AwaitedChildren returns the pins of the forks whose children have not announced themselves.
func (l *Ledger) AwaitedChildren() []*Pin { return slices.Collect(maps.Values(l.pins)) }

// Child returns the ledger of the child in a slot. All of this ledger's records up to the cut must have been applied.
// pinned is false for a child of a raw fork, whose inherited blocks are unknown.
func (l *Ledger) Child(slot uint32, cut uint64, observer Observer) (child *Ledger, pinned bool) {
	child = New(l.Totals.Interval, observer)
	child.Executable, child.Arguments, child.Libraries = l.Executable, l.Arguments, l.Libraries
	child.Claims, child.RootRegions, child.HasIgnored = l.Claims, maps.Clone(l.RootRegions), l.HasIgnored
	// The child unmaps its parent's lanes, and the program may get their addresses.
	child.Claims[wire.OwnerMemtrack] = span.Set{}
	child.firstSite = l.firstSite + uint32(len(l.sites))
	pin := l.unpin(slot)
	if pin == nil {
		child.Mapped = span.NewJournal(l.Mapped.Set())
		return child, false
	}
	child.Table, child.Checked, child.Mapped = pin.table, pin.checked, span.NewJournal(pin.mapped)
	for _, c := range pin.changes {
		switch b := c.block; {
		case c.stamp > cut:
		case b.Site == 0:
			child.Table.Remove(b.Address)
		default:
			child.Table.Add(b.Address, b.Size, b.Ordinal, b.Site, b.Ignored)
		}
	}
	return child, true
}
