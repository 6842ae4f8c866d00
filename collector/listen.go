package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/wire"
)

// A listener serves any number of trees. The collector's mutex guards its fields.
type listener struct {
	*Collector
	// trees holds, by their roots' pids, the trees whose roots have not ended.
	trees map[int]*Tree
	// history holds the ended trees that the last report needs.
	history []*Tree
	// verdicts has those that a tree in history already stands for.
	verdicts map[model.Verdict]bool
	// strays takes the problems that belong to no process, and the processes whose trees have ended.
	strays  *Tree
	console *console
}

// DefaultSocket returns the path at which the library looks for a listener, as connect.c does.
func DefaultSocket() string {
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		return runtime + "/memtrack/collect.sock"
	}
	return fmt.Sprintf("/tmp/memtrack-%d/collect.sock", os.Geteuid())
}

// Listen starts to serve the socket of the options, and returns its path.
func (c *Collector) Listen() (string, error) {
	c.listener = &listener{Collector: c, trees: map[int]*Tree{}, verdicts: map[model.Verdict]bool{}, strays: c.newTree(0), console: newConsole()}
	if c.socketPath = c.Options.Socket; c.socketPath == "" {
		c.socketPath = DefaultSocket()
		if err := makePrivateDirectory(filepath.Dir(c.socketPath)); err != nil {
			return "", err
		}
	}
	if len(c.socketPath) > unixsock.MaxPath {
		return "", fmt.Errorf("the socket's path %s is longer than the %d bytes that the kernel allows; choose a shorter --socket", c.socketPath, unixsock.MaxPath)
	}
	if info, err := os.Lstat(c.socketPath); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return "", fmt.Errorf("%s exists and is not a socket; remove it, or choose another --socket", c.socketPath)
		}
		if unixsock.Answers(c.socketPath) {
			return "", fmt.Errorf("another collector already listens on %s; stop it, or choose another --socket", c.socketPath)
		}
		_ = os.Remove(c.socketPath)
	}
	if err := c.serve(c.socketPath); err != nil {
		return "", fmt.Errorf("cannot listen on %s: %w; choose another --socket", c.socketPath, err)
	}
	// This is for descendants that can no longer reach the path, as after dropping privileges.
	_ = c.serve("@" + c.socketPath)
	_ = c.serve(live.SocketName(c.socketID))
	return c.socketPath, nil
}

func makePrivateDirectory(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make the socket's directory: %w; choose a path with --socket", err)
	}
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != os.Geteuid() || stat.Mode&0o077 != 0 {
		return fmt.Errorf("%s is not a directory of yours with mode 0700; remove it, or choose a path with --socket", path)
	}
	return nil
}

// note prints a problem at once, and keeps it for the last report.
func (l *listener) note(record func(*Tree)) {
	var fresh Tree
	record(&fresh)
	record(l.strays)
	for _, line := range fresh.errors {
		l.console.post(func() { Complain(errors.New(line)) })
	}
}

// treeFor finds a caller's tree by its ancestors, or starts one.
func (l *listener) treeFor(who *caller, trusted bool) (*Tree, uint32) {
	if l.strays.closed {
		return nil, wire.RefusedEnded
	}
	isRoot := who.hello.Route == wire.RouteDefault
	// Some of the ancestors may be untracked, such as a vfork child's shell or a static launcher.
	const generations = 8
	for pid, step := who.pid, 0; pid > 1 && step < generations && !isRoot; pid, step = proc.ReadStat(pid).Parent, step+1 {
		if tree := l.trees[pid]; tree != nil {
			return tree, wire.Accepted
		}
		if im := l.running[pid]; im != nil {
			return im.tree, wire.Accepted
		}
	}
	switch {
	case !trusted:
		refusal := fmt.Errorf("refused pid %d of user %d; name that user with --allow-uid", who.pid, who.uid)
		l.console.post(func() { Complain(refusal) })
		return nil, wire.RefusedUser
	case who.hello.Route == wire.RouteRun || who.pid == 0:
		return l.strays, wire.Accepted
	}
	tree := l.newTree(who.pid)
	tree.holdsRoot = isRoot
	l.trees[who.pid] = tree
	tree.endWithRoot(func(status int) int { return l.endTree(tree, status) })
	return tree, wire.Accepted
}

// keepsAll reports whether the last report needs every process. If not, a listener does not grow with their number.
func (l *listener) keepsAll() bool {
	return len(l.Options.Reports) > 0 || l.Options.WriteBaseline != ""
}

func (l *listener) endTree(t *Tree, status int) int {
	t.awaitStragglers()
	for _, im := range t.unreportedImages() {
		if im.root {
			<-im.reported
		}
	}
	run := l.assemble(t)
	l.policy.Judge(run, policy.Listen)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trees[t.rootPID] == t {
		delete(l.trees, t.rootPID)
	}
	if t.archived = l.keepsAll() || !l.verdicts[run.Verdict]; t.archived {
		l.history, l.verdicts[run.Verdict] = append(l.history, t), true
	}
	t.rootGone = true
	return l.policy.RootStatus(run, status)
}

type processSort struct {
	verdict     model.Verdict
	end         model.End
	own, forked bool
}

// report prints a process that has ended.
func (l *listener) report(t *Tree, o *outcome) {
	l.mu.Lock()
	alone := *o
	// By itself, the root of a larger tree would pass for a lone system program.
	alone.process.Root = o.process.Root && len(t.expected) == 0 && len(t.unreported) == 1 &&
		!slices.ContainsFunc(t.outcomes, func(other *outcome) bool { return !other.process.Root })
	l.mu.Unlock()
	run := l.judgeAlone(&alone)
	if o.process.End != model.Execed {
		l.console.await(func() { l.printAlone(run) })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if t != l.strays && !t.rootGone {
		// The root's verdict needs only one process of each sort, and a server may fork for ever.
		sort := processSort{run.Verdict, o.process.End, run.Processes[0].Own, o.process.Forked}
		if !l.keepsAll() && !o.process.Root && slices.Contains(t.sorts, sort) {
			t.outcomes = slices.DeleteFunc(t.outcomes, func(other *outcome) bool { return other == o })
		} else if !o.process.Root && !slices.Contains(t.sorts, sort) {
			t.sorts = append(t.sorts, sort)
		}
		return
	}
	// Nobody waits for this tree's verdict any more.
	needed := l.keepsAll() || run.Processes[0].Own && !l.verdicts[run.Verdict]
	if !needed || !t.archived && t != l.strays {
		t.outcomes = slices.DeleteFunc(t.outcomes, func(other *outcome) bool { return other == o })
		if needed {
			l.strays.outcomes = append(l.strays.outcomes, o)
		}
	}
	l.verdicts[run.Verdict] = l.verdicts[run.Verdict] || needed
}

// printAlone prints the text report of one judged process.
func (c *Collector) printAlone(run *model.Run) {
	run.UnmetBaseline, run.UnusedSuppressions = nil, nil
	_ = report.Write(os.Stderr, report.Text, run, c.Options.ReportOptions())
}

// StopListening ends a listener's run, writes its reports, and returns its exit status.
func (c *Collector) StopListening() int {
	l := c.listener
	c.stopListening()
	c.mu.Lock()
	trees := slices.Concat(l.history, slices.SortedFunc(maps.Values(l.trees), func(a, b *Tree) int { return a.rootPID - b.rootPID }))
	open := slices.Concat(trees, []*Tree{l.strays})
	for _, im := range c.running {
		open = append(open, im.tree)
	}
	c.mu.Unlock()
	for _, t := range open {
		t.close()
	}
	<-l.console.post(func() {})
	run := c.assemble(append(trees, l.strays)...)
	c.policy.Judge(run, policy.Listen)
	if l.keepsAll() {
		c.Publish(run, os.Getpid())
	} else if c.finishRecording(run); run.Verdict == model.Error {
		Complain(errors.New(run.Errors[0]))
	}
	return c.policy.ExitStatus(run, 0)
}
