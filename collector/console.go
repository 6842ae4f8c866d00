package collector

import "time"

// A console prints for a listener. Its stderr may be a pipe that nobody reads, and no program is to wait for that.
type console struct {
	jobs chan func()
}

func newConsole() *console {
	const backlog = 4096
	c := &console{jobs: make(chan func(), backlog)}
	go func() {
		for job := range c.jobs {
			job()
		}
	}()
	return c
}

// post has write called in its turn, unless too many are waiting. The channel is closed after that.
func (c *console) post(write func()) <-chan struct{} {
	done := make(chan struct{})
	select {
	case c.jobs <- func() { write(); close(done) }:
	default:
		close(done)
	}
	return done
}

// await is post, and waits a moment, so that a report normally appears before its program's parent goes on.
func (c *console) await(write func()) {
	const moment = 500 * time.Millisecond
	select {
	case <-c.post(write):
	case <-time.After(moment):
	}
}
