package collector

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/platform/exhaustion"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/tracee"
)

// Start serves one tree, whose root start launches with [Collector.RunValue] in its environment.
func (c *Collector) Start(start func() (pid int, err error)) (*Tree, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.openPrivateSocket()
	if err != nil {
		return nil, err
	}
	c.single = c.newTree(0)
	c.single.rootPID, err = start()
	exhaustion.NoteRoot(c.single.rootPID)
	return c.single, err
}

// ServeRoot serves the tree of a program that has started this collector, and is at the other end of conn. When that
// root ends, end gets the run and the root's status, and returns the status for it to exit with. ServeRoot then
// returns.
func (c *Collector) ServeRoot(conn *unixsock.Conn, pid int, end func(run *model.Run, status int) int) error {
	tree, err := c.Start(func() (int, error) { return pid, nil })
	if err != nil {
		return err
	}
	c.mu.Lock()
	tree.holdsRoot = true
	done := tree.endWithRoot(func(status int) int { return end(tree.Conclude(nil), status) })
	c.mu.Unlock()
	if follow := c.accept(conn); follow != nil {
		go follow()
	}
	<-done
	return nil
}

// RunsOneProgram reports whether the root of a collector's single tree has started no other process with a program.
func (c *Collector) RunsOneProgram() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.single != nil && len(c.single.connected) == 1 && len(c.single.expected) == 0
}

// Conclude ends a run whose root has ended, and returns it unjudged. status is the root's, if the caller knows it.
func (t *Tree) Conclude(status *unix.WaitStatus) *model.Run {
	t.awaitStragglers()
	t.collector.closeSockets()
	t.close()
	run := t.collector.assemble(t)
	t.collector.config.Tracee.Accesses.Finish(run)
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Root && process.End != model.Execed && status != nil {
			tracee.SetEnd(process, *status)
		}
	}
	if t.collector.config.Tracee.Injection != nil {
		addUnseenCrashes(run)
	}
	return run
}

// EndRoot implements [tracee.Tree].
func (t *Tree) EndRoot(status int, release func(status int)) { t.endRoot(status, release) }

// endWithRoot has end called once, when the root exits or is found dead. If the root is still waiting, end gets its
// status and returns the one for it to exit with. The returned channel is closed after that.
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
	go t.watchRoot(done)
	return done
}

// watchRoot ends the run if the root dies before done is closed.
func (t *Tree) watchRoot(done <-chan struct{}) {
	pid, dead := t.rootPID, make(chan struct{})
	isAlive := func() bool { return pid == 0 || proc.Alive(pid) }
	defer t.collector.config.Tracee.Watcher.Watch(pid, isAlive, func() { close(dead) }).Close()
	// A root in another PID namespace has no pid here. It counts as dead once the tree has no tracees left.
	var poll <-chan time.Time
	if pid == 0 {
		poll = time.Tick(tracee.GracePeriod)
	}
	for ended := false; !ended; {
		select {
		case <-done:
			return
		case <-dead:
			ended = true
		case <-poll:
			ended = len(t.unreportedTracees()) == 0
		}
	}
	t.endRoot(0, func(int) {})
}
