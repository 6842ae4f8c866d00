package tracee

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/shm"
)

// lookStep is the least time between two looks, and the distance between the first points of a timeline.
const lookStep = 250 * time.Millisecond

// A Lookout watches the idle processes for their tracees, which then need not wake for each point of their timelines.
// A look at one reads a few words, where a wake-up would cost a thousand times as much. The zero value is ready.
type Lookout struct {
	mu     sync.Mutex // Guards the fields below, and those of every dozer.
	dozers map[*dozer]bool
	// timer is nil while no look is planned, and else fires at nextLook.
	timer    *time.Timer
	nextLook time.Time
	// newest is when a dozer was last added.
	newest time.Time
}

// A dozer is a tracee that sleeps with no timeout. Its goroutine leaves the rings alone meanwhile.
type dozer struct {
	rings *drainer
	// quietUntil is the last time at which the process was seen to have done nothing.
	quietUntil time.Time
}

// doze sleeps until the doorbell rings or the process has news, and returns until when it had none.
func (l *Lookout) doze(rings *drainer, doorbell uint32) (quietUntil time.Time) {
	d := &dozer{rings, time.Now()}
	l.add(d)
	rings.sleep(doorbell, false, 0)
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.dozers, d)
	return d.quietUntil
}

func (l *Lookout) add(d *dozer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dozers == nil {
		l.dozers = map[*dozer]bool{}
	}
	l.dozers[d], l.newest = true, d.quietUntil
	if l.timer == nil || time.Until(l.nextLook) > lookStep {
		l.planLook(lookStep)
	}
}

func (l *Lookout) planLook(delay time.Duration) {
	l.nextLook = time.Now().Add(delay)
	if l.timer == nil {
		l.timer = time.AfterFunc(delay, l.look)
	} else {
		l.timer.Reset(delay)
	}
}

// look wakes the dozers that have news. The looks grow rarer, but no faster than the points of a process's history do.
func (l *Lookout) look() {
	const historyPoints = 64
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for d := range l.dozers {
		if d.rings.hasNews() {
			shm.Ring(&d.rings.process.control.Doorbell)
		} else {
			d.quietUntil = now
		}
	}
	if len(l.dozers) > 0 {
		l.planLook(max(lookStep, now.Sub(l.newest)/historyPoints))
	} else {
		l.timer = nil
	}
}

// hasNews reports whether a drain could change the ledger. Any goroutine may call it while the tracee's own dozes.
func (d *drainer) hasNews() bool {
	hasBacklog := func(r *ring) bool { return r.reader.Backlog() > 0 }
	hasNewRings := atomic.LoadUint32(&d.process.control.NewRings) != 0
	return d.fault == "" && (hasNewRings || slices.ContainsFunc(d.rings, hasBacklog))
}

// sleep waits for work, and reports whether the process counts as active.
func (t *Tracee) sleep(doorbell uint32, active bool) bool {
	if active || t.rings.young.isResident || t.config.followsClosely() {
		return t.rings.sleep(doorbell, active, t.untilDue())
	}
	t.profiler.coast(t.config.Lookout.doze(t.rings, doorbell))
	return t.process.doorbell() != doorbell
}

// followsClosely reports whether each process needs its tracee even while it writes no records, as for its size at each
// point of a timeline that somebody will look at.
func (c *Config) followsClosely() bool {
	return c.KeepProfiles || c.Recorder != nil || c.Accesses != nil
}
