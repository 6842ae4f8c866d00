package text

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Run renders the report of a run: the verdict, the totals, the findings, and what to do next.
func Run(out *bytes.Buffer, run *model.Run, o view.Options) error {
	p, s := newPrinter(out, o), view.Summarise(run)
	findings := &findingPrinter{p: p, summary: s}
	isListed := s.Lists(o)
	inTests, entries := lists.Partition(view.Entries(run, isListed), view.IsInTest)
	run = s.Run

	printVerdict(p, s)
	p.problems(red, "error", run.Errors)
	p.problems(yellow, "warning", run.Warnings)
	for _, fact := range s.ErrorPaths(o) {
		p.fact(fact.Name, fact.Text)
	}
	printHeap(p, s)
	printUsage(p, s)
	p.fact("guards", s.Guards())
	p.fact("not counted", s.NotCounted(isListed, o))
	p.fact("not yours", s.NotYours())
	findings.hiddenFailures()
	defects := findings.defects(true)
	printed := findings.leaks(entries, 1, o.Limit(len(entries)))
	printUnplaced(p, entries)
	defects = append(defects, findings.defects(false)...)
	testsDefects, testsPrinted := findings.inTests(inTests, len(printed)+1)
	// The advice is about the tests only if there is nothing else.
	if len(defects)+len(entries) == 0 {
		defects, entries, printed = testsDefects, inTests, testsPrinted
	}
	for _, class := range model.OtherClasses() {
		findings.others(class)
	}
	for i := range run.Processes {
		if run.Processes[i].Own {
			printRetainers(p, run, &run.Processes[i])
		}
	}
	printInventories(p, run)
	printAccesses(p, run)
	printUnused(p, s)
	printDebugHint(p, printed, defects)
	printNextSteps(p, s, entries, len(printed), defects, findings.folded)
	return nil
}

// HasNews reports whether [Run] would say more than that all is well.
func HasNews(run *model.Run, o view.Options) bool {
	isListed := func(class *model.Class) bool { return len(run.FindingsOf(class, model.IsOpen)) > 0 }
	// Many a program keeps one descriptor until its exit, so that alone is no news.
	isNews := func(e *view.DefectEntry) bool {
		return o.ListsDefect(e) || model.IsOpen(e) && e.Kind != model.OpenDescriptor
	}
	return run.Verdict != model.Clean || run.OnErrorPaths() || len(run.Errors)+len(run.UnusedSuppressions) > 0 ||
		slices.ContainsFunc(run.Warnings, func(warning string) bool { return !model.IsPoolHint(warning) }) ||
		view.Leaks(run, o.ListsInText) != nil || slices.ContainsFunc(model.OtherClasses(), isListed) ||
		run.Accesses != nil || hasOwnInventory(run) || len(view.Summarise(run).Defects(isNews)) > 0
}

func printVerdict(p *printer, s *view.Summary) {
	colour := red
	switch verdict := s.Run.Verdict; {
	case verdict == model.Clean && s.CommandFailure() == "" && s.Tolerated() == "":
		colour = green
	case verdict == model.Clean, verdict == model.Incomplete:
		colour = yellow
	}
	word, headline := s.Verdict()
	spans := []span{{plain, "memtrack: "}, {colour, word}, {plain, "  "}, {bold, headline}}
	if command := s.Command(); command != "" {
		spans = append(spans, span{plain, "  (" + command + ")"})
	}
	p.line(spans...)
}

// printHeap prints the totals of the user's processes. Peaks do not add up, so it prints the highest.
func printHeap(p *printer, s *view.Summary) {
	var allocations, frees, allocated, live, peak view.Estimate
	var dropped uint64
	for _, process := range s.Run.Processes {
		dropped += process.DroppedEvents
		if !process.Own {
			continue
		}
		intervals := cmp.Or(process.Intervals, &model.ProcessIntervals{})
		allocations.Add(process.Allocations, &intervals.Allocations)
		frees.Add(process.Frees, &intervals.Frees)
		allocated.Add(process.AllocatedBytes, &intervals.AllocatedBytes)
		if process.End != model.Execed {
			live.Add(process.LiveBytes, &intervals.LiveBytes)
		}
		if process.PeakBytes > peak.Value {
			peak = view.Estimate{}
			peak.Add(process.PeakBytes, &intervals.PeakBytes)
		}
	}
	name := "heap"
	if s.OwnProcesses > 1 {
		name += " of " + units.Plural(s.OwnProcesses, "process")
	}
	if s.Run.Sweep != nil {
		name += " in the plain run"
	}
	switch {
	case s.OwnProcesses == 0:
	case s.Run.Sampled():
		p.fact(name, "one sample per "+units.Size(s.Run.SampleInterval)+" allocated; ~ marks an estimate")
		printEstimate(p, "allocations", allocations, units.Count)
		printEstimate(p, "frees", frees, units.Count)
		printEstimate(p, "allocated", allocated, units.Size)
		printEstimate(p, "peak", peak, units.Size)
		printEstimate(p, "in use at end", live, units.Size)
	default:
		p.fact(name, totals(allocations.Value, allocated.Value, frees.Value, peak.Value, live.Value))
	}
	if dropped > 0 {
		p.line(span{yellow, "dropped:"}, span{plain, " " + units.Plural(dropped, "event") + ", which the figures leave out"})
	}
}

func totals(allocations, allocated, frees, peak, live uint64) string {
	return fmt.Sprintf("%s (%s), %s, peak %s, %s left", units.Plural(allocations, "allocation"), units.Size(allocated),
		units.Plural(frees, "free"), units.Size(peak), units.Size(live))
}

func printEstimate(p *printer, name string, e view.Estimate, unit func(uint64) string) {
	text := fmt.Sprintf("  %-13s %14s", name, "~"+unit(e.Value))
	if interval := e.Interval(); interval != nil {
		text += "  95% interval: " + interval.Format(unit)
	}
	p.line(span{dim, text})
}

// printUsage lists the loops, spaces and actors that the user's processes have named.
func printUsage(p *printer, s *view.Summary) {
	for _, process := range s.Run.Processes {
		if process.Own {
			p.capped(usageRows(&process, s.Run.Mark()), func(row string) { p.line(span{dim, row + inProcess(s, process.ID)}) })
		}
	}
}

func usageRows(process *model.Process, mark units.Mark) (rows []string) {
	for _, loop := range process.Loops {
		row := fmt.Sprintf("loop %q: %s", loop.Name, units.Plural(loop.Iterations, "iteration"))
		if len(loop.Live) > 0 {
			first, last := loop.Live[0], loop.Live[len(loop.Live)-1]
			row += fmt.Sprintf(", %s live after %s of them and %s after the last",
				mark.Size(first.Bytes), units.Count(first.Iteration), mark.Size(last.Bytes))
		}
		rows = append(rows, row)
	}
	for _, s := range process.Spaces {
		figures := totals(s.Allocations, s.AllocatedBytes, s.Frees, s.PeakBytes, s.LiveBytes)
		rows = append(rows, fmt.Sprintf("space %q: %s%s", s.Name, mark, figures))
	}
	// Threads are listed only beside actors that the program has named.
	if !slices.ContainsFunc(process.Actors, func(a model.Actor) bool { return !a.Thread }) {
		return rows
	}
	for _, a := range process.Actors {
		name := a.Name
		if !a.Thread {
			name = fmt.Sprintf("actor %q", a.Name)
		}
		rows = append(rows, fmt.Sprintf("%s: peak %s, %s left", name, mark.Size(a.PeakBytes), mark.Size(a.LiveBytes)))
	}
	return rows
}

// inProcess names a process at the end of a line, if the run has several of the user's.
func inProcess(s *view.Summary, id int) string {
	if process := s.Processes[id]; process != nil && s.OwnProcesses > 1 {
		return "  " + words.InProcess(process)
	}
	return ""
}

// printUnused lists the entries of the baseline and of the suppression files that matched nothing.
func printUnused(p *printer, s *view.Summary) {
	unmet := s.UnmetBaseline()
	p.list(units.Plural(len(unmet), "baseline entry")+" not met (fixed, or not reached by this run):", unmet)
	var unused []string
	for _, entry := range s.Run.UnusedSuppressions {
		unused = append(unused, fmt.Sprintf("%s:%d  %s", p.repo.Display(entry.File), entry.Line, entry.Name))
	}
	p.list(units.Plural(len(unused), "suppression")+" not used:", unused)
}
