package tracee

import (
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// Most of what a short process costs the collector is waking up with cold caches. So the work that no process waits for
// is put off for a moment, and done for several at once.
const (
	// firstSleep is how long a new process is left alone, unless it rings its doorbell.
	firstSleep = 50 * time.Millisecond
	// The tracees of ended processes are woken when there are maxEnded, or endedSleep after the first.
	maxEnded   = 12
	endedSleep = 25 * time.Millisecond
	// LeisureDescriptors is how many more descriptors may be open for that.
	LeisureDescriptors = 16 * maxEnded
)

// Ended holds the processes that have exited in good order, and whose tracees have not been woken yet. The zero value
// is ready for concurrent use.
type Ended struct {
	mu        sync.Mutex // Guards the fields below.
	processes []*process
	timer     *time.Timer
}

func (e *Ended) add(p *process) {
	e.mu.Lock()
	e.processes = append(e.processes, p)
	count := len(e.processes)
	if e.timer == nil {
		e.timer = time.AfterFunc(endedSleep, e.Wake)
	} else if count == 1 {
		e.timer.Reset(endedSleep)
	}
	e.mu.Unlock()
	if count >= maxEnded {
		e.Wake()
	}
}

// Wake has the tracees finish now.
func (e *Ended) Wake() {
	e.mu.Lock()
	processes := e.processes
	e.processes = nil
	e.mu.Unlock()
	for _, p := range processes {
		p.withSlot(func() { shm.Ring(&p.control.Doorbell) })
	}
}

// AllowLeisure lets the tracee put work off, unless something needs to see the process as it starts. Call it before
// the program gets its welcome, and only if the collector knows the process by its own pid.
func (t *Tracee) AllowLeisure() {
	t.hasLeisure = !t.ID.Root && !t.config.followsClosely() && t.config.Log == nil
	if t.hasLeisure {
		atomic.StoreUint32(&t.process.control.WakeAt, idleWakeWords)
	}
}

// AwaitWork may be called before the end of the handshake is read. It returns when that is worth doing.
func (t *Tracee) AwaitWork() {
	if t.hasLeisure {
		t.startWatch()
		t.process.wait(0, firstSleep)
	}
}

// startWatch has the tracee told of its process's end. That is urgent if the process was killed, since the kernel may
// soon forget by which signal.
func (t *Tracee) startWatch() {
	if t.watch != nil {
		return
	}
	p := t.process
	t.watch = p.watch(t.config.Watcher, t.reported, func() {
		canWait := t.hasLeisure && t.hasReported()
		p.withSlot(func() { canWait = canWait || t.hasLeisure && p.state() == wire.StateExitedEmpty })
		if canWait {
			p.gone.Store(true)
			t.config.Ended.add(p)
		} else {
			p.signal(&p.gone)
		}
	})
}
