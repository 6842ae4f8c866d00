package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// A summary words what is true of a whole run, for every format that people read.
type summary struct {
	run       *model.Run
	processes map[int]*model.Process
	// own counts the user's processes.
	own int
}

func summarise(run *model.Run) summary {
	s := summary{run: run, processes: make(map[int]*model.Process, len(run.Processes))}
	for i := range run.Processes {
		s.processes[run.Processes[i].ID] = &run.Processes[i]
		if run.Processes[i].Own {
			s.own++
		}
	}
	return s
}

// rootOf returns the run's first process, or a blank one if the program never reported.
func rootOf(run *model.Run) *model.Process {
	if len(run.Processes) == 0 {
		return &model.Process{}
	}
	return &run.Processes[0]
}

func commandOf(process *model.Process) string {
	const longest = 60
	if len(process.Argv) == 0 {
		return shorten(process.Exe, longest)
	}
	command := commandLine(process.Argv)
	if len(command) > longest {
		command = commandLine(append([]string{filepath.Base(process.Argv[0])}, process.Argv[1:]...))
	}
	return shorten(command, longest)
}

// command names what was run. A merged report, or a listener's, has many roots.
func (s summary) command() string {
	roots := 0
	for _, process := range s.run.Processes {
		if process.Parent == nil {
			roots++
		}
	}
	if roots > 1 {
		return fmt.Sprintf("%s and %s", commandOf(rootOf(s.run)), plural(roots-1, "other run"))
	}
	return commandOf(rootOf(s.run))
}

// word is the verdict as a headline has it. A verdict that is not known is never a pass.
func (s summary) word() string {
	switch s.run.Verdict {
	case model.Clean:
		return "PASS"
	case model.Leaks:
		return "FAIL"
	case model.Incomplete:
		return "INCOMPLETE"
	}
	return "ERROR"
}

// headline follows the verdict's word.
func (s summary) headline() string {
	switch s.run.Verdict {
	case model.Clean:
		return s.cleanHeadline()
	case model.Incomplete:
		return s.incompleteHeadline()
	case model.Leaks:
		parts := s.failedGates()
		if gating := selectLeaks(s.run, func(leak *model.Leak) bool { return leak.Gating }); gating != nil {
			parts = slices.Insert(parts, 0, s.count(gating))
		}
		if parts != nil {
			return strings.Join(parts, "; ")
		}
		return "a check failed"
	}
	return "the run could not be checked"
}

func (s summary) usesBaseline() bool {
	return len(s.run.UnmetBaseline) > 0 ||
		slices.ContainsFunc(s.run.Leaks, func(leak model.Leak) bool { return leak.SuppressedBy == model.InBaseline })
}

func (s summary) count(leaks []*model.Leak) string {
	noun := "leak"
	if s.usesBaseline() {
		noun = "new leak"
	}
	return plural(len(group(leaks, byLeak)), noun) + ", " + sum(leaks).words(s.run.Sampled())
}

func isLost(leak *model.Leak) bool { return leak.Kind == model.Definite || leak.Kind == model.Indirect }

// cleanHeadline claims no more than the run showed.
func (s summary) cleanHeadline() string {
	has := func(test func(*model.Leak) bool) bool { return selectLeaks(s.run, test) != nil }
	lost := selectLeaks(s.run, func(leak *model.Leak) bool { return isOpen(leak) && isLost(leak) })
	switch {
	case lost != nil:
		return s.count(lost) + ", allowed by --fail-on"
	case !slices.ContainsFunc(s.run.Processes, func(p model.Process) bool { return p.Own && p.Scanned }):
		return "no process of yours was scanned for leaks"
	case s.run.Sampled():
		return "no leaks among the sampled blocks"
	case s.usesBaseline():
		return "no new leaks"
	case has(func(leak *model.Leak) bool { return isOpen(leak) && leak.Kind != model.Reachable }):
		return "no definite leaks"
	case has(func(leak *model.Leak) bool { return leak.Own && leak.SuppressedBy != "" }):
		return "no unsuppressed leaks"
	case has(isLost):
		return "no leaks in your code"
	}
	return "no leaks"
}

func (s summary) incompleteHeadline() string {
	var killed, running int
	for _, process := range s.run.Processes {
		if process.Own && process.End == model.Signaled {
			killed++
		} else if process.Own && process.End == model.Running {
			running++
		}
	}
	var causes []string
	if killed > 0 {
		causes = append(causes, plural(killed, "process")+" killed")
	}
	if running > 0 {
		causes = append(causes, plural(running, "process")+" still running")
	}
	return strings.Join(append(causes, "leaks may have been missed"), ", ")
}

// notCounted words the leaks that a report does not list, or is empty if there are none.
func (s summary) notCounted(listed func(*model.Leak) bool) string {
	var baselined, suppressed []*model.Leak
	hidden := make(map[model.Kind]uint64)
	for _, leak := range selectLeaks(s.run, func(leak *model.Leak) bool { return leak.Own && !leak.Gating }) {
		switch {
		case leak.SuppressedBy == model.InBaseline:
			baselined = append(baselined, leak)
		case leak.SuppressedBy != "":
			suppressed = append(suppressed, leak)
		case !listed(leak):
			hidden[leak.Kind] += leak.Bytes
		}
	}
	if !slices.ContainsFunc(s.run.Leaks, func(leak model.Leak) bool { return leak.Kind == model.Reachable }) {
		for _, process := range s.run.Processes {
			if process.Own && process.ReachableBlocks > 0 {
				hidden[model.Reachable] += process.ReachableBytes
			}
		}
	}
	var parts, kinds []string
	if baselined != nil {
		parts = append(parts, plural(len(group(baselined, byLeak)), "leak")+" in the baseline")
	}
	if count := len(group(suppressed, byLeak)); count > 0 && baselined != nil {
		parts = append(parts, commas(uint64(count))+" suppressed")
	} else if count > 0 {
		parts = append(parts, plural(count, "leak")+" suppressed")
	}
	for _, kind := range model.Kinds() {
		if bytes, ok := hidden[kind]; ok {
			parts = append(parts, about(s.run.Sampled())+size(bytes)+" "+kindWords(kind))
			kinds = append(kinds, string(kind))
		}
	}
	if kinds != nil {
		return strings.Join(parts, ", ") + " (--show " + strings.Join(kinds, ",") + ")"
	}
	return strings.Join(parts, ", ")
}

// notYours words the leaks of system programs, or is empty if there are none.
func (s summary) notYours() string {
	leaks := selectLeaks(s.run, func(leak *model.Leak) bool {
		return !leak.Own && !leak.Gating && leak.SuppressedBy == "" && leak.Kind != model.Reachable
	})
	if leaks == nil {
		return ""
	}
	var ids []int
	fate := "leaked"
	for _, leak := range leaks {
		ids = append(ids, leak.Process)
		if leak.Kind == model.Unfreed {
			fate = kindWords(model.Unfreed)
		}
	}
	return fmt.Sprintf("%s%s %s by %s (--only chooses whose code counts)",
		about(s.run.Sampled()), size(sum(leaks).bytes.value), fate, s.programs(ids))
}

// programs names the first few executables of the processes with these ids.
func (s summary) programs(ids []int) string {
	const most = 3
	var names []string
	for _, id := range ids {
		if process := s.processes[id]; process != nil {
			names = append(names, filepath.Base(process.Exe))
		}
	}
	if names = distinct(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// whose says which processes an entry is from. It is empty when that can only be the command in the headline.
func (s summary) whose(e *entry) string {
	process := s.processes[e.processes[0]]
	switch {
	case process == nil, s.own < 2 && process == rootOf(s.run):
		return ""
	case len(e.processes) == 1:
		return fmt.Sprintf("in %s (pid %d)", commandOf(process), process.PID)
	}
	return fmt.Sprintf("in %s of %s", plural(len(e.processes), "process"), s.programs(e.processes))
}

// details are the lines between an entry's title and its stack.
func (s summary) details(e *entry) []string {
	lines := []string{s.whose(e), e.intervals()}
	if e.first.Space != "" {
		lines = append(lines, fmt.Sprintf("objects of the space %q", e.first.Space))
	}
	if e.indirectBytes > 0 {
		lines = append(lines, "holds "+about(s.run.Sampled())+size(e.indirectBytes)+" more, which is lost with it")
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func unmetWords(entry model.BaselineRef) string {
	names := make([]string, len(entry.Functions))
	for i, function := range entry.Functions {
		names[i] = briefName(function)
	}
	return strings.TrimSpace(entry.Fingerprint + "  " + strings.Join(names, " < "))
}
