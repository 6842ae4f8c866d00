package text

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// printDebugHint names the user's modules whose lack of debug information keeps the report from pointing at a line.
func printDebugHint(p *printer, leaks []*view.Entry, defects []*view.DefectEntry) {
	var modules []string
	note := func(stack []model.Frame, marked model.Frame) {
		at := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own })
		if at < 0 {
			return
		}
		for _, frame := range []model.Frame{stack[at], marked} {
			if frame.Own && !frame.HasLine() && frame.Module != "" {
				modules = append(modules, filepath.Base(frame.Module))
			}
		}
	}
	for _, e := range leaks {
		note(e.Stack, view.Marked(&e.Leak))
	}
	for _, e := range defects {
		note(e.Site(), view.MarkedDefect(&e.Defect))
	}
	if modules != nil {
		names := strings.Join(lists.Distinct(modules), ", ")
		p.paragraph(span{bold, "Hint:"}, span{plain, " no debug info in " + names + ", so no source lines."})
		p.line(span{plain, "  Build with -g and do not strip, or install the debug symbols."})
	}
}

// printUnplaced gives, once, each reason why --explain found no place.
func printUnplaced(p *printer, entries []*view.Entry) {
	const maxNumbers = 5
	var lines []string
	for _, group := range view.ByReason(entries) {
		named := group.Indexes[:min(len(group.Indexes), maxNumbers)]
		numbers := strings.Join(lists.Map(named, func(i int) string { return fmt.Sprintf("[%d]", i+1) }), ", ")
		if rest := len(group.Indexes) - len(named); rest > 0 {
			numbers += fmt.Sprintf(" and %d more", rest)
		}
		lines = append(lines, numbers+": "+group.Reason)
	}
	p.list("Where the last pointer was lost is not known for:", lines)
}

// printNextSteps says what to fix first, and which flags help. The report has printed that many of the leaks' entries,
// and all of defects.
func printNextSteps(
	p *printer, s *view.Summary, entries []*view.Entry, printed int, defects []*view.DefectEntry, folded bool,
) {
	advice, defect := advise(entries, printed), defectToFix(defects, entries)
	if defect != nil {
		advice = view.DefectRemedy(&defect.Defect) + "."
	} else if len(entries) == 0 {
		return
	}
	type tip struct{ purpose, flags string }
	var tips []tip
	if folded {
		tips = append(tips, tip{"every frame", "--full-stacks"})
	}
	leakFails := len(entries) > 0 && entries[0].Gating
	if leakFails && entries[0].FirstThread != 0 && !s.Run.Sampled() && !entries[0].Injected.InSweep() {
		flags := fmt.Sprintf("--break-at %d:%d, under a debugger", entries[0].FirstThread, entries[0].FirstAllocation)
		tips = append(tips, tip{"stop at [1]", flags})
	}
	if leakFails || defect != nil && defect.Gating {
		tips = append(tips, tip{"accept for now", "--write-baseline FILE, and from then on --baseline FILE"})
		if p.options.GenSuppressions == nil {
			tips = append(tips, tip{"or suppress", "--gen-suppressions prints entries for --suppressions FILE"})
		}
	}
	if tips != nil && p.options.QuietWhenClean {
		tips = append(tips, tip{"with LD_PRELOAD", "a flag is a variable, as in MEMTRACK_MAX_ENTRIES=all"})
	}
	if s.CouldExplain(p.options) {
		how := "--explain runs the command again, and"
		if s.Run.Sweep != nil {
			how = s.ExplainCommand()
		}
		tips = append(tips, tip{"find the line", how + " shows where each leak was lost"})
	}
	if advice != "" {
		p.paragraph(span{bold, "Next:"}, span{plain, " " + advice})
	} else if tips != nil {
		p.line()
	}
	for _, t := range tips {
		p.linef(dim, "  %-17s%s", t.purpose+":", t.flags)
	}
}

// advise picks the printed leak whose fix frees the most. That is a definite one, since fixing it also frees the
// indirect leaks that it holds.
func advise(entries []*view.Entry, printed int) string {
	best := -1
	var bestBytes, total uint64
	for i, e := range entries {
		if e.Gating != entries[0].Gating || !e.Kind.IsLost() || e.SuppressedBy != "" {
			continue
		}
		total += e.Total().Bytes
		freed := e.Bytes + e.IndirectBytes
		if i < printed && e.Kind == model.Definite && len(e.Stack) > 0 && (best < 0 || freed > bestBytes) {
			best, bestBytes = i, freed
		}
	}
	if best < 0 {
		return ""
	}
	remedy := remedyFor(entries[best])
	if len(entries) == 1 {
		return remedy + "."
	}
	share := ""
	if bestBytes < total && bestBytes >= total/100+1 {
		share = fmt.Sprintf(", %d%% of the bytes", min(99, int(100*float64(bestBytes)/float64(total))))
	}
	return fmt.Sprintf("start with [%d]%s. %s.", best+1, share, strings.ToUpper(remedy[:1])+remedy[1:])
}

// remedyFor begins with a lower-case verb.
func remedyFor(e *view.Entry) string {
	if e.LostAt.IsPlaced() {
		return view.Remedy(e.LostAt)
	}
	remedy := "free what " + view.Where(view.MarkedAllocation(&e.Leak)) + " allocates"
	if e.IndirectBytes > 0 {
		remedy += ", and what that holds"
	}
	if !e.Injected.InSweep() {
		return remedy
	}
	if at := e.Injected.Meeting(e.Stack); at >= 0 {
		remedy += ", when the call at " + view.Where(e.Injected.Stack[at]) + " fails"
	}
	return remedy
}
