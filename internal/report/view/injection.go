package view

import (
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A Failure is the allocation that was made to fail before the mistake of an entry.
type Failure struct {
	// Injection is that of the run whose figures the entry shows.
	*model.Injection
	// runs is in how many runs of a sweep the mistake came. It is a lower bound unless isExact is set.
	runs    int
	isExact bool
	// above is the entry's own stack, with which that of the allocation often shares its callers.
	above []model.Frame
	// isSite is set if the mistake has no other stack.
	isSite bool
}

// Failure returns nil if no allocation was made to fail.
func (e *Entry) Failure() *Failure { return failureOf(e.Leaks) }

// Failure returns nil if no allocation was made to fail.
func (e *DefectEntry) Failure() *Failure {
	f := failureOf(e.Defects)
	if e.IsAtInjection() {
		f.isSite = true
	}
	return f
}

// failureOf is for the findings of one entry. Each knows only the first of its runs, and two may share the others.
func failureOf[F model.Finding](findings []F) *Failure {
	first := findings[0].Common()
	if first.Injected == nil {
		return nil
	}
	f := &Failure{Injection: first.Injected, above: first.Stack}
	firstRuns, laterRuns := map[string]bool{}, 0
	for _, finding := range findings {
		if injected := finding.Common().Injected; injected.InSweep() {
			firstRuns[injected.Command] = true
			f.runs, laterRuns = max(f.runs, injected.Runs), laterRuns+injected.Runs-1
		}
	}
	f.runs = max(f.runs, len(firstRuns))
	f.isExact = f.runs == len(firstRuns)+laterRuns
	return f
}

// isSameRun reports whether a finding adds to the figures of the entry that first starts. In a sweep, an entry has the
// figures of one process, since no run has lost the sum of what many have.
func isSameRun(first, other model.CommonFields) bool {
	return !first.Injected.InSweep() || first.Process == other.Process
}

// inTestPhrase describes an entry that [IsInTest] accepts.
const inTestPhrase = "the failure had already returned to a test, which may not have checked for it"

// IsInTest reports whether a finding has [model.Injection.InTest]. An entry has it only if all its findings do, because
// of [testsLast].
func IsInTest[F model.Finding](finding F) bool { return finding.Common().Injected.IsInTest() }

// testsLast returns the findings or entries with those that [IsInTest] accepts at the end.
func testsLast[F model.Finding](findings []F) []F {
	inTest, others := lists.Partition(findings, IsInTest)
	return append(others, inTest...)
}

// MarkedFailure returns the frame to blame in the stack of an allocation that was made to fail.
func MarkedFailure(injected *model.Injection) model.Frame {
	return MarkedAllocation(&model.Leak{Stack: injected.Stack})
}

// allocationName gives "allocation 3 of thread 1".
func allocationName(injected *model.Injection) string {
	return fmt.Sprintf("allocation %d of thread %d", injected.Allocation, injected.Thread)
}

// DescribeInjection gives "allocation 3 of thread 1, realloc in append (list.c:20)".
func DescribeInjection(injected *model.Injection) string {
	if len(injected.Stack) == 0 {
		return allocationName(injected)
	}
	origin := words.OriginName([]model.Frame{MarkedFailure(injected)}, "")
	return allocationName(injected) + ", " + model.CalledFunction(injected.Stack) + " in " + origin
}

// Heading stands over the stack of the allocation.
func (f *Failure) Heading() string {
	return "after " + allocationName(f.Injection) + " was made to fail"
}

// Invitation says in how many runs of a sweep the mistake came, and leads up to the command.
func (f *Failure) Invitation() string {
	switch {
	case !f.isExact:
		return "seen in at least " + units.Plural(f.runs, "run") + "; to repeat this one:"
	case f.runs > 1:
		return "seen in " + units.Plural(f.runs, "run") + "; to repeat this one:"
	}
	return "seen in 1 run; to repeat it:"
}

// sentence is for the formats in which each entry is read alone. It is empty if f is nil.
func (f *Failure) sentence() string {
	if f == nil {
		return ""
	}
	return " memtrack had failed " + DescribeInjection(f.Injection) + "."
}

// Traces lays out the allocation for an entry of a sweep, or for one that has no other stack. It returns nothing for
// another entry, whose report names the allocation once, or if f is nil.
func (f *Failure) Traces(full bool) []Trace {
	if f == nil || !f.InSweep() && !f.isSite {
		return nil
	}
	trace := Trace{Heading: f.Heading(), Rows: f.rows(full)}
	if f.InSweep() {
		trace.Notes, trace.Command = []string{f.Invitation()}, f.Command
	}
	return []Trace{trace}
}

// rows folds, unless full is set, the callers that the entry's own stack has too.
func (f *Failure) rows(full bool) []Row {
	meeting, blamed := f.Meeting(f.above), model.Blame{}.Frame(f.Stack)
	end := max(meeting, blamed) + 1
	shared := len(f.Stack) - end
	if full || meeting < 0 || shared < 2 {
		return Rows(f.Stack, false, full)
	}
	note := Row{Note: "... " + units.Plural(shared, "frame") + " as above", Folded: shared}
	return append(rowsMarking(f.Stack[:end], blamed, false, false), note)
}

// A Fact is a line of a report's summary.
type Fact struct{ Name, Text string }

// Sentence gives "Sweep: 3 of 3 stacks tried".
func (f Fact) Sentence() string { return strings.ToUpper(f.Name[:1]) + f.Name[1:] + ": " + f.Text }

// ErrorPaths says what a sweep has tried and what it does not count, or else which allocations were made to fail.
func (s *Summary) ErrorPaths(o Options) (facts []Fact) {
	for i := range s.Run.Processes {
		if injected := s.Run.Processes[i].Injected; injected != nil {
			where := either(s.inProgram(&s.Run.Processes[i]), ", %s", "")
			facts = append(facts, Fact{"made to fail", DescribeInjection(injected) + where})
		}
	}
	facts = lists.Distinct(facts)
	facts = facts[:o.Limit(len(facts))]
	sweep := s.Run.Sweep
	if sweep == nil {
		return facts
	}
	facts = append(facts, Fact{"sweep", sweepLine(s.Run)})
	if counts := countInTests(s); counts != "" {
		facts = append(facts, Fact{"after the failure had returned to a test", counts + " of these, listed last"})
	}
	if left := sweep.Abandoned; left.Blocks > 0 {
		text := s.Run.Mark().Blocks(left.Bytes, left.Blocks) + " over " + units.Plural(left.Runs, "run") +
			", left behind by tests that bailed out of a failed check; not counted"
		if !o.ShowAbandoned {
			text += " (--show abandoned)"
		}
		facts = append(facts, Fact{"abandoned", text})
	}
	return facts
}

// countInTests gives "70 crashes, 3 leaks" for the failing entries that [IsInTest] accepts, or "".
func countInTests(s *Summary) string {
	counts := CountDefects(s.Defects(func(e *DefectEntry) bool { return e.Gating && IsInTest(e) }))
	if leaks, _ := lists.Partition(s.Gating(), IsInTest); leaks != nil {
		counts = either(counts, "%s, ", "") + units.Plural(len(leaks), "leak")
	}
	return counts
}

func sweepLine(run *model.Run) string {
	sweep := run.Sweep
	line := fmt.Sprintf("%s of %s tried, %s not reached again, in %.1f s", units.Count(uint64(sweep.Tried)),
		units.Plural(sweep.Stacks, "stack"), units.Count(uint64(sweep.Unreached)), sweep.Seconds)
	if sweep.Narrowed {
		line += "; only those that --function or --file chose"
	}
	if sweep.Unchecked > 0 {
		line += "; " + units.Plural(sweep.Unchecked, "run") + " could not be checked"
	}
	if run.Verdict != model.Incomplete { // That headline gives the reason.
		line += either(sweep.Stopped, "; stopped early because %s", "")
	}
	return line
}

// inProgram gives "in ./app --test", or "" if the user's processes all had one command line.
func (s *Summary) inProgram(process *model.Process) string {
	isOther := func(p model.Process) bool { return p.Own && !slices.Equal(p.Argv, process.Argv) }
	if !slices.ContainsFunc(s.Run.Processes, isOther) {
		return ""
	}
	return "in " + words.Command(process)
}

// scopeOf ends the headline of a sweep. It is "" for a merged report that also fails on an ordinary run.
func scopeOf(run *model.Run) string {
	isOrdinary := func(f model.Finding) bool { return model.IsGating(f) && !f.Common().Injected.InSweep() }
	if run.Sweep == nil || slices.ContainsFunc(run.Findings(), isOrdinary) {
		return ""
	}
	return " on error paths"
}

// fatalRemedy is [DefectRemedy] for a crash or a hang.
func fatalRemedy(d *model.Defect) string {
	allocation := "the allocation"
	if d.Injected != nil && len(d.Injected.Stack) > 0 {
		allocation += " at " + Where(MarkedFailure(d.Injected))
	}
	switch {
	case d.Kind == model.Hang:
		return "when " + allocation + " fails, release each lock, wake whoever waits, and leave each loop"
	case d.IsAtInjection() || len(d.Stack) == 0:
		return "handle the failure of " + allocation
	case d.IsAtNull():
		return "check the result of " + allocation + " before " + Where(MarkedDefect(d)) + " uses it"
	}
	return "handle the failure of " + allocation + ", so that " + Where(MarkedDefect(d)) + " gets nothing half made"
}
