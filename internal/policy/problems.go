package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/ledger/trend"
	"memtrack/internal/model"
)

// The errors of a run that checked nothing.
const (
	nothingReported = "no program reported to memtrack, so nothing was checked; " +
		"it must be linked dynamically against glibc, and keep LD_PRELOAD in its environment"
	nothingOwned = "no process of yours ran, so nothing was checked; " +
		"programs of the system or of a package manager, as in /usr/bin or a conda environment, " +
		"are yours only if --only names them, " +
		"and --fail-on none without --strict accepts such a run"
	nothingMatched = "no process matched --only and --skip, so nothing was checked; " +
		"their globs must match a whole real path, as '*/build/*' does"
	nothingLeft = "a nested run (memtrack-valgrind, `collect run` or another collector) took the programs, " +
		"so this run checked nothing; leave one of the two runs out"
	nothingScanned = "no process of yours was scanned, so nothing was checked; " +
		"one must reach its exit, or use --fail-on none without --strict to accept such a run"
)

var nothingLooped = fmt.Sprintf("no process of yours ended %d iterations of a loop, "+
	"so --fail-on growth checked nothing; "+
	"mark the loop with memtrack_iteration_begin and memtrack_iteration_end, from memtrack.h", trend.MinPoints)

// addProblems adds the run's errors and warnings, and reports whether a process of the user's went unchecked.
func (p *Policy) addProblems(run *model.Run, mode Mode) (incomplete bool) {
	var died []*model.Process
	fatal := fatalDefects(run)
	for i := range run.Processes {
		process := &run.Processes[i]
		if isForkBeforeExec(process) || process.Swept {
			continue
		}
		addTrackingProblem(run, process)
		if process.Own {
			run.Warnings = append(run.Warnings, process.Hints...)
			process.Unguarded = process.Guards == nil && process.Fault == "" &&
				slices.Contains(p.config.FailChecks, model.CheckAccesses)
			incomplete = incomplete || process.Undecided || process.Unguarded
		}
		switch warning := unfinished(process); {
		case !process.Own:
		case mode == Inspect:
			incomplete = incomplete || !process.Scanned
		case process.MeantToDie:
			died = append(died, process)
		case gaveUp(run, process):
		case fatal[process.ID] != nil:
			// A finding that fails the run says it all.
			if d := fatal[process.ID]; !d.Gating {
				run.Warnings = append(run.Warnings, describe(process)+" ended in a "+d.Kind.Noun()+", so it was not fully checked")
			}
			incomplete = true
		case warning != "":
			run.Warnings = append(run.Warnings, describe(process)+warning)
			incomplete = true
		}
	}
	run.Warnings = append(run.Warnings, deathTestWarnings(died)...)
	// Any other error already says why nothing was checked.
	if len(run.Errors) == 0 && mode != Inspect {
		if problem := p.config.uncheckedGate(run, mode); problem != "" {
			run.Errors = []string{problem}
			run.NothingChecked = true
		}
	}
	run.Errors, run.Warnings = lists.Distinct(run.Errors), lists.Distinct(run.Warnings)
	return incomplete
}

// addTrackingProblem adds an error or a warning if a process was not tracked completely.
func addTrackingProblem(run *model.Run, process *model.Process) {
	switch {
	case process.Fault != "":
		if process.Own || process.Root {
			run.Errors = append(run.Errors, process.Fault)
		}
	case process.DroppedEvents > 0 && !run.Sampled():
		const format = "%s lost %d of its allocation events, so its leaks cannot be trusted; run it again"
		run.Errors = append(run.Errors, fmt.Sprintf(format, describe(process), process.DroppedEvents))
	case process.DroppedEvents > 0 && process.Own:
		const format = "%s dropped %d of its samples, so its estimates are low; use a larger --sample"
		run.Warnings = append(run.Warnings, fmt.Sprintf(format, describe(process), process.DroppedEvents))
	}
}

// uncheckedGate returns the error for a run that had nothing to apply one of the user's gates to, or "".
func (c *Config) uncheckedGate(run *model.Run, mode Mode) string {
	problem := c.nothingChecked(run, mode)
	// A budget needs a process of the user's, but no scan.
	budgetUnchecked := (c.MaxPeak != nil || c.MaxAllocations != nil) && problem != nothingScanned
	switch {
	case problem != "" && (len(c.FailKinds)+len(c.FailChecks) > 0 || budgetUnchecked):
		return problem
	case c.FailOnGrowth && mode != Listen && !slices.ContainsFunc(run.Processes, hasLongLoop):
		return nothingLooped
	}
	return ""
}

// hasLongLoop reports whether a process is the user's and ran a loop long enough to show growth.
func hasLongLoop(process model.Process) bool {
	isLong := func(loop model.Loop) bool { return loop.Iterations >= trend.MinPoints }
	return process.Own && slices.ContainsFunc(process.Loops, isLong)
}

// unfinished returns the words that follow the name of a process that was not scanned at its exit, or "".
func unfinished(process *model.Process) string {
	const advice = "to have it checked, let it exit"
	switch {
	case process.End == model.Running && process.Scanned:
		return " was checked while it was still running; to check all that it does, let it exit"
	case process.End == model.Running:
		return " was still running when the run ended; " + advice + " and wait for it"
	case process.End == model.Signaled && process.Scanned:
		return " was checked and then killed" + bySignal(process) + "; to check all that it does, let it exit"
	case process.DeathTest:
		return " was killed" + bySignal(process) + ", so it was not scanned"
	case process.End == model.Signaled:
		return " was killed" + bySignal(process) + ", so its blocks are unfreed and not judged; " + advice
	case process.End == model.Exited && !process.Scanned && process.Fault == "":
		return " ended without a scan, so its blocks are not judged; " + advice + " through exit or _exit"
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

// nothingChecked returns the error for a run in which no process of the user's was scanned, or "".
func (c *Config) nothingChecked(run *model.Run, mode Mode) string {
	var hasRoot, rootKilled, hasOwn bool
	for i := range run.Processes {
		process := &run.Processes[i]
		if process.Own && process.Scanned {
			return ""
		}
		hasRoot = hasRoot || process.Root
		rootKilled = rootKilled || process.Root && process.End == model.Signaled
		hasOwn = hasOwn || process.Own && !isForkBeforeExec(process)
	}
	switch {
	case !hasOwn && mode != Listen && run.HasNestedRun():
		return nothingLeft
	case len(run.Processes) == 0:
		return nothingReported
	case mode == Listen && !hasRoot: // The run is part of a tree, whose other processes may be the user's.
		return ""
	case hasOwn && rootKilled: // The signal is the run's status, and its verdict is incomplete.
		return ""
	case hasOwn:
		return nothingScanned
	case len(c.Only)+len(c.Skip) > 0:
		return nothingMatched
	}
	return nothingOwned
}
