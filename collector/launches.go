package collector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/program"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

// maxLaunches bounds the open launches of a launchLog.
const maxLaunches = 1024

// A launchLog matches the programs that were started with the hellos that came. All the trees of a collector share
// one, since a listener may put an orphan in another tree than its parent's. The collector's mutex guards it.
//
// Hellos, and the records of different processes, are read in no particular order. So each has its time.
type launchLog struct {
	// open holds the launches that have a problem, or whose programs have not said hello yet.
	open []launch
	// hellos and signals hold the latest time for each pid. A signal to pid 0 may have hit any process.
	hellos, signals map[int]uint64
}

type launch struct {
	tracee.Launch
	tree *Tree
}

// sharedLaunchLog returns the log for a new tree.
func (c *Collector) sharedLaunchLog() *launchLog {
	if c.listener != nil {
		return c.listener.orphans.launches
	}
	return &launchLog{hellos: map[int]uint64{}, signals: map[int]uint64{}}
}

// prepareLaunches tells a program what it needs to know when it starts another.
func (c *Collector) prepareLaunches(pid int, welcome *wire.Welcome, control *wire.Process) {
	policy, room := c.config.Tracee.Policy, welcome.Skip[:]
	for _, glob := range policy.Skips() {
		if glob != "" && len(glob)+1 < len(room) {
			room = room[copy(room, glob)+1:]
		}
	}
	isFirstExactRun := c.config.Tracee.SampleInterval == 1 && c.config.Tracee.Search == nil
	if isFirstExactRun && policy.CanFail() && policy.OwnsModule(proc.Executable(pid)) {
		control.ScansBeforeExec = 1
	}
}

func age(ns uint64) time.Duration { return time.Duration(tracee.Now() - ns) }

// note also forgets old times now and then, so that a long run does not keep them all.
func note(times map[int]uint64, pid int, ns uint64) {
	const many, old = 4096, time.Minute
	if len(times)%many == many-1 {
		maps.DeleteFunc(times, func(_ int, at uint64) bool { return age(at) > old })
	}
	times[pid] = max(times[pid], ns)
}

// noteHello takes a program's pid both as the collector sees it and as the program does.
func (l *launchLog) noteHello(outer, inner int) {
	now := tracee.Now()
	note(l.hellos, outer, now)
	note(l.hellos, inner, now)
	l.open = slices.DeleteFunc(l.open, l.isAnswered)
}

func (l *launchLog) isAnswered(started launch) bool {
	return started.Problem == "" && l.hellos[started.PID] >= started.Time
}

// mayHaveBeenKilled reports whether a signal was sent to a program while it could still have been loading.
func (l *launchLog) mayHaveBeenKilled(started launch) bool {
	// A fork can get the signal just before its exec.
	isNear := func(at uint64) bool { return time.Duration(at-started.Time).Abs() < tracee.GracePeriod }
	return isNear(l.signals[started.PID]) || isNear(l.signals[0])
}

// isLoading reports whether a program may still say hello.
func (started launch) isLoading() bool {
	patience := tracee.GracePeriod
	if !started.Own {
		patience = tracee.LoadTimeout
	}
	return started.Problem == "" && age(started.Time) < patience && (started.Namespaced || proc.Alive(started.PID))
}

// Launched implements [tracee.LaunchLog].
func (t *Tree) Launched(l tracee.Launch) {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	log, started := t.launches, launch{l, t}
	// A time in the future comes from a time namespace, and cannot be compared with a hello's.
	cannotBeMatched := l.PID == 0 || age(l.Time) < 0
	isListed := func(other launch) bool { return other.tree == t && other.Problem == l.Problem }
	// The system's programs leave room for the user's.
	hasRoom := len(log.open) < maxLaunches/2 || l.Own && len(log.open) < maxLaunches
	switch {
	case l.Problem == "" && (cannotBeMatched || log.isAnswered(started)):
	case hasRoom && !t.isOver():
		log.open = append(log.open, started)
	case l.Problem != "" && !slices.ContainsFunc(log.open, isListed):
		t.complain(l.Problem, l.Own)
	}
}

// isOver reports whether nothing will judge the tree's launches any more.
func (t *Tree) isOver() bool {
	return t.retention.judged || t.collector.listener != nil && t == t.collector.listener.orphans
}

// LaunchFailed implements [tracee.LaunchLog].
func (t *Tree) LaunchFailed(l tracee.Launch) {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	isIt := func(other launch) bool { return other.Time == l.Time && other.PID == l.PID }
	t.launches.open = slices.DeleteFunc(t.launches.open, isIt)
}

// Signalled implements [tracee.LaunchLog].
func (t *Tree) Signalled(pid int, ns uint64) {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	note(t.launches.signals, pid, ns)
}

// judgeLaunches turns the tree's open launches into errors and warnings. A program that started after the time
// tooLate may have found the sockets closed.
func (t *Tree) judgeLaunches(tooLate uint64) {
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	isKilledRoot := func(o *tracee.Outcome) bool { return o.Process.Root && o.Process.End == model.Signaled }
	// Another error may be why a program was not heard from. A signal for the root often hits its whole group.
	isExplained := len(t.errors) > 0 || slices.ContainsFunc(t.outcomes, isKilledRoot)
	t.launches.open = slices.DeleteFunc(t.launches.open, func(started launch) bool {
		if started.tree != t {
			return false
		}
		t.judgeLaunch(started, isExplained || started.Time > tooLate)
		return true
	})
}

func (t *Tree) judgeLaunch(started launch, isExplained bool) {
	const advice = "it must load, and be able to reach the run's socket, or leave it out with --skip"
	if started.Problem != "" {
		t.complain(started.Problem, started.Own)
		return
	}
	isExplained = isExplained || started.isLoading() || t.launches.mayHaveBeenKilled(started)
	switch {
	case program.StartsRun(started.Path, started.Argument):
		t.complain(model.NestedRunWarning, false)
	case isExplained && !started.Own || program.NeverReports(started.Path):
	case isExplained:
		t.complain(fmt.Sprintf("%q was not checked, because it did not get as far as reporting to memtrack; "+
			"let it start before it is killed or the run ends", started.Path), false)
	case started.Own:
		t.complain(fmt.Sprintf("%q was started and never reported to memtrack, so it was not checked; %s",
			started.Path, advice), true)
	default:
		t.complain(fmt.Sprintf("%q never reported to memtrack, so the programs that it starts are not checked; %s",
			started.Path, advice), false)
	}
}

// complain adds an error or a warning that belongs to no process. The caller holds the mutex.
func (t *Tree) complain(problem string, isError bool) {
	if isError {
		t.errors.Add(problem)
	} else {
		t.warnings.Add(problem)
	}
	if listener := t.collector.listener; listener != nil {
		listener.console.Error(errors.New(problem))
	}
}
