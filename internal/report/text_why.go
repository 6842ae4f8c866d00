package report

import (
	"bytes"
	"fmt"
	"slices"

	"memtrack/internal/model"
)

// WriteWhy writes the answer of `collect why` about a run's one process: every kind of block, whoever's it is. Its text
// goes to stdout unless it has a path.
func WriteWhy(targets []Target, run *model.Run, o Options) error {
	o.Show = model.Kinds()
	return writeAnswer(targets, run, o, renderWhy)
}

func renderWhy(judged *model.Run, o Options) []byte {
	// A question has no verdict, so nothing comes first or stands out for failing one.
	run := *judged
	run.Verdict, run.Leaks = model.Clean, slices.Clone(run.Leaks)
	for i := range run.Leaks {
		run.Leaks[i].Gating = false
	}
	t := &textReport{summary: summarise(&run), out: new(bytes.Buffer), options: o, repo: findRepository(o)}
	process, leaks := rootOf(&run), selectLeaks(&run, func(*model.Leak) bool { return true })
	entries := group(leaks, byLeak)
	printed := entries[:o.limit(len(entries))]

	t.line(span{plain, "memtrack: "}, span{bold, sum(leaks).words(run.Sampled()) + " from " + plural(len(entries), "site")},
		span{plain, fmt.Sprintf("  (%s, pid %d)", commandOf(process), process.PID)})
	t.problems(yellow, "warning", run.Warnings)
	if len(process.Retainers) > 0 {
		t.retainersOf(*process)
	}
	for i, e := range printed {
		t.entry(i+1, e)
	}
	t.beyondCap(entries[len(printed):])
	t.debugHint(printed)
	return t.out.Bytes()
}
