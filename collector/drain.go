package collector

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

const (
	// A busy image is drained when a ring is a quarter full, and in any case after doze. One that had nothing then
	// sleeps until a writer has filled a lease, or its timeline wants a point, which is ever rarer. So an idle program
	// costs next to nothing.
	busyWakeWords = wire.RingWords / 4
	idleWakeWords = wire.LeaseWords / 2
	doze          = 100 * time.Millisecond
	accessPoll    = 20 * time.Millisecond
	// trimWords is how much of a ring may stay resident when its thread is idle.
	trimWords = 3 * wire.LeaseWords / 2
)

type ring struct {
	*wire.Reader
	slot *shm.Slot
	// seen is the reader's position at the last look for idle rings, and trimmed that at the last trim.
	seen, trimmed uint64
}

// sleep waits for work, and reports whether the image still counts as active.
func (im *image) sleep(bell uint32, active bool) bool {
	if !active {
		atomic.StoreUint32(&im.control.WakeAt, idleWakeWords)
		shm.Wait(&im.control.Doorbell, bell, im.untilDue())
		return im.bell() != bell
	}
	atomic.StoreUint32(&im.control.WakeAt, busyWakeWords)
	for _, r := range im.rings {
		if im.fault == "" && r.Backlog() >= busyWakeWords {
			return true
		}
	}
	shm.Wait(&im.control.Doorbell, bell, min(doze, im.untilDue()))
	if time.Since(im.lastTrim) >= doze {
		im.trimIdleRings()
	}
	return im.bell() != bell || im.hasRingsToTrim()
}

// untilDue returns how long the image may sleep before its timeline, its recording or its samples need it.
func (im *image) untilDue() time.Duration {
	due, age := im.books.Timeline().NextTick(), im.age()
	if im.collector.recorder != nil && im.fault == "" {
		due = min(due, im.recording.next)
	}
	if im.accesses != nil {
		due = min(due, age+accessPoll)
	}
	return max(due-age, time.Millisecond)
}

func (im *image) trimIdleRings() {
	im.lastTrim = time.Now()
	for _, r := range im.rings {
		position := r.Position()
		if position-r.trimmed > trimWords && position-r.seen < wire.LeaseWords {
			r.slot.Trim(position)
			r.trimmed = position
		}
		r.seen = position
	}
}

func (im *image) hasRingsToTrim() bool {
	for _, r := range im.rings {
		if r.Position()-r.trimmed > trimWords {
			return true
		}
	}
	return false
}

func (im *image) addRing(slot *shm.Slot) {
	reader := wire.NewReader(&slot.Ring, slot.Words(), im.books.NewRingSink(), shm.Wake)
	im.rings, im.merger.Readers = append(im.rings, &ring{Reader: reader, slot: slot}), append(im.merger.Readers, reader)
}

func (im *image) discoverRings() error {
	if atomic.LoadUint32(&im.control.NewRings) == 0 {
		return nil
	}
	for next := atomic.SwapUint32(&im.control.NewRings, 0); next != 0; {
		slot, err := im.slot.Region().Open(next - 1)
		if err != nil {
			return err
		}
		im.addRing(slot)
		next = slot.Ring.Next
	}
	return nil
}

// drain applies all that has been published, and returns how many words that was.
func (im *image) drain() uint64 {
	var words uint64
	if im.fault == "" {
		var err error
		drain := im.merger.Drain
		if im.accesses != nil {
			drain = im.accesses.drain
		}
		if words, err = drain(); err == nil {
			err = im.checkControl()
		}
		if err != nil {
			im.distrust(err)
		}
	}
	if im.fault != "" {
		atomic.StoreUint32(&im.control.Dismissed, 1)
		for _, r := range im.rings {
			if atomic.SwapUint32(&r.slot.Ring.Waiting, 0) != 0 {
				shm.Wake(&r.slot.Ring.Waiting)
			}
		}
	}
	return words
}

// checkControl looks at words that no library changes. A writer would wait for ever on a stray trimming flag.
func (im *image) checkControl() error {
	intact := im.control.PID == im.innerPID && im.control.Layout == im.layout
	for _, r := range im.rings {
		intact = intact && atomic.LoadUint32(&r.slot.Ring.Trimming) == 0
	}
	if !intact {
		return fmt.Errorf("%w: its control words have changed", wire.ErrCorrupt)
	}
	return nil
}

func (im *image) distrust(err error) {
	if errors.Is(err, wire.ErrCorrupt) {
		im.fault = fmt.Sprintf("%s wrote over memtrack's memory (%v), so it was not checked; look for a wild pointer", im.name(), err)
	} else {
		im.fault = fmt.Sprintf("%s was not checked: %v", im.name(), err)
	}
}
