package pprof

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Folded writes the stacks in the form that flamegraph.pl reads.
func Folded(out *bytes.Buffer, run *model.Run, _ view.Options) error {
	run = run.Unswept().OfUser()
	totals := fold(run, showsPeak(run), hasSeveralPrograms(run))
	for _, stack := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintf(out, "%s %d\n", stack, totals[stack])
	}
	return nil
}

func hasSeveralPrograms(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Exe != run.Processes[0].Exe })
}

// fold sums the heap's bytes by stack, at the peak or else at the end. If byProgram is set, each stack starts with its
// executable.
func fold(run *model.Run, atPeak, byProgram bool) map[string]uint64 {
	totals := map[string]uint64{}
	for i, profile := range run.Profiles() {
		process := &run.Processes[i]
		if !atPeak && process.End == model.Execed {
			continue // An exec leaves nothing live.
		}
		names := make([]string, len(profile.Frames))
		size := func(s *model.Site) uint64 {
			if atPeak {
				return s.Peak.Bytes
			}
			return s.Live.Bytes
		}
		byStack := func(s *model.Site) (int32, bool) { return s.Call, s.Space == "" && size(s) > 0 }
		for _, sum := range model.SumSites(profile.Sites, byStack, nil) {
			stack := foldedStack(profile, sum.Key, names)
			if byProgram {
				stack = append(stack, foldedName(filepath.Base(process.Exe)))
			}
			slices.Reverse(stack)
			totals[strings.Join(stack, ";")] += size(&sum.Site)
		}
	}
	return totals
}

// foldedStack returns the names of a stack, innermost first. names caches them by the index of the frame.
func foldedStack(profile *model.Profile, call int32, names []string) (stack []string) {
	for ; call >= 0; call = profile.Calls[call].Caller {
		at := profile.Calls[call].Frame
		if frame := &profile.Frames[at]; names[at] == "" && frame.Function != "" {
			names[at] = foldedName(frame.Function)
		} else if names[at] == "" {
			names[at] = foldedName(words.Label(*frame))
		}
		stack = append(stack, names[at])
	}
	if call == model.CutOff || stack == nil {
		stack = append(stack, "[truncated]")
	}
	return stack
}

// foldedName replaces what the format, which has no escapes, would misread: a semicolon, and a space before a final
// number.
func foldedName(name string) string {
	name = strings.ReplaceAll(words.Printable(name), ";", ":")
	if stem := strings.TrimRight(name, "0123456789."); strings.HasSuffix(stem, " ") {
		name = stem[:len(stem)-1] + "_" + name[len(stem):]
	}
	return name
}

// FoldedComparison writes the two columns that flamegraph.pl draws as a differential graph.
func FoldedComparison(out *bytes.Buffer, c *diff.Comparison) {
	byProgram := hasSeveralPrograms(c.Old.Run) || hasSeveralPrograms(c.New.Run)
	before, after := fold(c.Old.Run, !c.LeaksOnly, byProgram), fold(c.New.Run, !c.LeaksOnly, byProgram)
	stacks := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(stacks)
	for _, stack := range slices.Compact(stacks) {
		fmt.Fprintf(out, "%s %d %d\n", stack, before[stack], after[stack])
	}
}
