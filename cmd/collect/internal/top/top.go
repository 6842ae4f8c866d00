// Package top shows the largest and fastest-growing sites of a running process, on a terminal or as plain text.
package top

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

const (
	// wholeStacks keeps the answers about a program with very many stacks quick to send and to group.
	wholeStacks = 1000
	// execPatience is how long a process that has been seen may be missing, as it is in the middle of an exec.
	execPatience = time.Second
)

var errEnded = errors.New("the process has ended")

// Config says what to show.
type Config struct {
	// Socket is empty to find the collectors, and PID 0 to choose among their processes.
	Socket   string
	PID      int
	Interval time.Duration
}

// ask returns a run of one process with its profile, or for pid 0 a run of all processes without.
func (c Config) ask(pid int) (*model.Run, error) {
	answer, err := live.Ask(c.Socket, live.Request{PID: pid, Profile: pid != 0, Sites: wholeStacks})
	if err != nil {
		return nil, err
	}
	if run := answer.Run; pid != 0 && (run.Processes[0].Profile == nil || run.Processes[0].Allocations == 0 && len(run.Errors) > 0) {
		return nil, fmt.Errorf("pid %d has no heap to show: %s", pid, strings.Join(run.Errors, "; "))
	}
	return answer.Run, nil
}

// askAgain is for a process that has been seen before, and tells its end from other failures.
func (c Config) askAgain(pid int) (*model.Run, error) {
	for deadline := time.Now().Add(execPatience); ; time.Sleep(execPatience / 20) {
		run, err := c.ask(pid)
		switch late := time.Now().After(deadline); {
		case err == nil || pid == 0:
			return run, err
		case !proc.Alive(pid), late && errors.Is(err, live.NotTrackedError{PID: pid}):
			return nil, errEnded
		case late:
			return nil, err
		}
	}
}

// firstLook comes before anything is shown, so that a wrong pid is a plain error. Of pid 0 it also returns the
// processes, and no heap unless there is just one.
func (c Config) firstLook() (*heap, []model.Process, error) {
	pid := c.PID
	var processes []model.Process
	if pid == 0 {
		run, err := c.ask(0)
		if err != nil {
			return nil, nil, err
		}
		if processes = largestFirst(run); len(processes) != 1 {
			return nil, processes, nil
		}
		pid = processes[0].PID
	}
	run, err := c.ask(pid)
	if err != nil {
		return nil, nil, err
	}
	h := &heap{}
	h.update(run)
	return h, processes, nil
}
