// Package top shows the largest and fastest-growing sites of a running process, on a terminal or as plain text.
package top

import (
	"errors"
	"time"

	"memtrack/internal/model"
)

// ErrEnded is what a source's error wraps when the process is no more.
var ErrEnded = errors.New("the process has ended")

// A Source returns a run of one process with its profile, or for pid 0 a run of all processes without.
type Source func(pid int) (*model.Run, error)

// Config says what to show.
type Config struct {
	Source Source
	// PID is 0 to choose among the processes.
	PID      int
	Interval time.Duration
}

// firstLook comes before anything is shown, so that a wrong pid is a plain error. Of pid 0 it also returns the
// processes, and no heap unless there is just one.
func (c Config) firstLook() (*heap, []model.Process, error) {
	pid := c.PID
	var processes []model.Process
	if pid == 0 {
		run, err := c.Source(0)
		if err != nil {
			return nil, nil, err
		}
		if processes = largestFirst(run); len(processes) != 1 {
			return nil, processes, nil
		}
		pid = processes[0].PID
	}
	run, err := c.Source(pid)
	if err != nil {
		return nil, nil, err
	}
	h := &heap{}
	h.update(run)
	return h, processes, nil
}
