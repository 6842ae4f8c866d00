package page

import (
	"io"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/funcname"
	"memtrack/internal/report"
)

// Diff writes the page that compares two runs: a differential flame graph, and what grew and shrank.
func Diff(w io.Writer, before, after *model.Run, o report.Options) error {
	earlier, later := newBuilder(before, o), newBuilder(after, o)
	c := comparison{stacks: newTree(), index: make(map[siteKey]int), measures: []int{peak, allocated, temporary, leaked, live}}
	c.stacks.simplify = later.byName
	sumBefore := c.add(before, func(s *site) *usage { return &s.before })
	sumAfter := c.add(after, func(s *site) *usage { return &s.now })

	p := process{Facts: "Stacks are matched by their functions' names. Each side is the sum of your processes."}
	p.Profile = later.profile(&c.stacks.Profile, c.sites, c.measures, limits{sites: mostSites}, true)
	if c.partial {
		p.Profile.Note = onlyLeaks + " " + p.Profile.Note
	}
	d := &document{Sampled: before.Sampled() || after.Sampled()}
	mark := earlier
	if after.Sampled() {
		mark = later
	}
	if d.Sampled {
		d.Notes = []string{"~ marks an estimate from a sampled run. A small difference may be chance."}
	}
	for _, m := range c.measures {
		p.Totals = append(p.Totals, mark.change(m, sumBefore[m], sumAfter[m]))
	}
	errorsBefore, warningsBefore := earlier.problems("before: ")
	errorsAfter, warningsAfter := later.problems("after: ")
	d.Errors, d.Warnings = slices.Concat(errorsBefore, errorsAfter), slices.Concat(warningsBefore, warningsAfter)
	d.Processes, d.Stacks = []process{p}, later.encodeStacks()
	h := heading{"DIFF", p.Totals[0].Name + " " + p.Totals[0].Value, earlier.words.Command() + "  →  " + later.words.Command()}
	return writeFile(w, h.printable(later), d)
}

// A comparison joins the sites of two runs.
type comparison struct {
	stacks *tree
	sites  []site
	index  map[siteKey]int
	// measures are those that both runs know, and partial is set if one has only its leaks to show.
	measures []int
	partial  bool
}

type siteKey struct {
	call  int32
	space string
}

// add puts the user's processes on one side, and returns the sum of their heaps. A run that has none counts whole.
func (c *comparison) add(run *model.Run, side func(*site) *usage) (sum usage) {
	sources := sourcesOf(run)
	if slices.ContainsFunc(sources, func(s source) bool { return s.Own }) {
		sources = slices.DeleteFunc(sources, func(s source) bool { return !s.Own })
	}
	scanned := false
	for _, s := range sources {
		scanned, c.partial = scanned || s.Scanned, c.partial || s.Profile == nil
		sum.add(s.heapUsage())
		copyCall := c.stacks.copier(s.profile)
		for _, from := range s.sites() {
			key := siteKey{copyCall(from.call), from.space}
			if _, known := c.index[key]; !known {
				c.index[key], c.sites = len(c.sites), append(c.sites, site{owner: owner{space: key.space}, call: key.call})
			}
			side(&c.sites[c.index[key]]).add(from.now)
		}
	}
	c.measures = slices.DeleteFunc(c.measures, func(m int) bool { return m == leaked && !scanned || m < leaked && c.partial })
	return sum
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

func (b *builder) change(measure int, before, after model.Amount) total {
	names := [...]string{peak: "Peak", allocated: "Allocated", temporary: "Temporary", leaked: "Leaked", live: "Live at end"}
	t := total{Name: names[measure], Value: "unchanged", Note: b.size(before.Bytes) + " → " + b.size(after.Bytes)}
	difference, sign := after.Bytes-before.Bytes, "+"
	if t.Tone = bad; after.Bytes < before.Bytes {
		difference, sign, t.Tone = before.Bytes-after.Bytes, "−", good
	}
	if difference == 0 {
		t.Tone = ""
	} else if t.Value = b.words.About() + sign + b.words.Size(difference); before.Bytes > 0 {
		t.Note += " (" + sign + percent(difference, before.Bytes) + ")"
	}
	t.Note += "\n" + b.count(before.Blocks) + " → " + b.count(after.Blocks) + " blocks"
	return t
}
