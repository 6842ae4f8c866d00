package collector

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/app/options"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// ServeAlone is the whole life of a collector that a program has started for itself, with a socket to that program as
// standard input. It returns the collector's exit status.
func ServeAlone() int {
	// A copy, so that no file that is opened later becomes descriptor 0.
	fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	root := &caller{Conn: unixsock.FromDescriptor(fd)}
	if err == nil {
		root.uid, root.pid, err = root.Peer()
	}
	if err != nil {
		_, _ = os.Stderr.WriteString("memtrack: this is a library; use it as LD_PRELOAD=libmemtrack.so PROGRAM, or run `collect run -- PROGRAM`\n")
		return policy.StatusError
	}
	letGo(0)
	c, err := newAlone()
	if err != nil {
		Complain(fmt.Errorf("%w; the program runs, not checked", err))
		root.refuse(wire.RefusedEnded)
		return policy.StatusError
	}
	defer c.Close()
	tree := c.newTree(root.pid)
	tree.holdsRoot = true
	done := tree.endWithRoot(func(status int) int {
		run := tree.Conclude(nil)
		c.policy.Judge(run, policy.Alone)
		c.Publish(run, tree.rootPID)
		// Whoever reads the root's output to its end must not have to wait for this process too.
		letGo(1, 2)
		return c.policy.RootStatus(run, status)
	})
	c.mu.Lock()
	c.only = tree
	c.mu.Unlock()
	c.greet(root.Conn)
	<-done
	return 0
}

func newAlone() (*Collector, error) {
	settings, err := options.Load(os.Getenv, nil)
	if err != nil {
		return nil, err
	}
	c, err := New(Config{Options: settings, Mode: policy.Alone, Fetcher: symbol.FindToolFetcher()})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(settings.Reports, usesStdout) {
		letGo(1)
	}
	return c, c.servePrivately()
}

func usesStdout(target report.Target) bool {
	return target.Path == "" && target.Format != report.Text ||
		slices.Contains([]string{"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, target.Path)
}

// letGo puts /dev/null in the place of descriptors that came from the program.
func letGo(descriptors ...int) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	for _, fd := range descriptors {
		if err != nil || unix.Dup2(null, fd) != nil {
			_ = unix.Close(fd)
		}
	}
	_ = unix.Close(null)
}
