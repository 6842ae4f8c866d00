package memcheck

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/glob"
	"memtrack/internal/model"
	"memtrack/internal/platform/program"
	"memtrack/internal/policy"
)

// notYours is shown as the suppression of findings that are not the user's, in a system program that has loaded one of
// the user's libraries.
const notYours = "(not your code)"

// skippedProcesses returns the ids of the processes that --trace-children-skip or --trace-children-skip-by-arg names,
// and of their descendants.
func (s *Settings) skippedProcesses(run *model.Run) map[int]bool {
	matches := func(patterns, texts []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			return pattern != "" &&
				slices.ContainsFunc(texts, func(text string) bool { return glob.MatchPlain(pattern, text) })
		})
	}
	skipped := make(map[int]bool)
	// A parent comes before its children, and the first process is the program that the user named.
	for i, process := range run.Processes {
		split := min(1, len(process.Argv))
		named := matches(s.skip, append([]string{process.Exe}, process.Argv[:split]...)) ||
			matches(s.skipArgs, process.Argv[split:])
		skipped[process.ID] = process.Parent != nil && skipped[*process.Parent] ||
			named && !process.Forked && (i > 0 || !process.Root)
	}
	return skipped
}

func remove(run *model.Run, ids map[int]bool) {
	run.Processes = slices.DeleteFunc(run.Processes, func(process model.Process) bool { return ids[process.ID] })
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool { return ids[leak.Process] })
	run.Defects = slices.DeleteFunc(run.Defects, func(defect model.Defect) bool { return ids[defect.Process] })
}

// hasUnfollowedExec reports whether some process called exec, and the new program never reported to memtrack.
func hasUnfollowedExec(run *model.Run, skipped map[int]bool) bool {
	ended := make(map[int]bool)
	for _, process := range run.Processes {
		ended[process.PID] = ended[process.PID] || process.End != model.Execed || skipped[process.ID]
	}
	return slices.ContainsFunc(run.Processes, func(process model.Process) bool { return !ended[process.PID] })
}

func (s *Settings) namesOwners() bool { return len(s.Tracking.Only)+len(s.Tracking.Skip) > 0 }

func isShell(exe string) bool {
	return slices.Contains(strings.Fields("sh dash bash ash ksh ksh93 mksh zsh busybox"), filepath.Base(exe))
}

// settleOwners decides which processes are the user's, and departs from the policy in two ways. A shell that runs a
// script does not become the user's just because nothing else ran. And if nothing of the user's ran, a root process
// that is not a shell counts as the user's, with its forks, because Valgrind would have checked it.
func (s *Settings) settleOwners(run *model.Run, rules *policy.Policy) {
	named, _ := program.Find(s.Argv[0])
	var root *model.Process
	hasOwn := false
	for i := range run.Processes {
		process := &run.Processes[i]
		if isShell(process.Exe) && !sameFile(process.Exe, named) {
			process.Own = rules.OwnsModule(process.Exe) || slices.ContainsFunc(process.Modules, rules.OwnsModule)
		}
		hasOwn = hasOwn || process.Own
		if process.Root && process.End != model.Execed {
			root = process
		}
	}
	adopted := make(map[int]bool)
	if !hasOwn && root != nil && !isShell(root.Exe) && !s.namesOwners() {
		for i := range run.Processes {
			process := &run.Processes[i]
			process.Own = process == root || process.Forked && process.Parent != nil && adopted[*process.Parent]
			adopted[process.ID] = process.Own
		}
	}
	for _, finding := range run.Findings() {
		// The policy disowns a descriptor that a library opened for the user's call, but Valgrind reports it.
		common := finding.Common()
		isOwn := common.Own || slices.ContainsFunc(common.Stack, func(frame model.Frame) bool { return frame.Own })
		if !isOwn && !adopted[common.Process] && common.SuppressedBy == "" {
			common.SuppressedBy = notYours
			finding.SetCommon(common)
		}
	}
}
