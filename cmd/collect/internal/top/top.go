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
	// wholeStacks is how many of the largest stacks are requested in full. The limit keeps the answer for a program with
	// very many stacks quick to send and to group.
	wholeStacks = 1000
	// execTimeout is how long a known process may go unlisted, as it does in the middle of an exec.
	execTimeout = time.Second
)

var errEnded = errors.New("the process has ended")

// Config says what to show.
type Config struct {
	// Socket is the collector's socket, or empty to search for collectors. PID is 0 to let the user choose a process.
	Socket   string
	PID      int
	Interval time.Duration
}

// ask returns a run with one process and its profile. If pid is 0, the run has all processes and no profiles.
func (c Config) ask(pid int) (*model.Run, error) {
	answer, err := live.Ask(c.Socket, live.Request{PID: pid, Profile: pid != 0, Sites: wholeStacks})
	if err != nil {
		return nil, err
	}
	run := answer.Run
	if pid != 0 && (run.Processes[0].Profile == nil || run.Processes[0].Allocations == 0 && len(run.Errors) > 0) {
		return nil, fmt.Errorf("pid %d has no heap to show: %s", pid, strings.Join(run.Errors, "; "))
	}
	return run, nil
}

// askAgain is ask for a process that has been seen before. It retries across an exec, and returns errEnded if the
// process is gone.
func (c Config) askAgain(pid int) (*model.Run, error) {
	for deadline := time.Now().Add(execTimeout); ; time.Sleep(execTimeout / 20) {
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

// firstLook runs before anything is drawn, so that a wrong pid gives a plain error. If no pid was given, it also
// returns the list of processes, and it returns a heap only if there is exactly one process.
func (c Config) firstLook() (*heap, []model.Process, error) {
	pid := c.PID
	var processes []model.Process
	if pid == 0 {
		run, err := c.ask(0)
		if err != nil {
			return nil, nil, err
		}
		processes = largestFirst(run)
		if len(processes) != 1 {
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
