package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"memtrack/internal/model"
)

const (
	// Unless every entry is asked for, the report leaves out what has less than this share of the samples.
	minAccessShare  = 0.005
	minStructShare  = 0.03
	picturedStructs = 3
	otherAccessRows = 5
	accessBarWidth  = 20
	dataColumn      = 40
)

var sourceWords = map[model.AccessSource]string{
	model.SourcePEBS: "PEBS", model.SourceIBS: "IBS", model.SourceTimer: "a timer", model.SourceMixed: "several sources",
}

var shareWords = map[model.AccessShare]string{
	model.OfAccesses: "shares are of accesses",
	model.OfTime:     "shares are of time, so a slow access weighs more",
}

func (t *textReport) accesses() {
	a := t.run.Accesses
	if a == nil || a.Source == model.SourceNone {
		return
	}
	t.line()
	t.line(span{bold, "Accesses:"}, span{plain, fmt.Sprintf(" %s by %s; %s", plural(a.Samples, "sample"),
		cmp.Or(sourceWords[a.Source], string(a.Source)), cmp.Or(shareWords[a.SharesOf], "shares mix time and accesses"))})
	t.accessTable(a)
	t.fact("  not resolved", countWords(a.Unresolved, commas))
	for i := range a.Structs[:t.fewer(len(a.Structs), picturedStructs)] {
		if s := &a.Structs[i]; t.hasShare(s.Samples(), minStructShare) {
			t.structPicture(s)
		}
	}
	t.untouched(a.Untouched)
	t.firstTouches(a.FirstTouches)
}

func (t *textReport) listsEverything() bool { return t.options.MaxEntries < 0 }

// fewer applies the cap on entries, and a lower one unless every entry is asked for.
func (t *textReport) fewer(count, most int) int {
	if t.listsEverything() {
		return count
	}
	return min(t.options.limit(count), most)
}

func (t *textReport) hasShare(samples uint64, least float64) bool {
	return t.listsEverything() || float64(samples) >= least*float64(t.run.Accesses.Samples)
}

func shareOf(part, whole uint64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// countWords lists counts by name, the largest first.
func countWords(counts map[string]uint64, figure func(uint64) string) string {
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	for i, name := range names {
		names[i] = figure(counts[name]) + " " + strings.ReplaceAll(name, "_", " ")
	}
	return strings.Join(names, ", ")
}

func (t *textReport) accessTable(a *model.Accesses) {
	if len(a.Entries) == 0 {
		t.line(span{plain, "  None of your programs ran long enough to be sampled."})
		return
	}
	var names []string
	width, rest := len("data"), a.Samples
	for i := range a.Entries[:t.options.limit(len(a.Entries))] {
		if e := &a.Entries[i]; i == 0 || t.hasShare(e.Samples(), minAccessShare) {
			names = append(names, printable(accessWords(e)))
			width = max(width, min(dataColumn, utf8.RuneCountInString(names[i])))
		} else {
			break
		}
	}
	const columns = "  %6s %8s %8s  %-8s  %-*s  %s"
	t.line(span{dim, fmt.Sprintf(columns, "share", "loads", "stores", "location", width, "data", "from")})
	origins := dataOrigins(a.Entries[:len(names)], func(e *model.Access) model.Data { return e.Data })
	for i, name := range names {
		e := &a.Entries[i]
		row := fmt.Sprintf(columns, shareOf(e.Samples(), a.Samples), commas(e.Loads), commas(e.Stores), e.Location, width, name, origins[i])
		t.line(span{plain, strings.TrimRight(row, " ")})
		t.fact(strings.Repeat(" ", 28)+"served by", countWords(e.Levels, func(n uint64) string { return shareOf(n, e.Samples()) }))
		rest -= min(rest, e.Samples())
	}
	if more := len(a.Entries) - len(names); more > 0 {
		t.line(span{dim, fmt.Sprintf("  %6s in %s (--max-entries all lists them)", shareOf(rest, a.Samples), plural(more, "more entry"))})
	}
}

// accessWords gives "struct node.next", "table (long)" or "config.depth (struct config)".
func accessWords(e *model.Access) string {
	const maxType = 60
	kind := shorten(e.Type, maxType)
	name := cmp.Or(e.Symbol, kind, e.Detail, "unknown type")
	if e.Member != "" {
		name += "." + e.Member
	} else if e.Offset != 0 {
		name += fmt.Sprintf(" +%d", e.Offset)
	}
	switch {
	case e.Symbol != "" && kind != "":
		name += " (" + kind + ")"
	case e.Symbol == "" && kind != "" && e.Detail != "":
		name += " (" + e.Detail + ")"
	}
	return name
}

// dataOrigins says where the data of each row of a table was allocated or defined.
func dataOrigins[Row any](rows []Row, dataOf func(*Row) model.Data) []string {
	stacks := make([][]model.Frame, len(rows))
	for i := range rows {
		stacks[i] = dataOf(&rows[i]).Stack
	}
	origins := siteNames(stacks)
	for i := range rows {
		switch d := dataOf(&rows[i]); {
		case origins[i] != "":
		case d.Function != "":
			origins[i] = briefName(d.Function)
		case d.Module != "":
			origins[i] = filepath.Base(d.Module)
		}
	}
	return origins
}

// structPicture draws a struct's members by cache line, and folds each stretch that no sample touched.
func (t *textReport) structPicture(s *model.HotStruct) {
	var hottest uint64
	for _, m := range s.Members {
		hottest = max(hottest, m.Loads+m.Stores)
	}
	t.line()
	t.line(span{bold, s.Type}, span{plain, fmt.Sprintf(": %s in %s, %s of the samples", size(s.Size),
		plural((s.Size+model.CacheLine-1)/model.CacheLine, "cache line"), shareOf(s.Samples(), t.run.Accesses.Samples))})
	previous := ""
	for rest := s.Members; len(rest) > 0; {
		first, count := rest[0], 1
		samples, line := first.Loads+first.Stores, first.Offset/model.CacheLine
		for samples == 0 && count < len(rest) && rest[count].Loads+rest[count].Stores == 0 {
			count++
		}
		if count <= 2 || t.listsEverything() {
			count = 1
		}
		name, end := first.Name, rest[count-1].Offset+rest[count-1].Size
		if count > 1 {
			name += " ... " + rest[count-1].Name
		}
		lines := fmt.Sprint("line ", line)
		if last := (max(end, 1) - 1) / model.CacheLine; last > line {
			lines += fmt.Sprint("-", last)
		}
		if lines == previous {
			lines = ""
		} else {
			previous = lines
		}
		row := fmt.Sprintf("  %-10s %6s %9s  ", lines, fmt.Sprint("+", first.Offset), size(end-min(end, first.Offset)))
		if samples == 0 {
			t.line(span{dim, fmt.Sprintf("%s%-*s %6s  %s", row, accessBarWidth, ".", "", name)})
		} else {
			bar := strings.Repeat("#", max(1, int(accessBarWidth*float64(samples)/float64(hottest))))
			t.line(span{plain, fmt.Sprintf("%s%-*s %6s  %s", row, accessBarWidth, bar, shareOf(samples, s.Samples()), name)})
		}
		rest = rest[count:]
	}
}

func (t *textReport) untouched(sites []model.UntouchedSite) {
	if len(sites) == 0 {
		return
	}
	t.line()
	t.line(span{bold, "Not seen touched:"}, span{plain, " no sample fell in the blocks of these sites"})
	sites = sites[:t.fewer(len(sites), otherAccessRows)]
	origins := dataOrigins(sites, func(site *model.UntouchedSite) model.Data { return model.Data{Stack: site.Stack} })
	for i, site := range sites {
		t.line(span{plain, fmt.Sprintf("  %9s  %s", about(t.run.Sampled())+size(site.PeakBytes), origins[i])},
			span{dim, "  (" + plural(site.Faults, "page fault") + ")"})
	}
}

// firstTouches leaves out the few faults that any program has as it starts.
func (t *textReport) firstTouches(touches []model.FirstTouch) {
	const minFaults = 256
	touches = touches[:t.fewer(len(touches), otherAccessRows)]
	origins := dataOrigins(touches, func(touch *model.FirstTouch) model.Data { return touch.Data })
	for i := range touches {
		touch := &touches[i]
		if touch.Faults < minFaults && !t.listsEverything() {
			return
		}
		if i == 0 {
			t.line()
			t.line(span{bold, "First touches:"}, span{plain, " page faults, which are no part of the shares"})
		}
		what := strings.TrimSpace(cmp.Or(touch.Symbol, touch.Detail) + "  " + origins[i])
		t.line(span{plain, strings.TrimRight(fmt.Sprintf("  %9s  %-6s  %s", commas(touch.Faults), touch.Location, what), " ")})
	}
}
