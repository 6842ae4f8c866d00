package policy

import (
	"fmt"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

// The errors of a run that checked nothing.
const (
	nothingReported = "no program reported to memtrack, so nothing was checked; " +
		"it must be linked dynamically against glibc, and keep LD_PRELOAD in its environment"
	nothingOwned = "no process of yours ran, so nothing was checked; " +
		"programs under /usr, /bin, /sbin and /lib* are yours only if --only names them, and --fail-on none accepts such a run"
	nothingMatched = "no process matched --only and --skip, so nothing was checked; " +
		"their globs must match a whole real path, as '*/build/*' does"
	nothingScanned = "no process of yours was scanned, so nothing was checked; " +
		"one must reach its exit, or use --fail-on none to accept such a run"
)

// addProblems adds the run's errors and warnings, and reports whether a process of the user's went unchecked.
func (p *Policy) addProblems(run *model.Run, mode Mode) (incomplete bool) {
	for i := range run.Processes {
		process := &run.Processes[i]
		if isStep(process) {
			continue
		}
		switch {
		case process.Fault != "":
			if process.Own || process.Root {
				run.Errors = append(run.Errors, process.Fault)
			}
		case process.DroppedEvents > 0 && !run.Sampled():
			run.Errors = append(run.Errors, fmt.Sprintf("%s lost %d of its allocation events, so its leaks cannot be trusted; run it again",
				describe(process), process.DroppedEvents))
		case process.DroppedEvents > 0 && process.Own:
			run.Warnings = append(run.Warnings, fmt.Sprintf("%s dropped %d of its samples, so its estimates are low; use a larger --sample",
				describe(process), process.DroppedEvents))
		}
		if mode == Inspect {
			incomplete = incomplete || process.Own && !process.Scanned
		} else if warning := unfinished(process); warning != "" && process.Own {
			run.Warnings = append(run.Warnings, warning)
			incomplete = true
		}
	}
	// Any other error already says why nothing was checked.
	if len(run.Errors) == 0 && mode != Inspect {
		o := &p.config
		problem := p.nothingChecked(run, mode)
		// A budget needs a process of the user's, but no scan.
		if len(p.config.FailKinds) == 0 && (problem == nothingScanned || o.MaxPeak == nil && o.MaxAllocations == nil) {
			problem = ""
		}
		if problem == "" && o.FailOnGrowth && mode != Listen && !hasJudgedLoop(run) {
			problem = nothingLooped
		}
		if problem != "" {
			run.Errors = []string{problem}
			run.NothingChecked = true
		}
	}
	run.Errors, run.Warnings = distinct(run.Errors), distinct(run.Warnings)
	return incomplete
}

// unfinished returns the warning for a process that was not checked at its end, or "".
func unfinished(process *model.Process) string {
	const advice = "to have it checked, let it exit"
	switch {
	case process.End == model.Running && process.Scanned:
		return describe(process) + " was checked while it was still running; to check all that it does, let it exit"
	case process.End == model.Running:
		return describe(process) + " was still running when the run ended; " + advice + " and wait for it"
	case process.End == model.Signaled && process.Scanned:
		return describe(process) + " was checked and then killed" + bySignal(process) + "; to check all that it does, let it exit"
	case process.End == model.Signaled:
		return describe(process) + " was killed" + bySignal(process) + ", so its blocks are unfreed and not judged; " + advice
	case process.End == model.Exited && !process.Scanned && process.Fault == "":
		return describe(process) + " ended without a scan, so its blocks are not judged; " + advice + " through exit or _exit"
	}
	return ""
}

func bySignal(process *model.Process) string {
	if process.Signal == 0 {
		return ""
	}
	if name := unix.SignalName(syscall.Signal(process.Signal)); name != "" {
		return " by " + name
	}
	return fmt.Sprintf(" by signal %d", process.Signal)
}

func describe(process *model.Process) string {
	return fmt.Sprintf("%s (pid %d)", lines.Printable(filepath.Base(process.Exe)), process.PID)
}

func (p *Policy) nothingChecked(run *model.Run, mode Mode) string {
	var hasRoot, rootKilled, hasOwn bool
	for i := range run.Processes {
		process := &run.Processes[i]
		if process.Own && process.Scanned {
			return ""
		}
		hasRoot = hasRoot || process.Root
		rootKilled = rootKilled || process.Root && process.End == model.Signaled
		hasOwn = hasOwn || process.Own && !isStep(process)
	}
	switch {
	case len(run.Processes) == 0:
		return nothingReported
	case mode == Listen && !hasRoot: // This is one process of a tree, whose others may be the user's.
		return ""
	case hasOwn && rootKilled: // The signal is the run's status, and its verdict is incomplete.
		return ""
	case hasOwn:
		return nothingScanned
	case len(p.config.Only)+len(p.config.Skip) > 0:
		return nothingMatched
	}
	return nothingOwned
}

func distinct(messages []string) []string {
	var kept []string
	seen := make(map[string]bool, len(messages))
	for _, message := range messages {
		if !seen[message] {
			seen[message] = true
			kept = append(kept, message)
		}
	}
	return kept
}
