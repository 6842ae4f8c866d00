package tracee

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	executable "memtrack/internal/platform/program"
	"memtrack/wire"
)

// A Launch is the start of a program that should report to the collector, or that the library cannot get into.
type Launch struct {
	// Time is a reading of [Now] from just before the start. It identifies the launch.
	Time uint64
	// PID is as the parent sees it, or 0 if that is unknown. Namespaced is set if the collector sees another.
	PID        int
	Namespaced bool
	Path       string
	// Argument is the start of the program's first argument.
	Argument string
	// Problem says why the program cannot be followed. If it is empty, the program should soon say hello.
	Problem string
	// Own is set if the program is the user's.
	Own bool
}

// A LaunchLog keeps a tree's launches until it is known what came of them.
type LaunchLog interface {
	Launched(launch Launch)
	// LaunchFailed takes back a launch whose exec has failed.
	LaunchFailed(launch Launch)
	// Signalled says that a signal was sent at some time. A pid of 0 stands for any process.
	Signalled(pid int, time uint64)
}

// Now reads CLOCK_MONOTONIC in nanoseconds, as the library does.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return uint64(now.Nano())
}

// Launching implements [ledger.Observer]. A static test among dynamic ones must not pass for checked.
func (c *children) Launching(step ledger.LaunchStep) {
	const maxPending = 1024
	tree, pid := c.parent.tree, max(step.PID, 0)
	switch step.Kind {
	case wire.LaunchSignalled:
		tree.Signalled(pid, step.Time)
	case wire.LaunchFailed:
		delete(c.pending, step.Time)
		tree.LaunchFailed(Launch{Time: step.Time, PID: pid})
	case wire.LaunchStarted:
		if launch, known := c.pending[step.Time]; known {
			delete(c.pending, step.Time)
			launch.PID, launch.Namespaced = pid, c.parent.process.namespaced
			tree.Launched(launch)
		}
	default:
		launch := describeLaunch(c.parent.config, step)
		if c.pending == nil {
			c.pending = map[uint64]Launch{}
		}
		if launch.Path != "" && len(c.pending) < maxPending {
			c.pending[step.Time] = launch
		}
	}
}

// userSwitchers are the system's setuid programs whose job is to start another.
var userSwitchers = []string{"sudo", "su", "doas", "pkexec"}

// describeLaunch reads a launch's first record. The result has no path if nothing is expected of the program.
func describeLaunch(config *Config, step ledger.LaunchStep) Launch {
	if !filepath.IsAbs(step.Path) {
		return Launch{}
	}
	path := config.Files.RealPath(proc.TrimDeleted(step.Path))
	if config.Policy.IsSkipped(path) {
		return Launch{}
	}
	launch := Launch{Time: step.Time, Path: path, Argument: step.Argument, Own: config.Policy.OwnsModule(path)}
	if step.Kind == wire.LaunchElsewhere {
		launch.Problem, launch.Own = model.NestedRunWarning, false
		return launch
	}
	cause := "cannot be checked"
	if !launch.Own {
		cause = "was not followed, so the programs that it starts are not checked"
	}
	switch {
	case step.Kind == wire.LaunchUnfit && launch.Own:
		general := fmt.Sprintf("%q %s: it is static, runs with changed privileges, or is not for this system's glibc; "+
			"run an ordinary dynamic build", path, cause)
		launch.Problem = cmp.Or(executable.Inspect(path), general)
	case step.Kind == wire.LaunchUnfit && slices.Contains(userSwitchers, filepath.Base(path)):
		launch.Problem = fmt.Sprintf("%q %s: it is setuid; run memtrack itself as that user", path, cause)
	case step.Kind == wire.LaunchUnfit:
		return Launch{}
	case step.Kind == wire.LaunchFiltered:
		launch.Problem = fmt.Sprintf("%q %s: it was started under a seccomp filter and without memtrack's variables; "+
			"pass LD_PRELOAD and the MEMTRACK_ variables on to it", path, cause)
	case step.Kind == wire.LaunchNoLibrary:
		launch.Problem = fmt.Sprintf("%q %s: it could not load libmemtrack.so; put the library where that process can "+
			"read it, under a path without a space, a colon or a $", path, cause)
	case step.Kind == wire.LaunchNoRoom:
		launch.Problem = fmt.Sprintf("%q %s: there was no room for memtrack's variables; "+
			"give it fewer arguments or a smaller environment", path, cause)
	}
	if launch.Problem != "" {
		launch.Problem += ", or leave it out with --skip"
	}
	return launch
}
