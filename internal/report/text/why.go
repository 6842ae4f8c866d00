package text

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Why renders the answer of `collect why` about a run's one process: its blocks of every kind, the user's or not.
func Why(out *bytes.Buffer, judged *model.Run, o view.Options) error {
	// An answer has no verdict, so no leak comes first or stands out for failing the run.
	run := *judged
	run.Verdict = model.Clean
	run.Leaks = slices.Clone(run.Leaks)
	for i := range run.Leaks {
		run.Leaks[i].Gating = false
	}
	p, process := newPrinter(out, o), run.Root()
	entries := view.Group(view.Leaks(&run, func(*model.Leak) bool { return true }), view.StackKey)
	p.line(span{plain, "memtrack: "},
		span{bold, view.Total(entries, run.Mark()) + " from " + units.Plural(len(entries), "site")},
		span{plain, fmt.Sprintf("  (%s, pid %d)", words.Command(process), process.PID)})
	p.problems(yellow, "warning", run.Warnings)
	printRetainers(p, &run, process)
	findings := &findingPrinter{p: p, summary: view.Summarise(&run)}
	printDebugHint(p, findings.leaks(entries, 1, p.options.Limit(len(entries))), nil)
	return nil
}

// printRetainers ranks a process's roots by the bytes that they keep alive.
func printRetainers(p *printer, run *model.Run, process *model.Process) {
	whose := ""
	if len(run.Processes) > 1 {
		whose = fmt.Sprintf(", in %s (pid %d)", filepath.Base(process.Exe), process.PID)
	}
	name := func(root model.Root) string {
		if root.Symbol != "" && root.Module != "" && root.Module != process.Exe {
			return words.Root(root) + " (" + (&model.Frame{Module: root.Module}).Library() + ")"
		}
		return words.Root(root)
	}
	var alone, shared []string
	for _, r := range process.Retainers {
		if r.Blocks > 0 {
			blocks := units.Plural(r.Blocks, "block")
			alone = append(alone, fmt.Sprintf("%9s  %18s  %s", units.Size(r.Bytes), blocks, name(r.Root)))
		}
	}
	p.list("Roots, by the bytes that they alone keep alive"+whose+":", alone)

	// In an interpreter, many roots lead to the one large structure, so the first list lacks it.
	var total uint64
	byShared := func(a, b model.Retainer) int { return cmp.Compare(b.SharedBytes, a.SharedBytes) }
	for _, r := range slices.SortedStableFunc(slices.Values(process.Retainers), byShared) {
		total += r.SharedBytes
		if r.SharedBytes > 0 {
			shared = append(shared, fmt.Sprintf("%9s  %s", units.Size(r.SharedBytes), name(r.Root)))
		}
	}
	p.list(units.Size(total)+" shared between roots, by the nearest"+whose+":", shared)
}
