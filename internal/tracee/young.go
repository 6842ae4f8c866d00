package tracee

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

const (
	// An epoch has a fixed cost and a cost for each page, so the next one begins only after the rings have had this many
	// words. A short or quiet process never opens its table.
	epochWords, epochWordsPerPage = 3 * wire.RingWords / 4, 64
	// A table may have this many more pages for each ring after the first. A page covers 16 KiB of glibc's heap.
	pagesPerRing = 128
	// A table's memory is given back if the rings have had fewer than idleWords in an idlePeriod.
	idleWords, idlePeriod = wire.LeaseWords, time.Second
)

// A youngTable decides when a process's young table is open, and has its blocks promoted. See wire/young.h.
type youngTable struct {
	rings   *drainer
	control *wire.YoungControl
	young   *ledger.Young
	// isAllowed is false if the collector needs the address of every allocation and free as it happens.
	isAllowed bool
	// memory is nil until the first epoch.
	memory *shm.Table
	// isWhole is set once the process has been told to map all of the table.
	isWhole bool
	// isResident is set while the table may have pages in memory.
	isResident bool
	// isFenced is set once every store that a writer made before the table closed is visible.
	isFenced bool
	// openedAt is the count of the rings' words when the epoch began.
	openedAt uint64
	// These are from the last look at whether the table overflows, and at whether the process is idle.
	seenAllocations, seenYoung, idleCheckWords uint64
	idleCheck                                  time.Time
}

// tend follows each of the main loop's drains.
func (y *youngTable) tend() {
	if !y.isAllowed || y.rings.fault != "" || y.rings.process.ended() {
		return
	}
	state := atomic.LoadUint64(&y.control.State)
	switch {
	case y.isResident && y.isIdle():
		y.promote(false)
	case state&wire.YoungOpen != 0 && y.memory != nil:
		y.setLimit()
		if y.overflows() && y.isDue() {
			y.close()
		}
	case uint32(state) == 0 && !y.young.IsPending() && y.isDue() && !y.isInUse():
		y.open(state)
	}
}

// untilDue returns how soon tend must be called even if no record comes.
func (y *youngTable) untilDue() time.Duration {
	if !y.isResident || y.rings.fault != "" {
		return math.MaxInt64
	}
	return idlePeriod - time.Since(y.idleCheck)
}

func (y *youngTable) isDue() bool {
	words := uint64(epochWords)
	if y.memory != nil {
		words = max(words, epochWordsPerPage*uint64(y.memory.Taken()))
	}
	return y.rings.words-y.openedAt >= words
}

func (y *youngTable) isIdle() bool {
	if time.Since(y.idleCheck) < idlePeriod {
		return false
	}
	words := y.rings.words - y.idleCheckWords
	y.idleCheck, y.idleCheckWords = time.Now(), y.rings.words
	return words < idleWords
}

// pageLimit returns the index of the last page that may be taken.
func (y *youngTable) pageLimit() uint32 {
	if !y.isWhole {
		return wire.FewYoungPages - 1
	}
	return uint32(min(wire.FewYoungPages+pagesPerRing*(len(y.rings.rings)-1), wire.YoungPages) - 1)
}

// setLimit leaves the word alone if it can, since the writers read it.
func (y *youngTable) setLimit() {
	if limit := y.pageLimit(); atomic.LoadUint32(&y.memory.PageLimit) != limit {
		atomic.StoreUint32(&y.memory.PageLimit, limit)
	}
}

// overflows reports whether the table is full, and over a quarter of the blocks since the last call were not young.
func (y *youngTable) overflows() bool {
	all, young := y.rings.ledger.Counters().Totals().Allocations, y.young.Allocations()
	missesMany := 4*(young-y.seenYoung) < 3*(all-y.seenAllocations)
	y.seenAllocations, y.seenYoung = all, young
	return missesMany && (y.memory.Taken() >= y.pageLimit() || atomic.LoadUint32(&y.memory.BooksTaken) >= wire.Books)
}

// isInUse reports whether a writer may still change a cell, or send what refers to a ticket of this epoch.
func (y *youngTable) isInUse() bool {
	usesTable := func(r *ring) bool { return atomic.LoadUint64(&r.slot.Ring.UsesTable)&wire.YoungOpen != 0 }
	// A realloc sets its mark before it stops using the table, so one that is missed by the first test meets the second.
	return slices.ContainsFunc(y.rings.rings, usesTable) || y.IsResizing()
}

// open begins an epoch, unless the state changes meanwhile. The table is closed, promoted and not in use.
func (y *youngTable) open(state uint64) {
	if y.memory == nil {
		// Under a limit, the tables of many busy processes would take the address space that the collector needs.
		if proc.IsUnlimited(unix.RLIMIT_AS) {
			y.memory = y.rings.process.slot.Region().TakeTable()
		}
		if y.memory == nil {
			y.isAllowed = false
			return
		}
		atomic.StoreUint32(&y.control.TableNumber, y.memory.Index+1)
	} else {
		y.rings.drain()
		y.check()
		y.memory.Reset(y.isResident)
	}
	if len(y.rings.rings) > 1 {
		y.isWhole = true
		atomic.StoreUint32(&y.control.IsWhole, 1)
	}
	y.setLimit()
	next := uint64(y.young.Epoch()+1)<<wire.EpochShift | wire.YoungOpen
	if y.rings.fault == "" && atomic.CompareAndSwapUint64(&y.control.State, state, next) {
		y.young.Begin(y)
		y.isResident, y.isFenced, y.openedAt = true, false, y.rings.words
		y.idleCheck, y.idleCheckWords = time.Now(), y.rings.words
	}
}

// close leaves the promotion to the record that the first writer to notice will send.
func (y *youngTable) close() { atomic.AndUint64(&y.control.State, ^uint64(wire.YoungOpen)) }

// promote puts every young block in the live table now, and gives the table's memory back. isStill says that no thread
// of the process is running.
func (y *youngTable) promote(isStill bool) {
	if !y.isResident || y.rings.fault != "" {
		return
	}
	y.close()
	if !isStill && !y.isFenced {
		shm.FenceAll()
	}
	y.isFenced = true
	// The first drain finds the rings of new threads. The second reads all that a writer sent before it left the table.
	y.rings.drain()
	wasInUse := y.isInUse()
	y.rings.drain()
	if y.rings.fault != "" {
		return
	}
	if err := y.young.Promote(); err != nil {
		y.rings.setFault(err)
	} else if !wasInUse {
		y.check()
	}
	y.memory.Discard()
	y.isResident = false
}

func (y *youngTable) check() {
	hasLostCount := func(r *ring) bool { return atomic.LoadUint32(&r.slot.Ring.LostCount) != 0 }
	if err := y.young.Check(); err != nil && y.rings.fault == "" && !slices.ContainsFunc(y.rings.rings, hasLostCount) {
		y.rings.setFault(err)
	}
}

// checkState looks for a state that the library could not have made.
func (y *youngTable) checkState() error {
	state := atomic.LoadUint64(&y.control.State)
	if uint32(state>>wire.EpochShift) != y.young.Epoch() || state&wire.YoungOpen != 0 && !y.young.IsPending() {
		return fmt.Errorf("%w: the state of its young table has changed", wire.ErrCorrupt)
	}
	return nil
}

// Pages implements [ledger.YoungTable]. A process's only writer needs no fence, since its own record leads here.
func (y *youngTable) Pages() []wire.YoungPage {
	if !y.isFenced && len(y.rings.rings) > 1 {
		shm.FenceAll()
	}
	y.isFenced = true
	return y.Glimpse()
}

// Glimpse implements [ledger.YoungTable].
func (y *youngTable) Glimpse() []wire.YoungPage {
	return y.memory.Pages(atomic.LoadUint32(&y.control.GranuleBits))
}

// IsResizing implements [ledger.YoungTable].
func (y *youngTable) IsResizing() bool {
	isResizing := func(r *ring) bool { return atomic.LoadUint32(&r.slot.Ring.IsResizing) != 0 }
	return slices.ContainsFunc(y.rings.rings, isResizing)
}

// release is for when the tracee ends. reuse is as for [shm.Table.Close].
func (y *youngTable) release(reuse bool) {
	if y.memory != nil {
		y.memory.Close(reuse)
	}
}
