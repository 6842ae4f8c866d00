package model

import "slices"

// NestedRunWarning is for a run that left programs to another collector. It names none, so a run has it once.
const NestedRunWarning = "a nested run (memtrack-valgrind, `collect run` or another collector) checked some programs " +
	"by itself, and their leaks are not in this report; see its own report, or leave one of the two runs out"

// HasNestedRun reports whether the run left programs to another collector.
func (r *Run) HasNestedRun() bool { return slices.Contains(r.Warnings, NestedRunWarning) }
