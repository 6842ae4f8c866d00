package view

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

func defectEntriesOf(run *model.Run) []*DefectEntry {
	// Whose a defect is plays no part in its entry, so each owner has entries of its own.
	var own, foreign []*model.Defect
	for i := range run.Defects {
		if d := &run.Defects[i]; d.Own || d.Gating {
			own = append(own, d)
		} else {
			foreign = append(foreign, d)
		}
	}
	return append(testsLast(DefectEntries(testsLast(own))), DefectEntries(foreign)...)
}

// Defects returns the run's entries for which keep returns true.
func (s *Summary) Defects(keep func(*DefectEntry) bool) []*DefectEntry {
	return slices.DeleteFunc(slices.Clone(s.defects()), func(e *DefectEntry) bool { return !keep(e) })
}

// ListsDefect reports whether the formats list an entry.
func (o Options) ListsDefect(e *DefectEntry) bool {
	return e.Gating || model.IsOpen(e) && (e.IsNotable() || slices.Contains(o.ShowChecks, e.Check()))
}

func isTolerated(e *DefectEntry) bool { return !e.Gating && model.IsOpen(e) && e.IsNotable() }

// Tolerated is the end of a headline that stands over defects which fail nothing, or "".
func (s *Summary) Tolerated() string {
	entries := s.Defects(isTolerated)
	if len(entries) == 0 {
		return ""
	}
	return fmt.Sprintf("; %s not counted (--fail-on %s)", CountDefects(entries), strings.Join(ChecksOf(entries), ","))
}

// defectsNotCounted returns the parts of [Summary.NotCounted] about defects, and the words that would list them.
func (s *Summary) defectsNotCounted(o Options) (parts, checks []string) {
	excused := func(how string, keep func(suppressedBy string) bool) {
		if entries := s.Defects(func(e *DefectEntry) bool { return e.Own && keep(e.SuppressedBy) }); len(entries) > 0 {
			parts = append(parts, strings.ReplaceAll(CountDefects(entries), ", ", " and ")+" "+how)
		}
	}
	excused("in the baseline", func(by string) bool { return by == model.InBaseline })
	excused("in death tests", func(by string) bool { return by == model.InDeathTest })
	excused(model.InSystemLibrary, func(by string) bool { return by == model.InSystemLibrary })
	excused("suppressed", func(by string) bool {
		return !slices.Contains([]string{"", model.InBaseline, model.InDeathTest, model.InSystemLibrary}, by)
	})
	hidden := s.Defects(func(e *DefectEntry) bool { return model.IsOpen(e) && !o.ListsDefect(e) })
	if len(hidden) > 0 {
		// The headline counts the listed ones, so these must not read as another figure for the same thing.
		listed := s.Defects(o.ListsDefect)
		parts = append(parts, countDefects(hidden, func(kind model.DefectKind) string {
			if slices.ContainsFunc(listed, func(e *DefectEntry) bool { return e.Kind == kind }) {
				return "more " + kind.Noun()
			}
			return kind.Noun()
		}))
	}
	return parts, ChecksOf(hidden)
}

// diedOfMisuse returns the ids of the processes that were killed by the signal which one of their reported mistakes
// raises: a fault for a bad access, and the allocator's abort or fault for a bad free. It adds those that crashed or
// hung after a failed allocation, unless they were scanned.
func (s *Summary) diedOfMisuse() map[int]bool {
	ids := make(map[int]bool)
	for i := range s.Run.Defects {
		d := &s.Run.Defects[i]
		process := s.Processes[d.Process]
		if process != nil && d.Check().IsFatal() {
			ids[d.Process] = !process.Scanned
			continue
		}
		if process == nil || process.End != model.Signaled || !d.Check().IsMisuse() || !model.IsOpen(d) {
			continue
		}
		signal := syscall.Signal(process.Signal)
		if signal == syscall.SIGSEGV || signal == syscall.SIGBUS ||
			signal == syscall.SIGABRT && d.Check() == model.CheckFrees {
			ids[d.Process] = true
		}
	}
	return ids
}

// foreignMisuse sums up the misuse of the heap by system programs, or returns "".
func (s *Summary) foreignMisuse() string {
	entries := s.Defects(func(e *DefectEntry) bool { return !e.Own && e.SuppressedBy == "" && e.Check().IsMisuse() })
	var ids []int
	for _, e := range entries {
		ids = append(ids, e.Processes...)
	}
	if ids == nil {
		return ""
	}
	return CountDefects(entries) + " in " + s.programs(ids)
}

// Guards says how the blocks of the user's processes were guarded. It is empty if guards were off.
func (s *Summary) Guards() string {
	var pages, canaries uint64
	isOn := false
	for _, process := range s.Run.Processes {
		if process.Own && process.Guards != nil {
			isOn, pages, canaries = true, pages+process.Guards.PageBlocks, canaries+process.Guards.CanaryBlocks
		}
	}
	if !isOn {
		return ""
	}
	return units.Plural(pages, "block") + " had a guard page, and " + units.Count(canaries) + " only canaries"
}
