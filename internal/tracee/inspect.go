package tracee

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/analysis"
	"memtrack/internal/model"
	"memtrack/wire"
)

// A Query is what a live command asks about a running process.
type Query struct {
	Request analysis.Request
	Profile bool
}

// A mailbox holds the work that other goroutines need done on a tracee's.
type mailbox struct {
	// hasWork spares the main loop the lock.
	hasWork atomic.Bool
	mu      sync.Mutex // Guards work.
	work    []func()
}

// post runs work on the tracee's goroutine. It returns when that is done, or the tracee has reported without it.
func (t *Tracee) post(work func()) {
	done := make(chan struct{})
	t.mailbox.mu.Lock()
	t.mailbox.work = append(t.mailbox.work, func() { work(); close(done) })
	t.mailbox.mu.Unlock()
	t.process.signal(&t.mailbox.hasWork)
	select {
	case <-done:
	case <-t.reported:
	}
}

func (t *Tracee) serveMailbox() {
	if !t.mailbox.hasWork.Swap(false) {
		return
	}
	t.mailbox.mu.Lock()
	posted := t.mailbox.work
	t.mailbox.work = nil
	t.mailbox.mu.Unlock()
	defer t.config.Heartbeat.KeepBeating()()
	for _, work := range posted {
		work()
	}
}

// ScanBeforeSignal scans a process of the user's where it stands. The result is used if the process is then killed.
func (t *Tracee) ScanBeforeSignal() {
	if !t.program.mayBeOwn() || !t.process.isRunning() {
		return
	}
	t.process.signalPending.Store(true)
	defer t.process.signalPending.Store(false)
	t.post(func() {
		a := t.analyzer
		if t.checked || a.fault() != "" || t.process.state() != wire.StateRunning {
			return
		}
		if found, err := a.examineRunning(t.config.Request, false); err == nil {
			t.earlier = a.describe(found)
		} else if !errors.Is(err, errEnded) {
			a.warnings.Add(t.program.name() + " could not be scanned while it ran: " + err.Error())
		}
	})
}

// Inspect describes the process, and lets it go on. It returns nil if the process has begun to end, since it would then
// have to wait for the final scan.
func (t *Tracee) Inspect(query Query) (o *Outcome, err error) {
	if t.process.isRunning() {
		t.post(func() { o, err = inspect(t.analyzer, t.profiler, query) })
	}
	if errors.Is(err, errEnded) {
		return nil, nil
	}
	return o, err
}

func inspect(a *analyzer, profiles *profiler, query Query) (*Outcome, error) {
	if !a.process.isRunning() {
		return nil, errEnded
	}
	a.rings.drain()
	if query.Profile && a.rings.fault == "" {
		// Reading a profile's symbols can take seconds, in which full rings would make an exact run wait and a sampled
		// one lose events. So they are read ahead on another goroutine, and the real profile finds them ready.
		var done atomic.Bool
		symbolize := profiles.take()
		go func() { symbolize(); done.Store(true) }()
		drainUntil(a.rings, done.Load)
	}
	o := a.describeProcess()
	if r := query.Request; a.fault() == "" && (r.Scan || r.Inventory || r.Address != nil) {
		// A sampled program gets a moment to send the frees that it had no room for, since a scan needs them.
		const timeout = time.Second
		start := time.Now()
		drainUntil(a.rings, func() bool {
			return !a.process.hasPendingFrees() || time.Since(start) >= timeout || !a.process.isRunning()
		})
		found, err := a.examineRunning(r, true)
		if err != nil {
			return nil, fmt.Errorf("%s could not be read: %w", a.program.name(), err)
		}
		o = a.describe(found)
	}
	o.Process.End = model.Running
	if query.Profile && a.rings.fault == "" {
		profiles.addTo(o)
	}
	return o, nil
}

func drainUntil(rings *drainer, done func() bool) {
	for !done() {
		time.Sleep(time.Millisecond)
		rings.drain()
	}
}
