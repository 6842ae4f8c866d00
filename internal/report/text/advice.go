package text

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// printDebugHint names the user's modules whose lack of debug information keeps the report from pointing at a line.
func printDebugHint(p *printer, printed []*view.Entry) {
	var modules []string
	for _, e := range printed {
		at := slices.IndexFunc(e.Stack, func(f model.Frame) bool { return f.Own })
		if at >= 0 && !e.Stack[at].HasLine() && e.Stack[at].Module != "" {
			modules = append(modules, filepath.Base(e.Stack[at].Module))
		}
	}
	if modules != nil {
		names := strings.Join(lists.Distinct(modules), ", ")
		p.paragraph(span{bold, "Hint:"}, span{plain, " no debug info in " + names + ", so no source lines."})
		p.line(span{plain, "  Build with -g and do not strip, or install the debug symbols."})
	}
}

// printNextSteps says which leak to fix first, and which flags help. The report has printed that many of the entries.
func printNextSteps(p *printer, run *model.Run, entries []*view.Entry, printed int, folded bool) {
	if len(entries) == 0 {
		return
	}
	type tip struct{ purpose, flags string }
	var tips []tip
	if folded {
		tips = append(tips, tip{"every frame", "--full-stacks"})
	}
	if first := entries[0]; first.Gating {
		if first.FirstThread != 0 && !run.Sampled() {
			flags := fmt.Sprintf("--break-at %d:%d, under a debugger", first.FirstThread, first.FirstAllocation)
			tips = append(tips, tip{"stop at [1]", flags})
		}
		tips = append(tips, tip{"accept for now", "--write-baseline FILE, and from then on --baseline FILE"})
		if p.options.GenSuppressions == nil {
			tips = append(tips, tip{"or suppress", "--gen-suppressions prints entries for --suppressions FILE"})
		}
	}
	if tips != nil && p.options.QuietWhenClean {
		tips = append(tips, tip{"with LD_PRELOAD", "a flag is a variable, as in MEMTRACK_MAX_ENTRIES=all"})
	}
	if advice := advise(entries, printed); advice != "" {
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
		if e.Gating != entries[0].Gating || !e.Kind.IsLost() {
			continue
		}
		total += e.Bytes
		freed := e.Bytes + e.IndirectBytes
		if i < printed && e.Kind == model.Definite && len(e.Stack) > 0 && (best < 0 || freed > bestBytes) {
			best, bestBytes = i, freed
		}
	}
	if best < 0 {
		return ""
	}
	stack := entries[best].Stack
	frame := stack[model.Blame{}.Frame(stack)]
	where := words.Label(frame)
	if frame.HasLine() {
		where = words.Place(frame, filepath.Base)
	}
	if entries[best].IndirectBytes > 0 {
		where += " allocates, and what that holds."
	} else {
		where += " allocates."
	}
	if len(entries) == 1 {
		return "free what " + where
	}
	share := ""
	if bestBytes < total && bestBytes >= total/100+1 {
		share = fmt.Sprintf(", %d%% of the bytes", min(99, int(100*float64(bestBytes)/float64(total))))
	}
	return fmt.Sprintf("start with [%d]%s. Free what %s", best+1, share, where)
}
