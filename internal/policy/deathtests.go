package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

// deathTests returns the ids of the children that GoogleTest started in order to see them die, and that a signal ended.
// Such a death is the test's result, and leaves nothing unchecked. If the test program did not reach its own exit, the
// signal may have come from outside.
func deathTests(run *model.Run) map[int]bool {
	isRerun := func(argument string) bool { return strings.HasPrefix(argument, "--gtest_internal_run_death_test=") }
	starters, died := run.Starters(), make(map[int]bool)
	for _, process := range run.Processes {
		starter := starters[process.ID]
		if process.End != model.Signaled || starter == nil || starter.End != model.Exited {
			continue
		}
		// The style "fast" only forks, and the style "threadsafe" runs the program again.
		if process.Forked && starter.ForkedDeathTests || !process.Forked && slices.ContainsFunc(process.Argv, isRerun) {
			died[process.ID] = true
		}
	}
	return died
}

// dropDeathTestBlocks removes the blocks that those children had when they died.
func dropDeathTestBlocks(run *model.Run) {
	died := deathTests(run)
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		return leak.Kind == model.Unfreed && died[leak.Process]
	})
}

// deathTestWarnings returns one line for each program that those children ran.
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
