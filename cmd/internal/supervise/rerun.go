package supervise

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/collector"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/program"
	"memtrack/internal/tracee/rerun"
)

// termGrace is how long the processes of a rerun that is cut short get to clean up.
const termGrace = time.Second

// An InterruptedError says that the user has asked this process to end.
type InterruptedError struct {
	Signal  unix.Signal
	message string
}

func (e InterruptedError) Error() string { return e.message }

// Interruption returns a context that ends with an [InterruptedError] when the user asks this process to end, or has
// done so during the run.
func (e *Ending) Interruption(message string) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	if e.interruptedBy != 0 {
		cancel(InterruptedError{e.interruptedBy, message})
	}
	go func() {
		for a := range e.arrivals {
			if a.endsReruns() {
				cancel(InterruptedError{a.signal, message})
			}
		}
	}()
	return ctx
}

// Rerun runs a program of the run again, in a session of its own, and leaves no process of that session behind.
// When the context ends, so does the program, and Rerun returns the cause with the run. It first calls beforeStop, if
// that is set. The run is nil if the program could not be started. Several reruns may go on at once.
func (e *Ending) Rerun(
	ctx context.Context, c *collector.Collector, p *rerun.Program, beforeStop func(*collector.Tree),
) (*model.Run, error) {
	defer c.Close()
	library, cleanup, err := findLibrary()
	if err != nil {
		return nil, err
	}
	defer cleanup()
	path, argv, environment := e.path, e.argv, os.Environ()
	if v := p.Invocation; v != nil {
		path, argv = v.Executable.Path, v.Argv
		// These would lead the library to the first run's collector.
		environment = slices.DeleteFunc(v.Environment(), func(s string) bool { return strings.HasPrefix(s, "MEMTRACK__") })
	}
	for _, assignment := range p.Variables {
		name, _, _ := strings.Cut(assignment, "=")
		environment = slices.DeleteFunc(environment, func(s string) bool { return strings.HasPrefix(s, name+"=") })
		environment = append(environment, assignment)
	}
	c.OnHeartbeatPage(announceStopsIn)
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	defer func() { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }()
	var pid int
	tree, err := c.Start(func() (int, error) {
		if !program.RejectsLibrary(path) {
			environment = withLibrary(environment, library, c.RunValue())
		}
		pid, err = spawnApart(withSlash(path), argv, environment, p)
		if err == nil {
			killOnClose(pipe, pid)
		}
		return pid, err
	})
	if err != nil {
		return nil, err
	}
	ended := whenEnded(pid)
	select {
	case <-ended:
	case <-ctx.Done():
		err = context.Cause(ctx)
		if beforeStop != nil {
			beforeStop(tree)
		}
		endSession(pid)
		<-ended
	}
	// The root is reaped last, since a debugger may still hold on to its id.
	run := tree.Conclude(nil)
	if p.MayFail {
		tree.KillStragglers()
	}
	endSession(pid)
	_, _ = unix.Wait4(pid, nil, 0, nil)
	return run, err
}

// killOnClose has the kernel kill a process group when this process closes a pipe, as it does even if it gets SIGKILL.
// A rerun has no terminal, so nothing else would end it then. The end that is closed last is the one that signals.
func killOnClose(pipe [2]int, group int) {
	for _, end := range pipe {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
}

// endSession ends the processes of a rerun, whose root leads their session and has not been reaped.
func endSession(root int) {
	const poll = 10 * time.Millisecond
	living := func() []int {
		pids := slices.DeleteFunc(append(proc.Session(root), root), func(pid int) bool { return !proc.Alive(pid) })
		return slices.Compact(slices.Sorted(slices.Values(pids)))
	}
	for _, pid := range living() {
		_ = unix.Kill(pid, unix.SIGTERM)
	}
	for start := time.Now(); time.Since(start) < termGrace && len(living()) > 0; {
		time.Sleep(poll)
	}
	_ = unix.Kill(-root, unix.SIGKILL)
	for _, pid := range living() {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}
