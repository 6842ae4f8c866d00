package collector

import (
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

const (
	// grace is how long the user's other processes get to end after the root has.
	grace = 2 * time.Second
	// loading is how long a program that has just been started is given to say hello, since it may be the user's.
	loading = 500 * time.Millisecond
	// recheck is how often a wait for the others looks again without being woken.
	recheck = 5 * time.Millisecond
)

// A Tree is a root process and its descendants. The collector's mutex guards its fields.
type Tree struct {
	collector *Collector
	rootPID   int
	// holdsRoot is set if the root waits at its exit for the collector to decide its status.
	holdsRoot bool
	// closed is set once no more images are taken.
	closed bool
	// In a listener, rootGone is set once the root has been judged, and archived if the last report is to have the tree.
	rootGone, archived bool
	// sorts lists, in a listener, those that outcomes has a descendant of.
	sorts []processSort

	unreported map[*image]bool
	outcomes   []*outcome
	// expected holds the children that are on their way to an exec, and greeted the pids that have come.
	expected map[int]expectation
	greeted  map[int]time.Time

	errors []string
	// changed has a value when an image has come or been reported.
	changed chan struct{}
	// endRoot ends the run of a tree that no collect run is above, and gives release the root's new status.
	endRoot func(status int, release func(int))
}

type expectation struct {
	parent *image
	since  time.Time
}

func (c *Collector) newTree(rootPID int) *Tree {
	return &Tree{
		collector: c, rootPID: rootPID, unreported: map[*image]bool{}, expected: map[int]expectation{},
		greeted: map[int]time.Time{}, changed: make(chan struct{}, 1),
	}
}

// Start listens, and has start launch the root with [Collector.RunValue] in its environment.
func (c *Collector) Start(start func() (pid int, err error)) (*Tree, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.servePrivately(); err != nil {
		return nil, err
	}
	c.only = c.newTree(0)
	var err error
	c.only.rootPID, err = start()
	return c.only, err
}

func (t *Tree) fail(problem string) { t.errors = appendNew(t.errors, problem) }

// appendNew bounds the list, which a hostile caller could otherwise grow for ever.
func appendNew(list []string, text string) []string {
	const most = 100
	if len(list) >= most || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func (t *Tree) notify() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// add enters an image. The caller holds the mutex.
func (t *Tree) add(im *image) {
	im.tree, im.root = t, im.pid == t.rootPID && !im.forked && im.pid != 0
	t.collector.images++
	im.number = t.collector.images
	im.ofRoot = im.ofRoot || im.root
	t.unreported[im] = true
	t.notify()
	if im.pid == 0 {
		return
	}
	// A fork can be heard of after the exec that followed it.
	running := t.collector.running
	if previous := running[im.pid]; previous == nil || !im.forked {
		if previous != nil {
			previous.tell(&previous.superseded)
		}
		running[im.pid] = im
	}
	if !im.forked {
		if child, known := t.expected[im.pid]; known {
			im.spawnerPID = child.parent.pid
		}
		delete(t.expected, im.pid)
		t.forgetOld()
		t.greeted[im.pid] = time.Now()
	}
}

// forgetOld keeps the notes of who has come from growing in a long run.
func (t *Tree) forgetOld() {
	const many, old = 4096, time.Minute
	if len(t.greeted)%many == many-1 {
		maps.DeleteFunc(t.greeted, func(_ int, since time.Time) bool { return time.Since(since) > old })
	}
}

// expect notes a child that a vfork or posix_spawn has started. The caller holds the mutex.
func (t *Tree) expect(pid int, parent *image) {
	const most = 1024
	if _, came := t.greeted[pid]; !came && len(t.expected) < most {
		t.expected[pid] = expectation{parent, time.Now()}
	}
}

// report takes an image's outcome, which is nil for one that was never tracked.
func (t *Tree) report(im *image, o *outcome) {
	c := t.collector
	c.mu.Lock()
	if o != nil {
		t.outcomes = append(t.outcomes, o)
	}
	c.mu.Unlock()
	if o != nil && c.listener != nil {
		c.listener.report(t, o)
	}
	c.mu.Lock()
	delete(t.unreported, im)
	t.notify()
	c.mu.Unlock()
	close(im.reported)
}

func (t *Tree) unreportedImages() []*image {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	return slices.Collect(maps.Keys(t.unreported))
}

// ScanRunning scans the user's processes where they stand. Each result is used if its process is then killed.
func (t *Tree) ScanRunning() {
	var group sync.WaitGroup
	for _, im := range t.unreportedImages() {
		if im.mayBeOwn() {
			group.Go(im.scanBeforeSignal)
		}
	}
	group.Wait()
}

// hasStragglers reports whether a process that is the user's, or may be about to become so, is still running.
func (t *Tree) hasStragglers() bool {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	for im := range t.unreported {
		if im.isWorthWaitingFor() {
			return true
		}
	}
	for pid, child := range t.expected {
		if time.Since(child.since) < loading && proc.Alive(pid) {
			return true
		}
	}
	return false
}

func (t *Tree) awaitStragglers() {
	for deadline := time.Now().Add(grace); time.Now().Before(deadline) && t.hasStragglers(); {
		select {
		case <-t.changed:
		case <-time.After(recheck):
		}
	}
}

// close has every image report as it stands, and takes no more.
func (t *Tree) close() {
	t.collector.mu.Lock()
	t.closed = true
	images := slices.Collect(maps.Keys(t.unreported))
	for _, im := range images {
		im.tell(&im.dismissed)
	}
	t.collector.mu.Unlock()
	for _, im := range images {
		<-im.reported
	}
}

// Conclude ends a run whose root has ended, and returns it unjudged. status is the root's, if the caller knows it.
func (t *Tree) Conclude(status *unix.WaitStatus) *model.Run {
	t.awaitStragglers()
	t.collector.stopListening()
	t.close()
	run := t.collector.assemble(t)
	t.collector.accessLog.finish(run)
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Root && process.End != model.Execed && status != nil {
			setEnd(process, *status)
		}
	}
	return run
}
