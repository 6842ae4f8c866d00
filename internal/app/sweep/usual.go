package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// usual is what the plain run has left, and so what a failure has not caused. It does not change once it is made.
type usual struct {
	// counts has, for each key, the most that one process has left.
	counts map[usualKey]uint64
	// unscanned has the executables of which a process has ended without a scan, as one does that its parent kills.
	unscanned map[string]bool
	warnings  []string
}

type usualKey struct{ exe, finding string }

// A tally counts the blocks and defects of each process of a run.
type tally map[int]map[string]uint64

// countOf returns what a finding is counted under, and how many it stands for. One key is its very stack, and the other
// leaves out recursion. Lost blocks are counted together, since a failure may change which of them holds the others.
func countOf(f model.Finding) (keys []string, count uint64) {
	leak, isLeak := f.(*model.Leak)
	if !isLeak {
		d := f.(*model.Defect)
		return []string{defectKey(d)}, d.Count
	}
	kind := leak.Kind
	if kind.IsLost() {
		kind = model.Definite
	}
	return []string{string(kind) + view.StackKey(leak), string(kind) + view.HistoryKey(leak)}, leak.Blocks
}

func defectKey(d *model.Defect) string {
	return string(d.Kind) + view.HistoryKey(&model.Leak{Stack: d.Site(), StackCut: d.StackCut})
}

// leaksAndDefects leaves out the findings that are about a whole run.
func leaksAndDefects(run *model.Run) []model.Finding {
	return (&model.Run{Leaks: run.Leaks, Defects: run.Defects}).Findings()
}

func tallyOf(run *model.Run) tally {
	t := tally{}
	for _, f := range leaksAndDefects(run) {
		process := f.Common().Process
		if t[process] == nil {
			t[process] = map[string]uint64{}
		}
		keys, count := countOf(f)
		for _, key := range keys {
			t[process][key] += count
		}
	}
	return t
}

func newUsual(plain *model.Run) *usual {
	u, processes := &usual{counts: map[usualKey]uint64{}, unscanned: map[string]bool{}}, plain.ProcessesByID()
	u.warnings = warningsOf(plain)
	for _, p := range processes {
		u.unscanned[p.Exe] = u.unscanned[p.Exe] || isUnscanned(p)
	}
	for id, counts := range tallyOf(plain) {
		for finding, count := range counts {
			key := usualKey{processes[id].Exe, finding}
			u.counts[key] = max(u.counts[key], count)
		}
	}
	return u
}

// beyond returns the user's findings of a trial of which their process has more than it had in the plain run.
func (u *usual) beyond(run *model.Run) (findings []model.Finding) {
	counts, processes := tallyOf(run), run.ProcessesByID()
	for _, f := range leaksAndDefects(run) {
		common := f.Common()
		keys, _ := countOf(f)
		isUsual := func(key string) bool {
			return counts[common.Process][key] <= u.counts[usualKey{processes[common.Process].Exe, key}]
		}
		if common.Own && !slices.ContainsFunc(keys, isUsual) {
			findings = append(findings, f)
		}
	}
	return findings
}

var pid = regexp.MustCompile(` \(pid \d+\)`)

// warningsOf returns a run's warnings in a form that another run can have too.
func warningsOf(run *model.Run) []string {
	return lists.Map(run.Warnings, func(warning string) string { return pid.ReplaceAllString(warning, "") })
}

// newWarnings returns those of a trial that the plain run did not have, such as of a leak before an exec.
func (u *usual) newWarnings(run *model.Run) []string {
	return slices.DeleteFunc(warningsOf(run), func(warning string) bool { return slices.Contains(u.warnings, warning) })
}

// describePlainLeaks returns a warning if the plain run has findings of the user's, or else "".
func describePlainLeaks(plain *model.Run) string {
	var parts []string
	lost := view.Entries(plain, func(leak *model.Leak) bool { return model.IsOpen(leak) && leak.Kind.IsLost() })
	if len(lost) > 0 {
		parts = append(parts, units.Plural(len(lost), "leak")+" ("+view.Total(lost, "")+")")
	}
	misuses, processes := 0, plain.ProcessesByID()
	for i := range plain.Defects {
		if d := &plain.Defects[i]; model.IsOpen(d) && d.Check().IsMisuse() {
			// A program that has faulted and then passed was probing its memory.
			if !d.Check().IsFatal() || hasGivenUp(processes[d.Process]) {
				misuses++
			}
		}
	}
	if misuses > 0 {
		parts = append(parts, units.Plural(misuses, "memory error"))
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("the plain run has %s, which a sweep leaves out; `collect run` reports what needs no failure",
		strings.Join(parts, " and "))
}
