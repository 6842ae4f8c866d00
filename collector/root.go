package collector

import (
	"sync"
	"time"

	"memtrack/internal/platform/proc"
)

// endWithRoot has end called once, when the root exits or is found dead. Where the root is still waiting, end gets its
// status and returns the one for it to leave with. The returned channel is closed after that.
func (t *Tree) endWithRoot(end func(status int) int) <-chan struct{} {
	var once sync.Once
	done := make(chan struct{})
	t.endRoot = func(status int, release func(int)) {
		released := false
		once.Do(func() {
			defer close(done)
			release(end(status))
			released = true
		})
		if !released {
			release(status)
		}
	}
	pid, dead := t.rootPID, make(chan struct{})
	go func() {
		// A root that the collector cannot see lasts as long as its images do.
		watch := t.collector.watcher.Watch(pid, func() bool { return pid == 0 || proc.Alive(pid) }, func() { close(dead) })
		defer watch.Close()
		var poll <-chan time.Time
		if pid == 0 {
			poll = time.Tick(grace)
		}
		for ended := false; !ended; {
			select {
			case <-done:
				return
			case <-dead:
				ended = true
			case <-poll:
				ended = len(t.unreportedImages()) == 0
			}
		}
		t.endRoot(0, func(int) {})
	}()
	return done
}
