package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"memtrack/internal/model"
)

// A gate is an overrun or a growth, worded for any format.
type gate struct {
	rule, title string
	failing     bool
	process     int
	fingerprint string
	// stack is the one to point at.
	stack []model.Frame
}

func isOpenGrowth(g *model.Growth) bool { return g.Gating || g.Own && g.SuppressedBy == "" }

func openGrowth(run *model.Run) []model.Growth {
	return slices.DeleteFunc(slices.Clone(run.Growth), func(g model.Growth) bool { return !isOpenGrowth(&g) })
}

func (s summary) growthGate(g *model.Growth) gate {
	rate := strconv.FormatFloat(g.BytesPerIteration, 'f', -1, 64) + " B"
	if g.BytesPerIteration >= 1000 {
		rate = size(uint64(math.Round(g.BytesPerIteration)))
	}
	title := fmt.Sprintf("grows by %s%s an iteration of %q", about(s.run.Sampled()), rate, g.Loop)
	return gate{ruleGrowth, title, g.Gating, g.Process, g.Fingerprint, g.Stack}
}

func (s summary) overrunGate(o *model.Overrun) gate {
	g := gate{rule: ruleBudget, failing: true, process: o.Process, fingerprint: string(o.Budget)}
	if g.title = fmt.Sprintf("%s%s, over --max-allocations %s", about(s.run.Sampled()), plural(o.Actual, "allocation"), commas(o.Limit)); o.Budget == model.PeakBudget {
		g.title = fmt.Sprintf("peak of %s%s, %s over --max-peak %s", about(s.run.Sampled()), size(o.Actual), size(o.Actual-o.Limit), size(o.Limit))
	}
	if len(o.Sites) > 0 {
		g.stack = o.Sites[0].Stack
	}
	return g
}

// gates lists the overruns, and then the growth that is the user's to fix.
func (s summary) gates() (list []gate) {
	for i := range s.run.Overruns {
		list = append(list, s.overrunGate(&s.run.Overruns[i]))
	}
	for _, g := range openGrowth(s.run) {
		list = append(list, s.growthGate(&g))
	}
	return list
}

// failedGates words them for a headline.
func (s summary) failedGates() (parts []string) {
	if len(s.run.Overruns) > 0 {
		parts = append(parts, plural(len(s.run.Overruns), "budget")+" exceeded")
	}
	if gating := slices.DeleteFunc(openGrowth(s.run), func(g model.Growth) bool { return !g.Gating }); len(gating) > 0 {
		parts = append(parts, plural(len(gating), "growing site"))
	}
	return parts
}

// inProcess names a process where the run has several of the user's.
func (s summary) inProcess(id int) string {
	if process := s.processes[id]; process != nil && s.own > 1 {
		return fmt.Sprintf("  in %s (pid %d)", commandOf(process), process.PID)
	}
	return ""
}

func (t *textReport) more(count int, noun string) {
	if count > 0 {
		t.line(span{dim, fmt.Sprintf("  ... %s (--max-entries all lists them)", plural(count, "more "+noun))})
	}
}

func (t *textReport) overruns() {
	shown := t.options.limit(len(t.run.Overruns))
	for _, o := range t.run.Overruns[:shown] {
		t.line()
		t.line(span{red, "[budget]"}, span{plain, " "}, span{bold, t.overrunGate(&o).title}, span{plain, t.inProcess(o.Process)})
		for _, site := range o.Sites {
			part := site.Bytes
			if o.Budget == model.AllocationsBudget {
				part = site.Blocks
			}
			amount := tally{bytes: amount{value: site.Bytes}, blocks: amount{value: site.Blocks}}.words(t.run.Sampled())
			t.line(span{bold, fmt.Sprintf("  %.0f%%  %s", 100*float64(part)/float64(max(o.Actual, 1)), amount)}, span{dim, "  id " + site.Fingerprint})
			t.stack(site.Stack, false)
		}
	}
	t.more(len(t.run.Overruns)-shown, "exceeded budget")
}

func (t *textReport) growth() {
	open := openGrowth(t.run)
	shown := t.options.limit(len(open))
	for _, g := range open[:shown] {
		colour, pool := yellow, ""
		if g.Gating {
			colour = red
		}
		if g.Space != "" {
			pool = fmt.Sprintf(", in the space %q", g.Space)
		}
		t.line()
		t.line(span{colour, "[growth]"}, span{plain, " "}, span{bold, t.growthGate(&g).title}, span{plain, t.inProcess(g.Process)}, span{dim, "  id " + g.Fingerprint})
		t.line(span{plain, fmt.Sprintf("    %s%s left after %s%s", about(t.run.Sampled()), size(g.LiveBytes), plural(g.Iterations, "iteration"), pool)})
		t.stack(g.Stack, g.StackCut)
		t.heldBy(g.HeldBy)
	}
	if t.more(len(open)-shown, "growing site"); len(open) > 0 && !open[0].Gating {
		t.line(span{dim, "  --fail-on growth makes this fail the run"})
	}
}

// usage lists the loops, actors and spaces of the processes that have named any.
func (t *textReport) usage() {
	sign := about(t.run.Sampled())
	for _, p := range t.run.Processes {
		var rows []string
		for _, loop := range p.Loops {
			row := fmt.Sprintf("loop %q: %s", loop.Name, plural(loop.Iterations, "iteration"))
			if n := len(loop.Live); n > 0 {
				first, last := loop.Live[0], loop.Live[n-1]
				row += fmt.Sprintf(", %s%s live after %s of them and %s%s after the last", sign, size(first.Bytes), commas(first.Iteration), sign, size(last.Bytes))
			}
			rows = append(rows, row)
		}
		for _, s := range p.Spaces {
			rows = append(rows, fmt.Sprintf("space %q: %s%s (%s), %s, peak %s, %s left", s.Name, sign,
				plural(s.Allocations, "allocation"), size(s.AllocatedBytes), plural(s.Frees, "free"), size(s.PeakBytes), size(s.LiveBytes)))
		}
		if slices.ContainsFunc(p.Actors, func(a model.Actor) bool { return !a.Thread }) {
			for _, a := range p.Actors {
				name := a.Name
				if !a.Thread {
					name = fmt.Sprintf("actor %q", a.Name)
				}
				rows = append(rows, fmt.Sprintf("%s: peak %s%s, %s%s left", name, sign, size(a.PeakBytes), sign, size(a.LiveBytes)))
			}
		}
		if p.Own {
			t.capped(rows, func(row string) { t.line(span{dim, row + t.inProcess(p.ID)}) })
		}
	}
}
