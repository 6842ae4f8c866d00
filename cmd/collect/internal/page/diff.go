package page

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report"
)

// Diff is [Comparison] for two runs that no limit judges.
func Diff(w io.Writer, before, after *model.Run, o report.Options) error {
	return Comparison(w, diff.Compare(before, after), o)
}

// Comparison writes the page that compares two runs: a differential flame graph, and what grew and shrank.
func Comparison(w io.Writer, compared *diff.Comparison, o report.Options) error {
	before, after := compared.Old.Run, compared.New.Run
	// One sampled side makes every difference an estimate.
	b := newBuilder(&model.Run{SampleInterval: max(before.SampleInterval, after.SampleInterval)}, o)
	j := joined{stacks: newTree(), index: make(map[siteKey]int)}
	j.stacks.simplify = b.byName
	scannedBefore := j.add(before, func(s *site) *usage { return &s.before })
	scannedAfter := j.add(after, func(s *site) *usage { return &s.now })

	p := process{Facts: "Stacks are matched by the names of their functions. Each side is the sum of your processes."}
	t, measures := compared.Totals, []int{live}
	leakedTotal := total{Name: "Leaked", Value: "unknown", Note: "not scanned in both runs"}
	if scannedBefore && scannedAfter {
		leakedTotal, measures = b.change("Leaked", t.Leaked, report.SizeWords), append(measures, leaked)
	}
	if !compared.LeaksOnly {
		measures = append(measures, peak, allocated, temporary)
	}
	p.Totals = []total{
		b.change("Peak", t.Peak, report.SizeWords), b.change("Allocated", t.Allocated, report.SizeWords),
		b.change("Allocations", t.Allocations, report.CountWords), leakedTotal, b.change("Live at end", t.Live, report.SizeWords),
	}
	p.Profile = b.profile(&j.stacks.Profile, j.sites, measures, limits{sites: maxSites}, true)
	if compared.LeaksOnly {
		p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
	}
	d := &document{Sampled: b.run.Sampled(), Processes: []process{p}, Stacks: b.encodeStacks()}
	d.Errors, d.Warnings = texts(compared.Errors...), texts(compared.Warnings...)
	commands := slices.Compact([]string{report.NewWording(before, o).Command(), report.NewWording(after, o).Command()})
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
	index  map[siteKey]int
}

// add puts a run on one side, and reports whether any of its processes was scanned.
func (j *joined) add(run *model.Run, side func(*site) *usage) (scanned bool) {
	for _, s := range sourcesOf(run) {
		copyCall := j.stacks.copier(s.profile)
		for _, from := range s.sites() {
			key := siteKey{copyCall(from.call), from.space}
			if _, known := j.index[key]; !known {
				j.index[key], j.sites = len(j.sites), append(j.sites, site{owner: owner{space: key.space}, call: key.call})
			}
			if s.End == model.Execed {
				from.now[live] = model.Amount{}
			}
			side(&j.sites[j.index[key]]).add(from.now)
		}
	}
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Scanned })
}

// byName keeps of a frame what survives a rebuild under another path. A frame with no name has only its library.
func (b *builder) byName(f model.Frame) model.Frame {
	simple := model.Frame{Function: funcname.Stable(f.Function, f.LinkageName), Own: f.Own}
	switch {
	case b.words.IsHook(f):
		simple.Module = "libmemtrack.so"
	case f.Function == "" && (f.Own || f.Module == ""):
		simple.Function = "(unnamed)"
	case f.Function == "":
		simple.Function = "(unnamed in " + b.words.Library(f) + ")"
	}
	return simple
}

func (b *builder) change(name string, c diff.Change, unit func(uint64) string) total {
	about := b.words.About()
	t := total{Name: name, Value: "unchanged", Note: about + unit(c.Old) + " → " + about + unit(c.New)}
	if c.Old == c.New {
		return t
	}
	difference, sign := c.New-c.Old, "+"
	if t.Tone = bad; c.New < c.Old {
		difference, sign, t.Tone = c.Old-c.New, "−", good
	}
	if t.Value = about + sign + unit(difference); c.Old > 0 {
		t.Note += " (" + sign + percent(difference, c.Old) + ")"
	}
	return t
}
