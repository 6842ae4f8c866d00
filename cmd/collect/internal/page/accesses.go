package page

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// An accessBuilder makes the section of --accesses.
type accessBuilder struct{ *builder }

func (b accessBuilder) accesses() []block {
	a := b.run.Accesses
	if a == nil {
		return nil
	}
	blocks := []block{{Note: printable(accessSource(a)), Findings: []finding{}}, b.accessTable(a), locations(a)}
	for _, s := range a.Structs {
		blocks = append(blocks, block{
			Title: printable(s.Type),
			Note: fmt.Sprintf("%s, with %s of the samples. Each row is a cache line, if the object starts on one.",
				units.Size(s.Size), percent(s.Samples(), a.Samples)),
			Layout: layoutOf(&s),
		})
	}
	return append(blocks, b.untouched(a.Untouched), b.firstTouches(a.FirstTouches))
}

func accessSource(a *model.Accesses) string {
	if a.Source == model.SourceNone {
		return "No samples: the kernel allowed no source of them."
	}
	note := fmt.Sprintf("%s from the source %q, over all processes.", units.Plural(a.Samples, "sample"), a.Source)
	switch a.SharesOf {
	case model.OfAccesses:
		note += " Shares are of accesses."
	case model.OfTime:
		note += " Shares are of time: a slow access is sampled more often than a fast one."
	}
	if len(a.Unresolved) > 0 {
		note += " Further samples gave no address: " + words.Tally(a.Unresolved, units.Count) + "."
	}
	return note
}

// data names a variable or a site, and returns the site's stack.
func (b accessBuilder) data(d *model.Data) (cell, *stack) {
	if len(d.Stack) > 0 {
		return siteCell(d.Stack), b.stacks.show(d.Stack, false)
	}
	name := cmp.Or(d.Symbol, d.Detail, "unknown")
	if d.Function != "" {
		name += " in " + d.Function
	} else if d.Module != "" {
		name += " in " + filepath.Base(d.Module)
	}
	return textCell(name), nil
}

func siteCell(frames []model.Frame) cell {
	if len(frames) == 0 {
		return textCell(noStack.Function)
	}
	return textCell(words.SiteNames([][]model.Frame{frames})[0])
}

func (b accessBuilder) accessTable(a *model.Accesses) block {
	t := newTable("Site or variable", "Location", "Type", "Member", "Offset", "Loads", "Stores", "Share")
	withLevels := slices.ContainsFunc(a.Entries, func(e model.Access) bool { return len(e.Levels) > 0 })
	if withLevels {
		t.Columns = append(t.Columns, "Served by")
	}
	listed := a.Entries[:b.limit(len(a.Entries))]
	for _, e := range listed {
		name, stack := b.data(&e.Data)
		cells := []cell{
			name, textCell(string(e.Location)), textCell(e.Type), textCell(e.Member),
			exactCountCell(e.Offset), exactCountCell(e.Loads), exactCountCell(e.Stores), percentCell(e.Samples(), a.Samples),
		}
		if withLevels {
			cells = append(cells, textCell(words.Tally(e.Levels, units.Count)))
		}
		t.addWithStack(stack, cells...)
	}
	ranked := block{Table: t}
	if rest := len(a.Entries) - len(listed); rest > 0 {
		ranked.Note = notListed(units.Plural(rest, "smaller entry"))
	}
	return ranked
}

func locations(a *model.Accesses) block {
	samples := make(map[model.AccessLocation]uint64)
	for _, e := range a.Entries {
		samples[e.Location] += e.Samples()
	}
	t := newTable("Location", "Samples", "Share")
	for _, location := range slices.SortedFunc(maps.Keys(samples), func(x, y model.AccessLocation) int {
		return cmp.Or(cmp.Compare(samples[y], samples[x]), cmp.Compare(x, y))
	}) {
		t.add(textCell(string(location)), exactCountCell(samples[location]), percentCell(samples[location], a.Samples))
	}
	return block{Title: "By location", Table: t}
}

// layoutOf draws the lines in which a member starts or ends, which leaves out the middle of a long array.
// A member's samples are spread evenly over its bytes.
func layoutOf(s *model.HotStruct) *layout {
	const lineSize = model.CacheLine
	var hottest uint64
	var starts []uint64
	for _, m := range s.Members {
		hottest = max(hottest, m.Loads+m.Stores)
		starts = append(starts, m.Offset/lineSize*lineSize, (m.Offset+max(m.Size, 1)-1)/lineSize*lineSize)
	}
	slices.Sort(starts)
	l := &layout{LineSize: lineSize, Lines: []layoutLine{}}
	all := s.Samples()
	for _, start := range slices.Compact(starts) {
		line := layoutLine{Offset: start}
		samples := 0.0
		for _, m := range s.Members {
			// A flexible array has no size, and is drawn as one byte.
			size, touches := max(m.Size, 1), m.Loads+m.Stores
			from, to := max(m.Offset, start), min(m.Offset+size, start+lineSize)
			if from >= to {
				continue
			}
			samples += float64(touches) * units.Share(to-from, size)
			line.Pieces = append(line.Pieces, piece{
				Name: printable(m.Name), Start: from - start, Size: to - from, Heat: units.Share(touches, hottest),
				Detail: fmt.Sprintf("%s at offset %d: %s, %s, %s of the struct's samples", units.Size(m.Size), m.Offset,
					units.Plural(m.Loads, "load"), units.Plural(m.Stores, "store"), percent(touches, all)),
			})
		}
		line.Share = percent(uint64(samples*lineSize), all*lineSize)
		if line.Pieces != nil {
			l.Lines = append(l.Lines, line)
		}
	}
	return l
}

func (b accessBuilder) untouched(sites []model.UntouchedSite) block {
	t := newTable("Site", "Peak", "Live at end", "Page faults")
	for _, s := range sites {
		t.addWithStack(b.stacks.show(s.Stack, false), siteCell(s.Stack),
			b.sizeCell(s.PeakBytes).of(sites[0].PeakBytes), b.sizeCell(s.LiveBytes), exactCountCell(s.Faults))
	}
	const note = "A page fault shows that a block was touched at least once."
	return block{Title: "Large sites that no sample touched", Note: note, Table: t}
}

func (b accessBuilder) firstTouches(touches []model.FirstTouch) block {
	t := newTable("Site or variable", "Location", "Page faults")
	for _, touch := range touches[:b.limit(len(touches))] {
		name, stack := b.data(&touch.Data)
		t.addWithStack(stack, name, textCell(string(touch.Location)), exactCountCell(touch.Faults).of(touches[0].Faults))
	}
	return block{Title: "First touches", Table: t}
}
