package view

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A Summary words what is true of a whole run. Its results are not yet printable.
type Summary struct {
	// Run is as [model.Run.Unswept] gives it.
	Run *model.Run
	// Processes holds all of the run's processes by id.
	Processes map[int]*model.Process
	// OwnProcesses counts the user's.
	OwnProcesses int

	gating  func() []*Entry
	defects func() []*DefectEntry
}

// Summarise returns the summary of a judged run.
func Summarise(run *model.Run) *Summary {
	s := &Summary{Run: run.Unswept(), Processes: run.ProcessesByID()}
	s.gating = sync.OnceValue(func() []*Entry { return Entries(run, func(leak *model.Leak) bool { return leak.Gating }) })
	s.defects = sync.OnceValue(func() []*DefectEntry { return defectEntriesOf(run) })
	for i := range s.Run.Processes {
		if s.Run.Processes[i].Own {
			s.OwnProcesses++
		}
	}
	return s
}

// commands counts the roots. A merged report, or a listener's, has many.
func (s *Summary) commands() (roots int) {
	for _, process := range s.Run.Processes {
		if process.Parent == nil {
			roots++
		}
	}
	return roots
}

// Command names what was run.
func (s *Summary) Command() string {
	if roots := s.commands(); roots > 1 {
		return words.Command(s.Run.Root()) + " and " + units.Plural(roots-1, "other run")
	}
	return words.Command(s.Run.Root())
}

// Verdict returns a word such as FAIL, and the headline that follows it. An unknown verdict is never a pass.
func (s *Summary) Verdict() (word, headline string) {
	switch s.Run.Verdict {
	case model.Clean:
		return "PASS", s.withFailure(s.cleanHeadline(), ", but ") + s.Tolerated()
	case model.Leaks:
		return "FAIL", s.failedHeadline() + scopeOf(s.Run) + s.Tolerated()
	case model.Incomplete:
		return "INCOMPLETE", s.withFailure(IncompleteHeadline(s.Run), "; ") + s.Tolerated()
	}
	return "ERROR", "the run could not be checked" + s.Tolerated()
}

// withFailure keeps the headline of a verdict that fails nothing from reading as the command's success.
func (s *Summary) withFailure(headline, joint string) string {
	if failure := s.CommandFailure(); failure != "" {
		return headline + joint + failure
	}
	return headline
}

// CommandFailure says how the command itself failed. It is empty if there is nothing to add to the verdict.
func (s *Summary) CommandFailure() string {
	failed := s.Run.FailedCommands()
	if s.Run.Verdict == model.Incomplete { // That headline counts the user's killed processes.
		failed = slices.DeleteFunc(failed, func(p *model.Process) bool { return p.Own && p.End == model.Signaled })
	}
	if len(failed) == 0 {
		return ""
	}
	switch command := failed[0]; {
	case s.commands() > 1:
		return units.Plural(len(failed), "command") + " failed"
	case command.End == model.Exited:
		return fmt.Sprintf("the command failed with status %d", *command.Status)
	case command.Signal != 0:
		return "the command was killed by " + model.SignalName(command.Signal)
	}
	return "the command was killed"
}

// Lists returns the test of whether the text report lists a leak. The blocks of a death test's child, and of a process
// that died of a reported mistake, are listed only on request.
func (s *Summary) Lists(o Options) func(*model.Leak) bool {
	crashed := s.diedOfMisuse()
	return func(leak *model.Leak) bool {
		process := s.Processes[leak.Process]
		isNoise := process != nil && (process.DeathTest || crashed[process.ID]) && !leak.Gating && o.Show == nil
		return o.ListsInText(leak) && !isNoise
	}
}

// Gating returns the entries that fail the run.
func (s *Summary) Gating() []*Entry { return slices.Clone(s.gating()) }

func (s *Summary) failedHeadline() string {
	var parts []string
	if gating := s.Defects(func(e *DefectEntry) bool { return e.Gating }); len(gating) > 0 {
		parts = append(parts, CountDefects(gating))
	}
	if gating := s.Gating(); gating != nil {
		parts = append(parts, s.CountLeaks(gating))
	}
	for _, class := range model.OtherClasses() {
		count := len(s.Run.FindingsOf(class, model.IsGating))
		if count > 0 && class.Headline != nil {
			parts = append(parts, class.Headline(count))
		} else if count > 0 {
			parts = append(parts, units.Plural(count, class.Noun))
		}
	}
	if parts == nil {
		return "a check failed"
	}
	return strings.Join(parts, "; ")
}

func (s *Summary) hasLeak(test func(*model.Leak) bool) bool {
	for i := range s.Run.Leaks {
		if test(&s.Run.Leaks[i]) {
			return true
		}
	}
	return false
}

func (s *Summary) usesBaseline() bool {
	return len(s.Run.UnmetBaseline) > 0 ||
		s.hasLeak(func(leak *model.Leak) bool { return leak.SuppressedBy == model.InBaseline })
}

// CountLeaks gives "2 leaks, 96 B in 3 blocks".
func (s *Summary) CountLeaks(entries []*Entry) string {
	noun := "leak"
	if s.usesBaseline() {
		noun = "new leak"
	}
	return units.Plural(len(entries), noun) + ", " + Total(entries, s.Run.Mark())
}

// cleanHeadline claims no more than the run showed.
func (s *Summary) cleanHeadline() string {
	lost := Entries(s.Run, func(leak *model.Leak) bool { return model.IsOpen(leak) && leak.Kind.IsLost() })
	switch {
	case lost != nil:
		return s.CountLeaks(lost) + scopeOf(s.Run) + ", allowed by --fail-on"
	case !slices.ContainsFunc(s.Run.Processes, func(p model.Process) bool { return p.Own && p.Scanned }):
		return "no process of yours was scanned for leaks"
	case s.Run.Sampled():
		return "no leaks among the sampled blocks"
	}
	return s.noLeaks() + scopeOf(s.Run)
}

// noLeaks says of which leaks a run has none.
func (s *Summary) noLeaks() string {
	switch {
	case s.usesBaseline():
		return "no new leaks"
	case s.hasLeak(func(leak *model.Leak) bool { return model.IsOpen(leak) && leak.Kind != model.Reachable }):
		return "no definite leaks"
	case s.hasLeak(func(leak *model.Leak) bool { return leak.Own && isSuppressedByUser(leak) }):
		return "no unsuppressed leaks"
	case s.hasLeak(func(leak *model.Leak) bool { return leak.Kind.IsLost() && !leak.IsAbandoned() }):
		return "no leaks in your code"
	}
	return "no leaks"
}

// IncompleteHeadline says why a run's verdict is incomplete.
func IncompleteHeadline(run *model.Run) string {
	ends, unguarded, undecided := map[model.End]int{}, 0, false
	for _, process := range run.Unswept().Processes {
		// A sweep's own cause would otherwise come with one that is none.
		if process.Own && (run.Sweep == nil || !process.DeathTest) {
			ends[process.End]++
			undecided = undecided || process.Undecided || process.End == model.Exited && !process.Scanned
		}
		if process.Unguarded {
			unguarded++
		}
	}
	var causes []string
	if run.Sweep != nil && run.Sweep.Stopped != "" {
		causes = append(causes, "the sweep of error paths stopped early because "+run.Sweep.Stopped)
	}
	if run.Sweep != nil && run.Sweep.Unchecked > 0 {
		causes = append(causes, units.Plural(run.Sweep.Unchecked, "run")+" of the sweep not checked")
	}
	if killed := ends[model.Signaled]; killed > 0 {
		causes = append(causes, units.Plural(killed, "process")+" killed")
	}
	if running := ends[model.Running]; running > 0 {
		causes = append(causes, units.Plural(running, "process")+" still running")
	}
	missed := "leaks"
	if unguarded > 0 {
		missed = "bad accesses"
		if causes != nil || undecided {
			missed = "leaks and bad accesses"
		}
		causes = append(causes, units.Plural(unguarded, "process")+" without guards")
	}
	return strings.Join(append(causes, missed+" may have been missed"), ", ")
}

// NotCounted sums up the user's leaks and defects that a report does not list. It is empty if there are none.
func (s *Summary) NotCounted(listed func(*model.Leak) bool, o Options) string {
	// What tests have abandoned has a line of its own.
	allowed := func(leak *model.Leak) bool { return leak.Own && !leak.Gating && !leak.IsAbandoned() }
	var baselined, suppressed int
	for _, e := range Entries(s.Run, func(leak *model.Leak) bool { return allowed(leak) && isSuppressedByUser(leak) }) {
		if e.SuppressedBy == model.InBaseline {
			baselined++
		} else {
			suppressed++
		}
	}
	hidden := make(map[model.Kind]uint64)
	for _, leak := range Leaks(s.Run, allowed) {
		if leak.SuppressedBy == "" && !listed(leak) {
			hidden[leak.Kind] += leak.Bytes
		}
	}
	// A run that lists no reachable blocks still has their totals. Those of a sweep's plain run are beside the point.
	if s.Run.Sweep == nil && !s.hasLeak(func(leak *model.Leak) bool { return leak.Kind == model.Reachable }) {
		for _, process := range s.Run.Processes {
			if process.Own && process.ReachableBlocks > 0 {
				hidden[model.Reachable] += process.ReachableBytes
			}
		}
	}
	var parts, kinds []string
	if baselined > 0 {
		parts = append(parts, units.Plural(baselined, "leak")+" in the baseline")
	}
	if suppressed > 0 && baselined > 0 {
		parts = append(parts, units.Count(uint64(suppressed))+" suppressed")
	} else if suppressed > 0 {
		parts = append(parts, units.Plural(suppressed, "leak")+" suppressed")
	}
	parts = append(parts, s.builtIn(allowed)...)
	for _, kind := range model.Kinds() {
		if bytes, ok := hidden[kind]; ok {
			parts = append(parts, s.Run.Mark().Size(bytes)+" "+kind.Phrase())
			kinds = append(kinds, string(kind))
		}
	}
	defects, checks := s.defectsNotCounted(o)
	parts, kinds = append(parts, defects...), append(kinds, checks...)
	if kinds != nil {
		return strings.Join(parts, ", ") + " (--show " + strings.Join(kinds, ",") + ")"
	}
	return strings.Join(parts, ", ")
}

// isBuiltIn recognises memtrack's own suppressions, whose names are phrases in parentheses.
func isBuiltIn(name string) bool {
	return strings.HasPrefix(name, "(") && strings.HasSuffix(name, ")")
}

func isSuppressedByUser(leak *model.Leak) bool {
	return leak.SuppressedBy != "" && !isBuiltIn(leak.SuppressedBy)
}

// builtIn sums up, among some leaks, what each built-in suppression covers: "288 B (held by fontconfig)".
func (s *Summary) builtIn(among func(*model.Leak) bool) []string {
	bytes := make(map[string]uint64)
	for _, leak := range Leaks(s.Run, among) {
		if isBuiltIn(leak.SuppressedBy) {
			bytes[leak.SuppressedBy] += leak.Bytes
		}
	}
	describe := func(name string) string { return s.Run.Mark().Size(bytes[name]) + " " + name }
	return lists.Map(slices.Sorted(maps.Keys(bytes)), describe)
}

// NotYours sums up the leaks and the misuse of system programs. It is empty if there are none.
func (s *Summary) NotYours() string {
	parts := slices.DeleteFunc([]string{s.foreignMisuse(), s.foreignLeaks()}, func(part string) bool { return part == "" })
	return either(strings.Join(parts, "; "), "%s (--only chooses whose code counts)", "")
}

func (s *Summary) foreignLeaks() string {
	leaks := Leaks(s.Run, func(leak *model.Leak) bool {
		return !leak.Own && !leak.Gating && leak.SuppressedBy == "" && leak.Kind != model.Reachable
	})
	if leaks == nil {
		return ""
	}
	var ids []int
	bytes := make(map[string]uint64)
	for _, leak := range leaks {
		ids = append(ids, leak.Process)
		bytes[fateOf(leak.Kind)] += leak.Bytes
	}
	var parts []string
	for _, fate := range lists.Distinct(lists.Map(model.Kinds(), fateOf)) {
		if size, ok := bytes[fate]; ok {
			parts = append(parts, s.Run.Mark().Size(size)+" "+fate)
		}
	}
	return strings.Join(parts, ", ") + " by " + s.programs(ids)
}

// fateOf calls blocks leaked only if they are known to be lost.
func fateOf(kind model.Kind) string {
	if kind.IsLost() {
		return "leaked"
	}
	return kind.Phrase()
}

// programs names the first few executables of the processes with these ids.
func (s *Summary) programs(ids []int) string {
	const maxNames = 3
	var names []string
	for _, id := range ids {
		if process := s.Processes[id]; process != nil {
			names = append(names, filepath.Base(process.Exe))
		}
	}
	names = lists.Distinct(names)
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}

// Whose names the processes with these ids. It is empty if they can only be the command in the headline.
func (s *Summary) Whose(ids ...int) string {
	process := s.Processes[ids[0]]
	switch {
	case process == nil, s.OwnProcesses < 2 && process == s.Run.Root():
		return ""
	case process.Swept: // Its pid means nothing to the reader.
		return s.inProgram(process)
	case len(ids) == 1:
		return words.InProcess(process)
	}
	return "in " + units.Plural(len(ids), "process") + " of " + s.programs(ids)
}

// UnmetBaseline returns a line for each entry of the baseline that the run did not meet.
func (s *Summary) UnmetBaseline() (lines []string) {
	for _, entry := range s.Run.UnmetBaseline {
		names := lists.Map(entry.Functions, funcname.Brief)
		id := strings.TrimSpace(entry.Fingerprint + " " + entry.Tag)
		id += either(string(entry.Kind), " %s", "")
		lines = append(lines, strings.TrimSpace(id+"  "+strings.Join(names, " < ")))
	}
	return lines
}
