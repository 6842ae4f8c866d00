package collector

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/tracee"
)

// A Tree is a root process and its descendants. It implements [tracee.Tree]. The collector's mutex guards its fields.
type Tree struct {
	collector *Collector
	rootPID   int
	// holdsRoot is set if the root waits at its exit for the collector to decide its status.
	holdsRoot bool
	// endRoot ends the run of a tree that has no `collect run` above it; see endWithRoot.
	endRoot func(status int, release func(status int))
	// closed is set once the tree takes no more tracees.
	closed bool

	unreported map[*tracee.Tracee]bool
	outcomes   []*tracee.Outcome
	errors     tracee.Messages
	warnings   tracee.Messages
	launches   *launchLog
	// expected holds, by pid, the children that have been spawned and have not connected yet.
	expected map[int]spawn
	// connected holds the pids that have shaken hands.
	connected map[int]connection
	// changed gets a value whenever a tracee is added or has reported.
	changed chan struct{}

	// stragglers has the pids of the user's processes that were still running when the tree was closed.
	stragglers []int

	retention retention
}

type spawn struct {
	parent *tracee.Identity
	time   time.Time
}

// A connection has the first program that a process ran, and the time of the process's latest handshake.
type connection struct {
	first *tracee.Identity
	time  time.Time
}

func (c *Collector) newTree(rootPID int) *Tree {
	return &Tree{
		collector: c, rootPID: rootPID, unreported: map[*tracee.Tracee]bool{}, expected: map[int]spawn{},
		connected: map[int]connection{}, changed: make(chan struct{}, 1), launches: c.sharedLaunchLog(),
	}
}

// fail records an error that belongs to no tracee.
func (t *Tree) fail(problem string) {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	t.errors.Add(problem)
}

func (t *Tree) notify() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// add makes a tracee a member of the tree. The caller holds the mutex.
func (t *Tree) add(added *tracee.Tracee) {
	c, id := t.collector, added.ID
	c.entered++
	id.Number = c.entered
	id.Root = id.PID == t.rootPID && id.PID != 0 && !id.Forked()
	added.Join(t, id.Root && t.holdsRoot)
	t.unreported[added] = true
	t.notify()
	if id.PID == 0 {
		return
	}
	previous, known := c.running[id.PID]
	if id.Forked() {
		// The collector can hear of a fork after the exec that followed it, which is then the newer of the two.
		if !known {
			c.running[id.PID] = member{added, t}
		}
		return
	}
	if known {
		previous.tracee.Supersede()
	}
	c.running[id.PID] = member{added, t}
	if child, spawned := t.expected[id.PID]; spawned {
		id.ParentPID = child.parent.PID
		id.SetSpawner(child.parent)
		delete(t.expected, id.PID)
	}
	t.noteConnection(id, known)
}

// noteConnection also forgets old connections now and then, so that a long run does not keep them all.
func (t *Tree) noteConnection(id *tracee.Identity, followsExec bool) {
	const many, old = 4096, time.Minute
	if len(t.connected)%many == many-1 {
		maps.DeleteFunc(t.connected, func(_ int, c connection) bool { return time.Since(c.time) > old })
	}
	if earlier, came := t.connected[id.PID]; came && followsExec {
		id = earlier.first
	}
	t.connected[id.PID] = connection{id, time.Now()}
}

// AddFork implements [tracee.Tree].
func (t *Tree) AddFork(child *tracee.Tracee) bool {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	if !t.closed {
		t.add(child)
	}
	return !t.closed
}

// Expect implements [tracee.Tree].
func (t *Tree) Expect(pid int, parent *tracee.Identity) {
	const maxExpected = 1024
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	if child, came := t.connected[pid]; came {
		child.first.SetSpawner(parent)
	} else if len(t.expected) < maxExpected {
		t.expected[pid] = spawn{parent, time.Now()}
	}
}

// untrackedChildren makes up an outcome for each spawned child that never connected. Each looks like a fork that ended
// in an exec, which is how a child that fork and exec started would look. The caller holds the mutex.
func (t *Tree) untrackedChildren() (children []*tracee.Outcome) {
	for _, pid := range slices.Sorted(maps.Keys(t.expected)) {
		parent := t.expected[pid].parent
		if at := slices.IndexFunc(t.outcomes, func(o *tracee.Outcome) bool { return o.ID == parent }); at >= 0 {
			from := &t.outcomes[at].Process
			child := &tracee.Outcome{ID: &tracee.Identity{StartedNs: parent.StartedNs + 1, ForkedFrom: parent}}
			child.Process = model.Process{PID: pid, Exe: from.Exe, Argv: from.Argv, End: model.Execed, Forked: true}
			children = append(children, child)
		}
	}
	return children
}

// Report implements [tracee.Tree].
func (t *Tree) Report(ended *tracee.Tracee, o *tracee.Outcome) {
	c := t.collector
	if o != nil {
		c.mu.Lock()
		t.outcomes = append(t.outcomes, o)
		c.mu.Unlock()
		if c.listener != nil {
			c.listener.report(t, o)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(t.unreported, ended)
	t.notify()
}

// Remove implements [tracee.Tree].
func (t *Tree) Remove(gone *tracee.Tracee) {
	c := t.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[gone.ID.PID].tracee == gone {
		delete(c.running, gone.ID.PID)
	}
}

func (t *Tree) unreportedTracees() []*tracee.Tracee {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	return slices.Collect(maps.Keys(t.unreported))
}

// ScanRunning scans the user's processes where they stand. Each result is used if its process is then killed.
func (t *Tree) ScanRunning() {
	var group sync.WaitGroup
	for _, running := range t.unreportedTracees() {
		group.Go(running.ScanBeforeSignal)
	}
	group.Wait()
}

// HasStragglers implements [tracee.Tree].
func (t *Tree) HasStragglers() bool {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	singleProgram := len(t.connected) == 1 && len(t.expected) == 0
	for running := range t.unreported {
		if running.IsWorthWaitingFor(singleProgram) {
			return true
		}
	}
	for pid, child := range t.expected {
		if time.Since(child.time) < tracee.LoadTimeout && proc.Alive(pid) {
			return true
		}
	}
	isLoading := func(started launch) bool { return started.tree == t && started.isLoading() }
	return slices.ContainsFunc(t.launches.open, isLoading)
}

// awaitStragglers gives the tree's other processes time to end after its root, and then judges their launches.
func (t *Tree) awaitStragglers() {
	defer t.judgeLaunches(math.MaxUint64)
	for deadline := time.Now().Add(tracee.GracePeriod); time.Now().Before(deadline) && t.HasStragglers(); {
		t.collector.config.Tracee.Ended.Wake()
		select {
		case <-t.changed:
		case <-time.After(tracee.PollInterval):
		}
	}
}

// close has every tracee report as it stands, and takes no more.
func (t *Tree) close() {
	defer t.judgeLaunches(tracee.Now() - uint64(tracee.GracePeriod))
	t.collector.mu.Lock()
	t.closed = true
	tracees := slices.Collect(maps.Keys(t.unreported))
	for _, running := range tracees {
		if running.IsOwnAndRunning() {
			t.stragglers = append(t.stragglers, running.ID.PID)
		}
		running.Dismiss()
	}
	t.collector.mu.Unlock()
	for _, dismissed := range tracees {
		dismissed.AwaitReport()
	}
}
