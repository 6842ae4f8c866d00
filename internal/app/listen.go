package app

import (
	"errors"
	"os"
	"time"

	"memtrack/internal/model"
)

// Listen starts to serve the socket of the options, and returns its path.
func (a *App) Listen() (string, error) {
	a.console = newConsole(a.printProcess)
	return a.Collector.Listen(a.config.Options.Socket, a.writesFiles(), a.console)
}

// writesFiles reports whether a listener has reports or a baseline to write at its end, which need every process.
func (a *App) writesFiles() bool {
	return len(a.config.Options.Reports) > 0 || a.config.Options.WriteBaseline != ""
}

// StopListening ends a listener's run, writes its reports, and returns its exit status.
func (a *App) StopListening() int {
	run := a.Collector.StopListening()
	<-a.console.post(func() {})
	if a.writesFiles() {
		a.Publish(run, os.Getpid())
		return a.Policy.ExitStatus(run, 0)
	}
	a.Policy.Judge(run, a.config.Mode)
	a.closeRecording(run)
	if run.Verdict == model.Error {
		PrintError(errors.New(run.Errors[0]))
	}
	return a.Policy.ExitStatus(run, 0)
}

// A console prints for a listener, on a goroutine of its own. Its stderr may be a pipe that nobody reads, and no
// program must wait for that.
type console struct {
	jobs  chan func()
	print func(*model.Run)
}

func newConsole(printRun func(*model.Run)) *console {
	const backlog = 4096
	c := &console{jobs: make(chan func(), backlog), print: printRun}
	go func() {
		for job := range c.jobs {
			job()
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
	const timeout = 500 * time.Millisecond
	select {
	case <-c.post(func() { c.print(run) }):
	case <-time.After(timeout):
	}
}
