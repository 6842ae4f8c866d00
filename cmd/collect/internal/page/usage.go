package page

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

func (b processBuilder) processSections(s source) []section {
	return slices.Concat(
		sectionOf("Steady growth", b.steadyGrowth(s.profile)),
		sectionOf("Loops", loopCharts(s.Loops)...),
		sectionOf("Owners", b.actors(s.Process), b.spaces(s.Spaces)),
		sectionOf("Roots", b.retainers(s.Process)),
		sectionOf("Inventory", b.inventory(s.Inventory)...),
	)
}

// steadyGrowth lists the stacks that grow fastest with time. The table of sites has them all.
func (b processBuilder) steadyGrowth(profile *model.Profile) block {
	const maxStacks = 20
	growing := model.SumSites(profile.Sites, func(s *model.Site) (model.StackKey, bool) {
		return model.StackKey{Call: s.Call, Space: s.Space}, s.Growth > 0 && usageOf(s) != usage{}
	}, nil)
	slices.SortStableFunc(growing, func(a, b model.SiteSum[model.StackKey]) int { return cmp.Compare(b.Growth, a.Growth) })
	list := block{
		Note: "The live bytes of these sites kept rising after the warm-up, whether or not the program can still reach them.",
	}
	for _, sum := range growing[:min(len(growing), maxStacks)] {
		list.Findings = append(list.Findings, finding{
			Title: b.mark.Size(sum.Growth) + " more each second", Tone: warn,
			Details: printables(b.mark.Blocks(sum.Live.Bytes, sum.Live.Blocks)+" live at the end", inSpace(sum.Key.Space)),
			Traces:  b.only(profile.Stack(sum.Key.Call)),
		})
	}
	return list
}

func loopCharts(loops []model.Loop) (blocks []block) {
	for _, loop := range loops {
		if len(loop.Live) == 0 {
			continue
		}
		c := &chart{Axis: "iterations", Series: []series{{Name: "Heap after the iteration", Style: "heap"}}}
		for _, end := range loop.Live {
			c.X = append(c.X, float64(end.Iteration))
			c.Series[0].Y = append(c.Series[0].Y, end.Bytes)
		}
		title := printable(loop.Name) + ", " + units.Plural(loop.Iterations, "iteration")
		blocks = append(blocks, block{Title: title, Chart: c})
	}
	return blocks
}

// actors is empty for a lone thread, whose figures are the process's.
func (b processBuilder) actors(p *model.Process) block {
	if len(p.Actors) == 1 && p.Actors[0].Thread {
		return block{}
	}
	t := newTable("Name", "Kind", "Own peak", "Live at end")
	for _, actor := range p.Actors {
		kind := "actor"
		if actor.Thread {
			kind = "thread"
		}
		t.add(textCell(actor.Name), textCell(kind),
			b.sizeCell(actor.PeakBytes).of(p.PeakBytes), b.sizeCell(actor.LiveBytes).of(p.LiveBytes))
	}
	const note = "A block belongs to whoever allocated it. Each has its peak at its own time, so peaks do not add up."
	return block{Title: "Threads and actors", Note: note, Table: t}
}

func (b processBuilder) spaces(spaces []model.Space) block {
	t := newTable("Name", "Peak", "Allocated", "Allocations", "Frees", "Live at end", "Live objects")
	for _, s := range spaces {
		t.add(textCell(s.Name), b.sizeCell(s.PeakBytes), b.sizeCell(s.AllocatedBytes),
			b.countCell(s.Allocations), b.countCell(s.Frees), b.sizeCell(s.LiveBytes), b.countCell(s.LiveBlocks))
	}
	const note = "A pool's objects lie inside memory that is counted already, so they are no part of the heap's totals."
	return block{Title: "Pools", Note: note, Table: t}
}

func chainOf(links []model.Link) *chain {
	if len(links) == 0 {
		return nil
	}
	c := &chain{Title: "Held by"}
	if links[0].Kind == model.CycleLink {
		c.Title = "Held only by"
	}
	for _, step := range words.ChainSteps(links) {
		if rest, ok := strings.CutPrefix(step, "-> ... -> "); ok {
			step = "→ … → " + rest
		} else if rest, ok := strings.CutPrefix(step, "-> "); ok {
			step = "→ " + rest
		}
		c.Links = append(c.Links, printable(step))
	}
	return c
}

func (b processBuilder) retainers(p *model.Process) block {
	var whole uint64
	for _, r := range p.Retainers {
		whole += r.Bytes + r.SharedBytes
	}
	t := newTable("Root", "Module", "Keeps alive", "Blocks", "Shared")
	for _, r := range p.Retainers {
		module := ""
		if r.Module != "" {
			module = filepath.Base(r.Module)
		}
		t.add(textCell(words.Root(r.Root)), textCell(module),
			b.sizeCell(r.Bytes).of(whole), b.countCell(r.Blocks), b.sizeCell(r.SharedBytes))
	}
	const note = "What each root alone keeps alive. " +
		"Bytes that several roots lead to are shared, and shown beside the nearest."
	return block{Note: note, Table: t}
}
