package text

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

const (
	// Unless every entry is asked for, the report leaves out data and structs with smaller shares of the samples.
	minAccessShare  = 0.005
	minStructShare  = 0.03
	picturedStructs = 3
	otherAccessRows = 5
	accessBarWidth  = 20
	dataColumn      = 40
)

var sourceWords = map[model.AccessSource]string{
	model.SourcePEBS: "PEBS", model.SourceIBS: "IBS", model.SourceTimer: "a timer",
	model.SourceMixed: "several sources",
}

var shareWords = map[model.AccessShare]string{
	model.OfAccesses: "shares are of accesses",
	model.OfTime:     "shares are of time, so a slow access weighs more",
}

// An accessPrinter prints the sections of --accesses.
type accessPrinter struct {
	p *printer
	// samples counts those of the whole run.
	samples uint64
	mark    units.Mark
}

func printAccesses(p *printer, run *model.Run) {
	a := run.Accesses
	if a == nil || a.Source == model.SourceNone {
		return
	}
	source := cmp.Or(sourceWords[a.Source], string(a.Source))
	shares := cmp.Or(shareWords[a.SharesOf], "shares mix time and accesses")
	samples := units.Plural(a.Samples, "sample")
	p.paragraph(span{bold, "Accesses:"}, span{plain, " " + samples + " by " + source + "; " + shares})
	t := accessPrinter{p, a.Samples, run.Mark()}
	t.accessTable(a)
	t.p.fact("  not resolved", words.Tally(a.Unresolved, units.Count))
	for i := range a.Structs[:t.fewer(len(a.Structs), picturedStructs)] {
		if s := &a.Structs[i]; t.hasShare(s.Samples(), minStructShare) {
			t.structPicture(s)
		}
	}
	t.untouched(a.Untouched)
	t.firstTouches(a.FirstTouches)
}

func (t accessPrinter) listsEverything() bool { return t.p.options.MaxEntries < 0 }

// fewer returns how many of count entries to list: at most limit, unless --max-entries asks for all.
func (t accessPrinter) fewer(count, limit int) int {
	if t.listsEverything() {
		return count
	}
	return min(t.p.options.Limit(count), limit)
}

func (t accessPrinter) hasShare(samples uint64, minShare float64) bool {
	return t.listsEverything() || float64(samples) >= minShare*float64(t.samples)
}

func shareOf(part, whole uint64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

func (t accessPrinter) accessTable(a *model.Accesses) {
	if len(a.Entries) == 0 {
		t.p.line(span{plain, "  None of your programs ran long enough to be sampled."})
		return
	}
	var names []string
	width, rest := len("data"), a.Samples
	for i := range t.p.options.Limit(len(a.Entries)) {
		if i > 0 && !t.hasShare(a.Entries[i].Samples(), minAccessShare) {
			break
		}
		names = append(names, words.Printable(accessWords(&a.Entries[i])))
		width = max(width, min(dataColumn, utf8.RuneCountInString(names[i])))
	}
	const columns = "  %6s %8s %8s  %-8s  %-*s  %s"
	t.p.linef(dim, columns, "share", "loads", "stores", "location", width, "data", "from")
	origins := dataOrigins(a.Entries[:len(names)], func(e *model.Access) model.Data { return e.Data })
	for i, name := range names {
		e := &a.Entries[i]
		row := fmt.Sprintf(columns, shareOf(e.Samples(), a.Samples), units.Count(e.Loads), units.Count(e.Stores),
			e.Location, width, name, origins[i])
		t.p.line(span{plain, strings.TrimRight(row, " ")})
		levels := words.Tally(e.Levels, func(n uint64) string { return shareOf(n, e.Samples()) })
		t.p.fact(strings.Repeat(" ", 28)+"served by", levels)
		rest -= min(rest, e.Samples())
	}
	if more := len(a.Entries) - len(names); more > 0 {
		t.p.linef(dim, "  %6s in %s"+listsAll, shareOf(rest, a.Samples), units.Plural(more, "more entry"))
	}
}

// accessWords gives "struct node.next", "table (long)" or "config.depth (struct config)".
func accessWords(e *model.Access) string {
	const maxType = 60
	kind := words.Shorten(e.Type, maxType)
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
	origins := words.SiteNames(stacks)
	for i := range rows {
		switch d := dataOf(&rows[i]); {
		case origins[i] != "":
		case d.Function != "":
			origins[i] = funcname.Brief(d.Function)
		case d.Module != "":
			origins[i] = filepath.Base(d.Module)
		}
	}
	return origins
}

// structPicture draws a struct's members by cache line, and folds each stretch that no sample touched.
func (t accessPrinter) structPicture(s *model.HotStruct) {
	var hottest uint64
	for _, m := range s.Members {
		hottest = max(hottest, m.Loads+m.Stores)
	}
	cacheLines := units.Plural((s.Size+model.CacheLine-1)/model.CacheLine, "cache line")
	facts := fmt.Sprintf(": %s in %s, %s of the samples", units.Size(s.Size), cacheLines, shareOf(s.Samples(), t.samples))
	t.p.paragraph(span{bold, s.Type}, span{plain, facts})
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
		row := fmt.Sprintf("  %-10s %6s %9s  ", lines, fmt.Sprint("+", first.Offset), units.Size(end-min(end, first.Offset)))
		if samples == 0 {
			t.p.linef(dim, "%s%-*s %6s  %s", row, accessBarWidth, ".", "", name)
		} else {
			bar := strings.Repeat("#", max(1, int(accessBarWidth*float64(samples)/float64(hottest))))
			t.p.linef(plain, "%s%-*s %6s  %s", row, accessBarWidth, bar, shareOf(samples, s.Samples()), name)
		}
		rest = rest[count:]
	}
}

func (t accessPrinter) untouched(sites []model.UntouchedSite) {
	if len(sites) == 0 {
		return
	}
	t.p.paragraph(span{bold, "Not seen touched:"}, span{plain, " no sample fell in the blocks of these sites"})
	sites = sites[:t.fewer(len(sites), otherAccessRows)]
	origins := dataOrigins(sites, func(site *model.UntouchedSite) model.Data { return model.Data{Stack: site.Stack} })
	for i, site := range sites {
		t.p.line(span{plain, fmt.Sprintf("  %9s  %s", t.mark.Size(site.PeakBytes), origins[i])},
			span{dim, "  (" + units.Plural(site.Faults, "page fault") + ")"})
	}
}

// firstTouches leaves out the few faults that any program has as it starts.
func (t accessPrinter) firstTouches(touches []model.FirstTouch) {
	const minFaults = 256
	touches = touches[:t.fewer(len(touches), otherAccessRows)]
	origins := dataOrigins(touches, func(touch *model.FirstTouch) model.Data { return touch.Data })
	for i := range touches {
		touch := &touches[i]
		if touch.Faults < minFaults && !t.listsEverything() {
			return
		}
		if i == 0 {
			t.p.paragraph(span{bold, "First touches:"}, span{plain, " page faults, which are no part of the shares"})
		}
		what := strings.TrimSpace(cmp.Or(touch.Symbol, touch.Detail) + "  " + origins[i])
		row := fmt.Sprintf("  %9s  %-6s  %s", units.Count(touch.Faults), touch.Location, what)
		t.p.line(span{plain, strings.TrimRight(row, " ")})
	}
}
