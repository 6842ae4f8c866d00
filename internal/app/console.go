package app

import (
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
)

// patience is how long a listener waits for a stdout or stderr that takes nothing.
const patience = 500 * time.Millisecond

// A console prints for a listener, on a goroutine of its own. Its stderr may be a pipe that nobody reads or a stopped
// terminal, and neither a program nor the listener's own end must wait for that.
type console struct {
	jobs  chan func()
	print func(*model.Run)
	// late is set from when a wait for a report has timed out until the console has caught up.
	late atomic.Bool
}

func newConsole(printRun func(*model.Run)) *console {
	const backlog = 4096
	c := &console{jobs: make(chan func(), backlog), print: printRun}
	go func() {
		for job := range c.jobs {
			job()
			if len(c.jobs) == 0 {
				c.late.Store(false)
			}
		}
	}()
	return c
}

// post queues a job, or drops it if the queue is full. The channel is closed when the job is done or dropped.
func (c *console) post(job func()) <-chan struct{} {
	done := make(chan struct{})
	select {
	case c.jobs <- func() { job(); close(done) }:
	default:
		close(done)
	}
	return done
}

// Error implements [collector.Console].
func (c *console) Error(err error) { c.post(func() { PrintError(err) }) }

// Report implements [collector.Console]. It waits a moment, so that a report normally appears before the parent of its
// process goes on.
func (c *console) Report(run *model.Run) {
	done := c.post(func() { c.print(run) })
	if c.late.Load() {
		return
	}
	select {
	case <-done:
	case <-time.After(patience):
		c.late.Store(true)
	}
}

// A pacedWriter writes in small pieces and counts them, so that a slow reader can be told from none.
type pacedWriter struct {
	*os.File
	pieces *atomic.Uint64
}

func (w pacedWriter) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 4096) {
		n, err := w.File.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
		w.pieces.Add(1)
	}
	return written, nil
}

// unlessBlocked runs a job that writes to stdout and stderr, and reports whether it finished. It leaves the job behind
// once that has made no progress for a while, and one of the two is full.
func unlessBlocked(job func(stdout, stderr io.Writer)) bool {
	var pieces atomic.Uint64
	done := make(chan struct{})
	go func() {
		defer close(done)
		job(pacedWriter{os.Stdout, &pieces}, pacedWriter{os.Stderr, &pieces})
	}()
	for {
		before := pieces.Load()
		select {
		case <-done:
			return true
		case <-time.After(2 * patience):
		}
		outputs := []unix.PollFd{{Fd: 1, Events: unix.POLLOUT}, {Fd: 2, Events: unix.POLLOUT}}
		if ready, err := unix.Poll(outputs, 0); err == nil && ready < len(outputs) && pieces.Load() == before {
			return false
		}
	}
}
