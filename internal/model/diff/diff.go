// Package diff compares the heaps of two runs, by fingerprint. The JSON form of a [Comparison] is a published format:
// fields may be added, never changed.
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"memtrack/internal/model"
)

// Version is the version of the JSON form.
const Version = 1

// A Comparison says how a new run differs from an old one. Each side is the sum of the user's processes.
type Comparison struct {
	Version int `json:"diff_version"`
	// Verdict and MaxGrowth are set by [Comparison.Judge].
	Verdict   Verdict  `json:"verdict,omitempty"`
	MaxGrowth *float64 `json:"max_growth_percent,omitempty"`
	// Growth is the peak's growth in percent. It is nil if the peak grew from 0.
	Growth *float64 `json:"growth_percent"`
	Old    Side     `json:"old"`
	New    Side     `json:"new"`
	Totals Figures  `json:"totals"`
	// LeaksOnly is set if either run has no profile. Sites then come from the leaks, and have only Live and Leaked.
	LeaksOnly bool `json:"leaks_only"`
	// Sites lists the sites that changed, from the one that grew most to the one that shrank most.
	Sites []Site `json:"sites"`
	// Findings lists the defects whose counts changed.
	Findings []Finding `json:"findings,omitempty"`
	Errors   []string  `json:"errors,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A Verdict says whether the peak kept to its limit.
type Verdict string

// The verdicts.
const (
	Within Verdict = "within"
	Grown  Verdict = "grown"
	Error  Verdict = "error"
)

// A Side is one of the two runs.
type Side struct {
	Argv           []string `json:"argv"`
	Processes      int      `json:"processes"`
	SampleInterval uint64   `json:"sample_interval"`
	// Run has the processes that were compared, and no profiles if the comparison is of leaks only.
	Run *model.Run `json:"-"`
}

// A Change is one figure in both runs.
type Change struct {
	Old    uint64 `json:"old"`
	New    uint64 `json:"new"`
	Change int64  `json:"change"`
}

// Figures are the quantities that are compared.
type Figures struct {
	Peak        Change `json:"peak_bytes"`
	Live        Change `json:"live_bytes"`
	Leaked      Change `json:"leaked_bytes"`
	Allocated   Change `json:"allocated_bytes"`
	Allocations Change `json:"allocations"`
}

// Ranked lists the figures, the most important first.
func (f *Figures) Ranked() [5]*Change {
	return [...]*Change{&f.Peak, &f.Live, &f.Leaked, &f.Allocated, &f.Allocations}
}

// Leading returns the index in Ranked of the first figure that changed, or -1.
func (f *Figures) Leading() int {
	ranked := f.Ranked()
	return slices.IndexFunc(ranked[:], func(c *Change) bool { return c.Old != c.New })
}

// A Site is the allocations that share a fingerprint and a space.
type Site struct {
	Fingerprint string `json:"fingerprint"`
	// Space names a pool, whose objects are not part of the totals.
	Space string `json:"space,omitempty"`
	Figures
	StackCut bool `json:"stack_cut,omitempty"`
	// Stack is the heaviest of the site's stacks. It is from the new run if that has the site.
	Stack []model.Frame `json:"stack"`
}

// Compare compares two runs, without changing them.
func Compare(before, after *model.Run) *Comparison {
	c := &Comparison{Version: Version}
	if (before.Sweep == nil) != (after.Sweep == nil) {
		c.Warnings = append(c.Warnings, "only one run is a sweep, so what it found on error paths is not compared")
		before, after = plainRunOf(before), plainRunOf(after)
	}
	runs := [2]*model.Run{before.OfUser(), after.OfUser()}
	// The later runs of a sweep have no profiles.
	c.LeaksOnly = !hasProfile(runs[0]) || !hasProfile(runs[1]) || after.Sweep != nil
	if c.LeaksOnly {
		reachable := listsReachable(before) && listsReachable(after)
		runs = [2]*model.Run{leaksOf(runs[0], reachable), leaksOf(runs[1], reachable)}
	}
	c.Old, c.New = sideOf(runs[0]), sideOf(runs[1])
	t := tally{sites: map[siteKey]*sum{}}
	t.add(runs[0], oldSide)
	t.add(runs[1], newSide)
	c.Totals, c.Sites = t.result()
	if peak := c.Totals.Peak; peak.Old > 0 || peak.New == 0 {
		c.Growth = new(100 * float64(peak.Change) / float64(max(peak.Old, 1)))
	}
	c.warn(before, after)
	c.compareDefects(before, after)
	return c
}

// plainRunOf leaves out what a sweep has added to its plain run.
func plainRunOf(run *model.Run) *model.Run {
	plain := *run.Unswept()
	plain.Sweep = nil
	plain.Leaks = slices.DeleteFunc(slices.Clone(run.Leaks), func(l model.Leak) bool { return l.Injected.InSweep() })
	plain.Defects = slices.DeleteFunc(slices.Clone(run.Defects), func(d model.Defect) bool { return d.Injected.InSweep() })
	return &plain
}

func hasProfile(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Profile != nil })
}

func isReachable(leak model.Leak) bool { return leak.Kind == model.Reachable }

func listsReachable(run *model.Run) bool { return slices.ContainsFunc(run.Leaks, isReachable) }

// leaksOf drops the data that only one of the two runs might have, since its absence would look like a change.
func leaksOf(run *model.Run, keepReachable bool) *model.Run {
	bare := *run
	bare.Processes = slices.Clone(run.Processes)
	for i := range bare.Processes {
		bare.Processes[i].Profile = nil
	}
	bare.Leaks = slices.DeleteFunc(slices.Clone(run.Leaks), func(leak model.Leak) bool {
		return !keepReachable && isReachable(leak) || leak.IsAbandoned()
	})
	return &bare
}

func sideOf(run *model.Run) Side {
	argv := append([]string{}, run.Root().Argv...)
	return Side{Argv: argv, Processes: len(run.Unswept().Processes), SampleInterval: run.SampleInterval, Run: run}
}

func (c *Comparison) warn(before, after *model.Run) {
	for i, run := range []*model.Run{before, after} {
		for _, problem := range slices.Concat(run.Errors, run.Warnings) {
			c.Warnings = append(c.Warnings, [...]string{"old run: ", "new run: "}[i]+problem)
		}
	}
	if c.Old.Processes != c.New.Processes {
		const warning = "the figures are sums over processes, whose number went from %d to %d"
		c.Warnings = append(c.Warnings, fmt.Sprintf(warning, c.Old.Processes, c.New.Processes))
	}
	if before.Sampled() || after.Sampled() {
		warning := "the figures of a sampled run are estimates, so a small change may be chance"
		if noise := math.Hypot(margin(c.Old.Run), margin(c.New.Run)); noise > 0 && c.Totals.Peak.Old > 0 {
			warning += fmt.Sprintf(": for the peak, up to about %.1f%%", 100*noise/float64(c.Totals.Peak.Old))
		}
		c.Warnings = append(c.Warnings, warning)
	}
}

// margin is half the width of the 95% interval of the run's peak.
func margin(run *model.Run) (bytes float64) {
	for _, process := range run.Processes {
		if process.Intervals != nil {
			peak := process.Intervals.PeakBytes
			bytes = math.Hypot(bytes, (float64(peak.High)-float64(peak.Low))/2)
		}
	}
	return bytes
}

// Judge sets the verdict for a limit on the peak's growth, in percent. Each of doubts says why a run cannot be trusted,
// and makes the verdict an error.
func (c *Comparison) Judge(maxGrowth float64, doubts []string) {
	c.MaxGrowth, c.Errors, c.Verdict = &maxGrowth, doubts, Within
	if len(doubts) > 0 {
		c.Verdict = Error
	} else if c.Growth == nil || *c.Growth > maxGrowth {
		c.Verdict = Grown
	}
}

func compareSites(a, b Site) int {
	first, second := a.Ranked(), b.Ranked()
	for i := range first {
		if order := cmp.Compare(second[i].Change, first[i].Change); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(a.Fingerprint, b.Fingerprint), cmp.Compare(a.Space, b.Space))
}
