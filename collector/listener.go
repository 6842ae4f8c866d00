package collector

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/policy"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

// A Console shows what happens in a listener, as it happens. Its methods must not block for long.
type Console interface {
	Error(err error)
	// Report shows the judged run of one process that has ended.
	Report(run *model.Run)
}

// A listener serves any number of trees. The collector's mutex guards its fields.
//
// Unless keepAll is set, it drops every outcome that cannot change a verdict, so that it does not grow with the number
// of processes.
type listener struct {
	collector *Collector
	console   Console
	keepAll   bool
	// trees holds, by their roots' pids, the trees whose roots have not ended.
	trees map[int]*Tree
	// history holds the ended trees that the final run needs, and verdicts the verdicts that it already has a case of.
	history  []*Tree
	verdicts map[model.Verdict]bool
	// orphans takes the errors that belong to no process, and the processes whose trees have ended.
	orphans *Tree
}

// retention is what a listener notes of a tree, to decide which of its outcomes to keep.
type retention struct {
	// judged is set once the root has ended, and archived if the tree then went into the listener's history.
	judged, archived bool
	// classes lists those that the tree has kept an outcome of.
	classes []outcomeClass
}

// Outcomes of one class have the same effect on their tree's verdict.
type outcomeClass struct {
	verdict     model.Verdict
	end         model.End
	own, forked bool
}

// Listen serves every program that connects to a socket, and returns the socket's path. An empty path is the default
// one. keepAll asks for every process in the run that [Collector.StopListening] returns.
func (c *Collector) Listen(path string, keepAll bool, console Console) (string, error) {
	c.listener = &listener{
		collector: c, console: console, keepAll: keepAll,
		trees: map[int]*Tree{}, verdicts: map[model.Verdict]bool{}, orphans: c.newTree(0),
	}
	err := c.openPublicSocket(path)
	return c.socketPath, err
}

// StopListening has every process report as it stands, and returns the listener's run, which is not judged yet.
func (c *Collector) StopListening() *model.Run {
	c.closeSockets()
	c.mu.Lock()
	l := c.listener
	unended := slices.SortedFunc(maps.Values(l.trees), func(a, b *Tree) int { return a.rootPID - b.rootPID })
	trees := slices.Concat(l.history, unended, []*Tree{l.orphans})
	open := slices.Clone(trees)
	for _, m := range c.running {
		open = append(open, m.tree)
	}
	c.mu.Unlock()
	for _, t := range open {
		t.close()
	}
	return c.assemble(trees...)
}

// fail shows an error at once, and keeps it for the final run. The caller holds the mutex.
func (l *listener) fail(problem string) {
	l.orphans.errors.Add(problem)
	l.console.Error(errors.New(problem))
}

// treeFor finds a client's tree by its ancestors, or starts one. The caller holds the mutex.
func (l *listener) treeFor(peer *client, trusted bool) (*Tree, uint32) {
	if l.orphans.closed {
		return nil, wire.RefusedEnded
	}
	isRoot := peer.hello.Route == wire.RouteDefault
	if !isRoot {
		if tree := l.treeOfAncestor(peer.pid); tree != nil {
			return tree, wire.Accepted
		}
	}
	switch {
	case !trusted:
		l.console.Error(fmt.Errorf("refused pid %d of user %d; name that user with --allow-uid", peer.pid, peer.uid))
		return nil, wire.RefusedUser
	case peer.hello.Route == wire.RouteRun || peer.pid == 0:
		return l.orphans, wire.Accepted
	}
	tree := l.collector.newTree(peer.pid)
	tree.holdsRoot = isRoot
	l.trees[peer.pid] = tree
	tree.endWithRoot(func(status int) int { return l.endTree(tree, status) })
	return tree, wire.Accepted
}

// treeOfAncestor looks beyond the parent, which may be untracked, as a static launcher or a vfork child's shell is.
func (l *listener) treeOfAncestor(pid int) *Tree {
	const maxGenerations = 8
	for generation := 0; pid > 1 && generation < maxGenerations; generation++ {
		if tree := l.trees[pid]; tree != nil {
			return tree
		}
		if m, known := l.collector.running[pid]; known {
			return m.tree
		}
		pid = proc.ReadStat(pid).Parent
	}
	return nil
}

// endTree judges a tree whose root has ended, and returns the status for that root to exit with.
func (l *listener) endTree(t *Tree, status int) int {
	t.awaitStragglers()
	for _, running := range t.unreportedTracees() {
		if running.ID.Root {
			running.AwaitReport()
		}
	}
	c := l.collector
	run := c.assemble(t)
	c.config.Tracee.Policy.Judge(run, policy.Listen)
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.trees[t.rootPID] == t {
		delete(l.trees, t.rootPID)
	}
	t.retention.judged = true
	if l.keepAll || !l.verdicts[run.Verdict] {
		t.retention.archived = true
		l.history = append(l.history, t)
		l.verdicts[run.Verdict] = true
	}
	return c.config.Tracee.Policy.GatedRootStatus(run, status)
}

// report shows a process that has ended, and decides whether to keep its outcome.
func (l *listener) report(t *Tree, o *tracee.Outcome) {
	c := l.collector
	c.mu.Lock()
	alone := *o
	// A system program counts as the user's only if it is the whole tree. Judged alone, any root would seem to be that.
	alone.Process.Root = o.Process.Root && len(t.expected) == 0 && len(t.unreported) == 1 &&
		!slices.ContainsFunc(t.outcomes, func(other *tracee.Outcome) bool { return !other.Process.Root })
	c.mu.Unlock()
	run := c.config.Tracee.JudgeAlone(&alone)
	if o.Process.End != model.Execed {
		l.console.Report(run)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.retain(t, o, run) {
		t.outcomes = slices.DeleteFunc(t.outcomes, func(other *tracee.Outcome) bool { return other == o })
	}
}

// retain reports whether a tree must keep an outcome, of which run is the judgement. The caller holds the mutex.
func (l *listener) retain(t *Tree, o *tracee.Outcome, run *model.Run) bool {
	own := run.Processes[0].Own
	if t != l.orphans && !t.retention.judged {
		// The tree's verdict needs only one process of each class, and a server may fork for ever.
		class := outcomeClass{run.Verdict, o.Process.End, own, o.Process.Forked}
		isFirst := !slices.Contains(t.retention.classes, class)
		if isFirst && !o.Process.Root {
			t.retention.classes = append(t.retention.classes, class)
		}
		return isFirst || o.Process.Root || l.keepAll
	}
	// Only the final run can still use this outcome.
	if !l.keepAll && (!own || l.verdicts[run.Verdict]) {
		return false
	}
	l.verdicts[run.Verdict] = true
	if t == l.orphans || t.retention.archived {
		return true
	}
	l.orphans.outcomes = append(l.orphans.outcomes, o)
	return false
}
