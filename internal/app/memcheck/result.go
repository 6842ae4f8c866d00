package memcheck

import (
	"fmt"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report/valgrind"
)

const (
	nothingReported = "no program reported to memtrack; " +
		"it must be linked dynamically against glibc, and keep LD_PRELOAD in its environment"
	nothingEntered = "a program was started that memtrack could not enter; " +
		"it must be linked dynamically against glibc, not be setuid, and keep LD_PRELOAD in its environment"
	nothingMatched = "no process matched MEMTRACK_ONLY and MEMTRACK_SKIP; " +
		"their globs must match a whole real path, as '*/build/*' does"
	nothingLeft  = "a nested run took the programs; leave one of the two runs out"
	nothingOwned = "only a shell and programs that are left out ran; " +
		"to check one of the system or of a package manager, name it in MEMTRACK_ONLY"
)

// A Result is a run, judged by Valgrind's rules.
type Result struct {
	// Unchecked is set if the absence of errors proves nothing.
	Unchecked bool

	settings *Settings
	run      *model.Run
	// shown are the processes that get a log. There is at least one.
	shown  []*model.Process
	notes  []string
	errors int
}

// Judge judges a finished run, which it changes and keeps. rootPID is the pid of the run's first process.
func Judge(s *Settings, rules *policy.Policy, run *model.Run, rootPID int) *Result {
	r := &Result{settings: s, run: run, notes: slices.Concat(s.notes, run.Warnings)}
	skipped := s.skippedProcesses(run)
	escaped, reported := hasUnfollowedExec(run, skipped), len(run.Processes) > 0
	remove(run, skipped)
	s.attribute(run, rules)
	s.output.Histories = s.Requests.histories
	addPoolTotals(run)
	s.dropRuntimeBlocks(run)
	r.noteUncounted()
	s.dropUnwantedDefects(run)

	counted := r.count()
	r.notes = append(r.notes, s.Requests.notesOf(counted)...)
	if !s.output.Quiet {
		r.addHints(counted)
	}
	switch {
	case len(counted) > 0:
		r.Unchecked = !slices.ContainsFunc(counted, func(p *model.Process) bool { return p.Scanned })
		// The command of a nested run never reports, and has a note of its own.
		if escaped && !run.HasNestedRun() {
			r.notes = append(r.notes, nothingEntered)
		}
	case run.HasNestedRun():
		r.showUnchecked(rootPID, nothingLeft, !reported || escaped || s.namesOwners())
	case !reported:
		r.showUnchecked(rootPID, nothingReported, true)
	case escaped:
		r.showUnchecked(rootPID, nothingEntered, true)
	case s.namesOwners():
		r.showUnchecked(rootPID, nothingMatched, true)
	default:
		// Every program reported, and none is the user's. That is normal for a test that only checks documentation.
		r.showUnchecked(rootPID, nothingOwned, false)
	}
	r.Unchecked = (r.Unchecked || len(run.Errors) > 0) && !s.checksNothing()
	r.notes = lists.Distinct(r.notes)
	return r
}

// attribute decides which findings are the user's, and which are suppressed.
func (s *Settings) attribute(run *model.Run, rules *policy.Policy) {
	if !s.defaultSuppressions {
		withdrawBuiltIn(run)
	}
	rules.Judge(run, policy.Run)
	valgrind.SpreadSuppressions(run, s.output)
	s.settleOwners(run, rules)
}

// addHints notes each pool that may hide leaks.
func (r *Result) addHints(processes []*model.Process) {
	for _, process := range processes {
		r.notes = append(r.notes, process.Hints...)
	}
}

// count adds up the errors, chooses the processes to show, and returns those that count.
func (r *Result) count() (counted []*model.Process) {
	var silenced []*model.Process
	for i := range r.run.Processes {
		process := &r.run.Processes[i]
		if !process.Own {
			continue
		}
		errors := valgrind.CountErrors(r.run, process.ID, r.settings.output)
		if process.End == model.Execed && errors == 0 {
			continue
		}
		counted = append(counted, process)
		r.errors += errors
		diedQuietly := process.MeantToDie && errors == 0 && r.settings.output.Quiet
		if !diedQuietly && (!process.Forked || !r.settings.silentForks) {
			r.shown = append(r.shown, process)
			continue
		}
		silenced = append(silenced, process)
		if errors > 0 {
			r.notes = append(r.notes, fmt.Sprintf("the fork with pid %d has leaks or other errors, which count; "+
				"to see them, leave out --child-silent-after-fork", process.PID))
		}
	}
	if len(r.shown) == 0 {
		r.shown = silenced
	}
	// Scripts read the last summary in a log. Valgrind ends with that of the first process, so we do too.
	isFirst := func(p *model.Process) bool { return p.Root && p.End != model.Execed }
	if at := slices.IndexFunc(r.shown, isFirst); at >= 0 {
		r.shown = slices.Concat(r.shown[:at], r.shown[at+1:], r.shown[at:at+1])
	}
	return counted
}

// showUnchecked gives the log a process that stands for the whole run.
func (r *Result) showUnchecked(rootPID int, reason string, fails bool) {
	argv := r.settings.Argv
	process := model.Process{ID: -1, PID: rootPID, Exe: argv[0], Argv: argv, End: model.Exited, Fault: reason}
	r.run.Processes = append(r.run.Processes, process)
	r.shown, r.Unchecked = []*model.Process{&process}, fails
}

// ExitStatus returns memtrack-valgrind's own status, given that of a program that exited.
func (r *Result) ExitStatus(programStatus int) int {
	switch code := r.settings.errorExitCode; {
	case policy.IsHarnessStatus(programStatus):
		return programStatus
	case r.errors > 0 && code != 0:
		return code & 0xff
	case programStatus == 0 && r.Unchecked:
		return policy.StatusError
	}
	return programStatus
}
