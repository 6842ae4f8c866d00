package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

// crashSignals are those that a process brings upon itself.
var crashSignals = []syscall.Signal{
	syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGSYS,
}

// markDeathTests sets DeathTest in the children that may have been meant to die. It sets MeantToDie in those that
// surely were, removes their blocks and excuses their defects: such a death is the test's result.
func markDeathTests(run *model.Run) {
	sure, likely := make(map[int]bool), make(map[int]bool)
	starters, succeeded := run.Starters(), len(run.FailedCommands()) == 0
	onErrorPaths := run.OnErrorPaths()
	for i := range run.Processes {
		child := &run.Processes[i]
		starter := starters[child.ID]
		// If the starter did not reach its own exit, the signal may have come from outside.
		if child.End != model.Signaled || starter == nil || starter.End != model.Exited {
			continue
		}
		// On an error path a process is scanned as it dies. Elsewhere, a scan shows that it got to its end.
		if child.Scanned && !onErrorPaths {
			continue
		}
		// The signal of a fork that dies at once may be known to its parent alone.
		crashed := slices.Contains(crashSignals, syscall.Signal(child.Signal)) || child.Forked && child.Signal == 0
		child.MeantToDie = isGoogleTests(child, starter)
		sure[child.ID] = child.MeantToDie
		child.DeathTest = child.MeantToDie || crashed && (succeeded || starter.Exe == child.Exe)
		likely[child.ID] = child.DeathTest
	}
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool { return sure[leak.Process] })
	hasFailed := slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Injected != nil || p.Swept })
	for i := range run.Defects {
		// The crash itself is what any death test expects, but a misuse that led to it may still be a surprise.
		// So is a crash after a failed allocation: Check, for one, forks for every test.
		defect := &run.Defects[i]
		isExpected := !hasFailed && (defect.Kind == model.WildAccess || defect.Kind == model.Crash)
		if sure[defect.Process] || likely[defect.Process] && isExpected {
			defect.SuppressedBy = model.InDeathTest
		}
	}
}

// isGoogleTests reports whether GoogleTest started a child for a death test. Its style "fast" only forks, and its style
// "threadsafe" runs the program again.
func isGoogleTests(child, starter *model.Process) bool {
	if child.Forked {
		return starter.ForkedDeathTests
	}
	return slices.ContainsFunc(child.Argv, func(argument string) bool {
		return strings.HasPrefix(argument, "--gtest_internal_run_death_test=")
	})
}

// deathTestWarnings returns one line for each program that GoogleTest's dead children ran.
func deathTestWarnings(children []*model.Process) (warnings []string) {
	counts := make(map[string]int)
	for _, child := range children {
		counts[child.Exe]++
	}
	for _, child := range children {
		if count := counts[child.Exe]; count == 1 {
			warnings = append(warnings, describe(child)+" was killed"+bySignal(child)+" in a death test, and not scanned")
		} else if count > 1 {
			name := lines.Printable(filepath.Base(child.Exe))
			warnings = append(warnings, fmt.Sprintf("%d children of %s died in death tests, and were not scanned", count, name))
		}
		delete(counts, child.Exe)
	}
	return warnings
}
