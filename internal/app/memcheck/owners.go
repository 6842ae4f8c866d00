package memcheck

import (
	"path/filepath"
	"slices"

	"memtrack/internal/base/glob"
	"memtrack/internal/model"
	"memtrack/internal/platform/program"
	"memtrack/internal/policy"
)

// notYours stands for a suppression's name on the leaks of a system program that has loaded a library of the user's.
const notYours = "(not your code)"

// skippedImages returns the ids of the programs that --trace-children-skip or its twin names, and of their descendants.
func (s *Settings) skippedImages(run *model.Run) map[int]bool {
	matches := func(patterns, texts []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			return pattern != "" && slices.ContainsFunc(texts, func(text string) bool { return glob.MatchPlain(pattern, text) })
		})
	}
	skipped := make(map[int]bool)
	// A parent comes before its children, and the first image is the program that the user named.
	for i, image := range run.Processes {
		split := min(1, len(image.Argv))
		named := matches(s.skip, append([]string{image.Exe}, image.Argv[:split]...)) || matches(s.skipArgs, image.Argv[split:])
		skipped[image.ID] = image.Parent != nil && skipped[*image.Parent] || named && !image.Forked && (i > 0 || !image.Root)
	}
	return skipped
}

func remove(run *model.Run, images map[int]bool) {
	run.Processes = slices.DeleteFunc(run.Processes, func(image model.Process) bool { return images[image.ID] })
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool { return images[leak.Process] })
}

// hasUnfollowedExec reports whether the last that was heard of some process is that it started another program.
func hasUnfollowedExec(run *model.Run, skipped map[int]bool) bool {
	ended := make(map[int]bool)
	for _, image := range run.Processes {
		ended[image.PID] = ended[image.PID] || image.End != model.Execed || skipped[image.ID]
	}
	return slices.ContainsFunc(run.Processes, func(image model.Process) bool { return !ended[image.PID] })
}

func (s *Settings) namesOwners() bool { return len(s.Tracking.Only)+len(s.Tracking.Skip) > 0 }

func isShell(exe string) bool {
	return slices.Contains([]string{"sh", "dash", "bash", "ash", "ksh", "ksh93", "mksh", "zsh", "busybox"}, filepath.Base(exe))
}

// settleOwners departs from the policy in two ways. The shell that runs a script is never the user's for being alone.
// And where nothing of the user's ran, any other root is, as it is the one that Valgrind would have checked.
func (s *Settings) settleOwners(run *model.Run, rules *policy.Policy) {
	named, _ := program.Find(s.Argv[0])
	var root *model.Process
	hasOwn := false
	for i := range run.Processes {
		image := &run.Processes[i]
		if isShell(image.Exe) && !sameFile(image.Exe, named) {
			image.Own = rules.OwnsModule(image.Exe) || slices.ContainsFunc(image.Modules, rules.OwnsModule)
		}
		if hasOwn = hasOwn || image.Own; image.Root && image.End != model.Execed {
			root = image
		}
	}
	adopted := make(map[int]bool)
	if !hasOwn && root != nil && !isShell(root.Exe) && !s.namesOwners() {
		for i := range run.Processes {
			image := &run.Processes[i]
			image.Own = image == root || image.Forked && image.Parent != nil && adopted[*image.Parent]
			adopted[image.ID] = image.Own
		}
	}
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; !leak.Own && !adopted[leak.Process] && leak.SuppressedBy == "" {
			leak.SuppressedBy = notYours
		}
	}
}
