package ledger

import (
	"slices"
	"time"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
)

// pinLifetime is how long we wait for a child that may have been killed before it ran.
const pinLifetime = time.Minute

// Forks holds what each child will inherit, from the start of its fork until the child announces itself.
type Forks struct {
	observer Observer
	// pins is indexed by the child's slot.
	pins map[uint32]*pin
	// logging holds the pins whose forks have not returned. loggingChanged is called after every change to it.
	logging        []*pin
	loggingChanged func()
}

// A Fork is one whose child has not announced itself.
type Fork struct {
	// Slot is the one that the parent took for the child.
	Slot uint32
	// PID is the child's, in the parent's namespace. It is 0 until the fork has returned.
	PID int
}

// A pin is the state of the process when a fork began. Other threads and atfork handlers go on allocating until the
// kernel really forks, so the pin also logs their changes. The child later says up to which one it inherited them.
type pin struct {
	fork    Fork
	since   time.Time
	table   *heap.Table
	mapped  span.Set
	history history
	pools   *clientPools
	changes []change
}

// A change is an allocation, or a free if the block has no site.
type change struct {
	sequence uint64
	block    heap.Block
}

func (l *Ledger) beginFork(slot uint32) {
	f := &l.forks
	for other, p := range f.pins {
		if other == slot || time.Since(p.since) > pinLifetime {
			f.unpin(other)
		}
	}
	p := &pin{fork: Fork{Slot: slot}, since: time.Now(), table: heap.New(), mapped: l.addresses.mapped.Set()}
	p.history = l.history.forChild()
	p.pools = l.client.pools.forChild()
	// A sampled scan reads all memory, so it needs no inherited blocks to trace through.
	if !l.counters.sampled() {
		p.table = l.table.Fork()
		f.logging = append(f.logging, p)
		f.loggingChanged()
	}
	f.pins[slot] = p
	l.observer.Forking(slot)
}

// end notes that fork has returned in the parent.
func (f *Forks) end(slot uint32, pid int) {
	if pid <= 0 {
		f.Abandon(slot)
	} else if p := f.pins[slot]; p != nil {
		p.fork.PID = pid
		f.stopLogging(p)
	}
}

func (f *Forks) log(c change) {
	for _, p := range f.logging {
		p.changes = append(p.changes, c)
	}
}

func (f *Forks) stopLogging(p *pin) {
	f.logging = slices.DeleteFunc(f.logging, func(other *pin) bool { return other == p })
	f.loggingChanged()
}

// unpin removes and returns a slot's pin, which is nil if there is none.
func (f *Forks) unpin(slot uint32) *pin {
	p := f.pins[slot]
	delete(f.pins, slot)
	f.stopLogging(p)
	return p
}

// Abandon gives up waiting for the child in a slot. It does nothing if the child has already announced itself.
func (f *Forks) Abandon(slot uint32) {
	if p := f.unpin(slot); p != nil {
		f.observer.ForkFailed(slot)
	}
}

// Awaited returns the forks whose children have not announced themselves, in no order.
func (f *Forks) Awaited() (forks []Fork) {
	for _, p := range f.pins {
		forks = append(forks, p.fork)
	}
	return forks
}

// Child returns the ledger of the child in a slot. The child inherited the effects of this ledger's records up to the
// sequence number cut, and all of those must have been applied. pinned is false if the fork bypassed the library's
// hooks, so that the inherited blocks are unknown.
func (l *Ledger) Child(slot uint32, cut uint64, observer Observer) (child *Ledger, pinned bool) {
	child = New(l.counters.totals.Interval, observer)
	child.program.program = l.program.program
	child.hasIgnored = l.hasIgnored
	child.sites.first = l.sites.first + uint32(l.sites.list.Len())
	child.ancestors = l.ancestorsOfChild()
	p := l.forks.unpin(slot)
	if p == nil {
		child.addresses = l.addresses.forChild(l.addresses.mapped.Set())
		child.client.inherit(nil)
		return child, false
	}
	child.addresses = l.addresses.forChild(p.mapped)
	child.table, child.history = p.table, p.history
	child.client.inherit(p.pools)
	for _, c := range p.changes {
		switch b := c.block; {
		case c.sequence > cut:
		case b.Site == 0:
			child.table.Remove(b.Address)
		default:
			child.table.Add(b.Address, b.Size, b.Ordinal, b.Site, b.Ignored)
		}
	}
	return child, true
}
