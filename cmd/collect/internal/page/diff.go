package page

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/view"
)

// Comparison writes the page that compares two runs: a differential flame graph, and what grew and shrank.
func Comparison(w io.Writer, compared *diff.Comparison, o view.Options) error {
	before, after := compared.Old.Run, compared.New.Run
	// One sampled side makes every difference an estimate.
	sampled := before.Sampled() || after.Sampled()
	mark := units.MarkIf(sampled)
	j := joined{stacks: newTree(), index: make(map[model.StackKey]int)}
	j.stacks.simplify = byName
	scannedBefore := j.add(before, func(s *site) *usage { return &s.before })
	scannedAfter := j.add(after, func(s *site) *usage { return &s.now })

	p := process{Facts: "Stacks are matched by the names of their functions. Each side is the sum of your processes."}
	t := compared.Totals
	measures := []int{live}
	leakedTotal := total{Name: "Leaked", Value: "unknown", Note: "not scanned in both runs"}
	if scannedBefore && scannedAfter {
		leakedTotal = change(mark, "Leaked", t.Leaked, units.Size)
		measures = append(measures, leaked)
	}
	if !compared.LeaksOnly {
		measures = append(measures, peak, allocated, temporary)
	}
	p.Totals = []total{
		change(mark, "Peak", t.Peak, units.Size), change(mark, "Allocated", t.Allocated, units.Size),
		change(mark, "Allocations", t.Allocations, units.Count), leakedTotal,
		change(mark, "Live at end", t.Live, units.Size),
	}
	stacks := newStackTable(o)
	p.Profile = stacks.profile(&j.stacks.Profile, j.sites, measures, limits{sites: maxSites}, true)
	if compared.LeaksOnly {
		p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
	}
	d := &document{Sampled: sampled, Processes: []process{p}, Stacks: stacks.encode()}
	d.Errors, d.Warnings = printables(compared.Errors...), printables(compared.Warnings...)
	commands := slices.Compact([]string{view.Summarise(before).Command(), view.Summarise(after).Command()})
	h := heading{"DIFF", "peak " + p.Totals[0].Value, strings.Join(commands, " → ")}
	if compared.MaxGrowth != nil {
		h.word = map[diff.Verdict]string{diff.Within: "PASS", diff.Grown: "FAIL", diff.Error: "ERROR"}[compared.Verdict]
		h.headline += fmt.Sprintf(", where --max-growth allows %g%%", *compared.MaxGrowth)
	}
	return writeFile(w, h, d)
}

// joined holds the sites of two runs, one for each stack of function names.
type joined struct {
	stacks *tree
	sites  []site
	index  map[model.StackKey]int
}

// add puts a run on one side, and reports whether any of its processes was scanned.
func (j *joined) add(run *model.Run, side func(*site) *usage) (scanned bool) {
	for _, s := range sourcesOf(run) {
		copyCall := j.stacks.copier(s.profile)
		for _, from := range s.sites() {
			key := model.StackKey{Call: copyCall(from.call), Space: from.space}
			if _, known := j.index[key]; !known {
				j.index[key] = len(j.sites)
				j.sites = append(j.sites, site{owner: owner{space: key.Space}, call: key.Call})
			}
			if s.End == model.Execed {
				from.now[live] = model.Amount{}
			}
			side(&j.sites[j.index[key]]).add(from.now)
		}
	}
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Scanned })
}

// byName keeps the parts of a frame that survive a rebuild under another path. An unnamed frame keeps its library.
func byName(f model.Frame) model.Frame {
	simple := model.Frame{Function: funcname.Stable(f.Function, f.LinkageName), Own: f.Own}
	switch {
	case f.IsHook():
		simple.Module = "libmemtrack.so"
	case f.Function == "" && (f.Own || f.Module == ""):
		simple.Function = "(unnamed)"
	case f.Function == "":
		simple.Function = "(unnamed in " + f.Library() + ")"
	}
	return simple
}

func change(mark units.Mark, name string, c diff.Change, unit func(uint64) string) total {
	about := string(mark)
	t := total{Name: name, Value: "unchanged", Note: about + unit(c.Old) + " → " + about + unit(c.New)}
	if c.Old == c.New {
		return t
	}
	difference, sign := c.New-c.Old, "+"
	t.Tone = bad
	if c.New < c.Old {
		difference, sign = c.Old-c.New, "−"
		t.Tone = good
	}
	t.Value = about + sign + unit(difference)
	if c.Old > 0 {
		t.Note += " (" + sign + units.Percent(difference, c.Old) + ")"
	}
	return t
}
