package tracee

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"memtrack/internal/ledger"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

const (
	// A busy process is drained when a ring is half full, and in any case after busySleep. If it had no records
	// then, the collector sleeps until a writer has filled half a lease or the timeline needs a point, which is ever
	// more rarely. So an idle program costs next to nothing.
	busyWakeWords = wire.RingWords / 2
	idleWakeWords = wire.LeaseWords / 2
	busySleep     = 100 * time.Millisecond
	// trimWords is how much of a ring may stay resident when its thread is idle.
	trimWords = 3 * wire.LeaseWords / 2
)

// A drainer applies the records in a process's rings to its ledger.
type drainer struct {
	process *process
	program *program
	ledger  *ledger.Ledger
	merger  wire.Merger
	// merge is the merger's Drain, or the access sampler's wrapper of it.
	merge func() (words uint64, err error)
	rings []*ring
	young youngTable
	// words counts all that have been consumed.
	words    uint64
	lastTrim time.Time
	// afterDrain, if set, is called at the end of each drain.
	afterDrain func()
	// fault says why the records cannot be trusted. Once it is set, no more are read.
	fault string
}

type ring struct {
	reader *wire.Reader
	slot   *shm.Slot
	// seen is the reader's position at the last look for idle rings, and trimmed its position at the last trim.
	seen, trimmed uint64
}

// start begins with the ring in the process's own slot.
func (d *drainer) start(l *ledger.Ledger) {
	d.ledger, d.merge = l, d.merger.Drain
	l.FollowGuards(&d.process.control.Guards)
	d.merger.Discover = d.discover
	d.add(d.process.slot)
	d.young = youngTable{
		rings: d, control: &d.process.slot.Young, young: l.Young(), isAllowed: !d.program.config.needsLiveTable(),
	}
}

func (d *drainer) add(slot *shm.Slot) {
	reader := wire.NewReader(&slot.Ring, slot.Words(), d.ledger.NewRingSink(), shm.Wake)
	d.rings = append(d.rings, &ring{reader: reader, slot: slot})
	d.merger.Readers = append(d.merger.Readers, reader)
}

// discover adds the rings that new threads have announced.
func (d *drainer) discover() error {
	announced := &d.process.control.NewRings
	if atomic.LoadUint32(announced) == 0 {
		return nil
	}
	for next := atomic.SwapUint32(announced, 0); next != 0; {
		slot, err := d.process.slot.Region().Open(next - 1)
		if err != nil {
			return err
		}
		d.add(slot)
		next = slot.Ring.Next
	}
	return nil
}

// threadSlots returns the slots of all rings but the first, which is the process's own.
func (d *drainer) threadSlots() (slots []*shm.Slot) {
	for _, r := range d.rings[min(1, len(d.rings)):] {
		slots = append(slots, r.slot)
	}
	return slots
}

// drain applies all that has been published, and returns how many words that was.
func (d *drainer) drain() (words uint64) {
	if d.fault == "" {
		var err error
		words, err = d.merge()
		d.words += words
		if err == nil {
			err = d.checkControl()
		}
		if err != nil {
			d.setFault(err)
		}
	}
	if d.fault != "" {
		// No writer must be left waiting for room that will never come.
		d.process.stopTracking()
		for _, r := range d.rings {
			if atomic.SwapUint32(&r.slot.Ring.Waiting, 0) != 0 {
				shm.Wake(&r.slot.Ring.Waiting)
			}
		}
	}
	if d.afterDrain != nil {
		d.afterDrain()
	}
	return words
}

// checkControl looks at words that the library never changes. A writer would wait for ever on a stray trimming flag.
func (d *drainer) checkControl() error {
	p := d.process
	trimming := slices.ContainsFunc(d.rings, func(r *ring) bool { return atomic.LoadUint32(&r.slot.Ring.Trimming) != 0 })
	if trimming || p.control.PID != p.innerPID || p.control.Layout != p.layout {
		return fmt.Errorf("%w: its control words have changed", wire.ErrCorrupt)
	}
	return d.young.checkState()
}

func (d *drainer) setFault(err error) {
	if errors.Is(err, wire.ErrCorrupt) {
		d.fault = fmt.Sprintf("%s wrote over memtrack's memory (%v), so it was not checked; look for a wild pointer",
			d.program.name(), err)
	} else {
		d.fault = fmt.Sprintf("%s was not checked: %v", d.program.name(), err)
	}
}

// isMidRealloc reports whether a thread is inside realloc, where that matters: a sampled scan reads all memory anyway.
func (d *drainer) isMidRealloc() bool { return d.ledger.MidRealloc() && !d.program.config.sampled() }

// sleep waits for work, for at most the timeout, and reports whether the process still counts as active.
func (d *drainer) sleep(doorbell uint32, active bool, timeout time.Duration) bool {
	p := d.process
	if !active {
		atomic.StoreUint32(&p.control.WakeAt, idleWakeWords)
		p.wait(doorbell, timeout)
		return p.doorbell() != doorbell
	}
	wakeAt := uint64(busyWakeWords)
	if d.program.config.sampled() {
		// At half a ring, a sampled writer holds back its marks and frees, and might never get to ring the doorbell.
		wakeAt /= 2
	}
	atomic.StoreUint32(&p.control.WakeAt, uint32(wakeAt))
	if d.fault == "" && slices.ContainsFunc(d.rings, func(r *ring) bool { return r.reader.Backlog() >= wakeAt }) {
		return true
	}
	p.wait(doorbell, min(busySleep, timeout))
	if time.Since(d.lastTrim) >= busySleep {
		d.trimIdleRings()
	}
	return p.doorbell() != doorbell || slices.ContainsFunc(d.rings, (*ring).needsTrim)
}

func (r *ring) needsTrim() bool { return r.reader.Position()-r.trimmed > trimWords }

// trimIdleRings gives back to the kernel the pages of the rings that have hardly moved since the last call.
func (d *drainer) trimIdleRings() {
	d.lastTrim = time.Now()
	for _, r := range d.rings {
		position := r.reader.Position()
		if r.needsTrim() && position-r.seen < wire.LeaseWords {
			r.slot.Trim(position)
			r.trimmed = position
		}
		r.seen = position
	}
}
