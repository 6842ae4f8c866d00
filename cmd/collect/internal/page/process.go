package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A source is a process with its profile, which is made from its leaks if none was kept.
type source struct {
	*model.Process
	profile *model.Profile
	// measures are those that the profile knows.
	measures []int
	// heap has the sums of the profile's sites. Its Leaked includes leaks that the run does not list.
	heap model.Site
}

func sourcesOf(run *model.Run) []source {
	sources := make([]source, len(run.Processes))
	for i, profile := range run.Profiles() {
		p := &run.Processes[i]
		s := source{Process: p, profile: profile, measures: []int{live}}
		if p.Profile != nil {
			s.measures = []int{peak, allocated, temporary, live}
		}
		if slices.ContainsFunc(profile.Sites, func(site model.Site) bool { return site.OwnPeak.Blocks > 0 }) {
			s.measures = append(s.measures, ownPeak)
		}
		if p.Scanned {
			s.measures = append(s.measures, leaked)
		}
		s.heap = profile.HeapTotal()
		sources[i] = s
	}
	return sources
}

// lacksPoolPeaks reports whether the process has pools, but its profile does not say what each held at its own peak.
func (s source) lacksPoolPeaks() bool {
	return len(s.Spaces) > 0 && !slices.Contains(s.measures, ownPeak)
}

// sites returns the rows of the profile. It leaves out the empty sites, which a forked process has only inherited.
func (s source) sites() (all []site) {
	for i := range s.profile.Sites {
		from := &s.profile.Sites[i]
		row := site{owner: owner{space: from.Space}, call: from.Call, growth: from.Growth, now: usageOf(from)}
		if from.Actor >= 0 && int(from.Actor) < len(s.profile.Actors) {
			row.actor = s.profile.Actors[from.Actor].Name
		}
		if row.now != (usage{}) {
			all = append(all, row)
		}
	}
	return all
}

// A processBuilder makes the parts of the page that change with the chosen process.
type processBuilder struct {
	*builder
	// lost is keyed by a process's id.
	lost map[int]lostHeap
}

func (b processBuilder) processes() (processes []process) {
	sources := sourcesOf(b.run)
	var siteCounts, momentCounts []int
	for _, s := range sources {
		siteCounts = append(siteCounts, len(s.profile.Sites))
		momentCounts = append(momentCounts, len(s.profile.Timeline))
	}
	limit := limits{
		sites:   fairShare(siteCounts, maxSites),
		quoted:  fairShare(siteCounts, quotedSites),
		moments: min(maxPoints, fairShare(momentCounts, maxMoments)),
	}
	for _, s := range sources {
		const maxCommandLength = 400
		command := printable(words.Shorten(words.CommandLine(words.Argv(s.Process)), maxCommandLength))
		p := process{Command: command, Facts: factsOf(s), Totals: b.totals(s), Sections: b.processSections(s)}
		if len(sources) > 1 {
			p.Name = printable(strings.TrimPrefix(words.InProcess(s.Process), "in "))
			p.Parent, p.Row = b.parentOf(s.Process), b.pickerRow(s)
		}
		p.Profile = b.stacks.profile(s.profile, s.sites(), s.measures, limit, false)
		p.Profile.Timeline = timeline(s.profile, s.PeakBytes, limit.moments)
		p.Profile.Sizes = histogram(s.profile.Sizes)
		if s.Profile == nil {
			p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
		} else if (len(s.Spaces) > 0 || len(p.Profile.Actors) > 1) && !slices.Contains(s.measures, ownPeak) {
			p.Profile.Notes = append(p.Profile.Notes, noOwnPeaks)
		}
		processes = append(processes, p)
	}
	return processes
}

const onlyLeaks = "Only the blocks that a report lists as leaks have stacks here. " +
	"For the whole heap, make the page from a recording (--record)."

const noOwnPeaks = "This recording has the sites at the heap's peak only. " +
	"For the peak of a pool or a thread, see Owners, or record again."

// firstProcess picks the process that failed the run, or else the user's with the highest peak.
func firstProcess(run *model.Run) int {
	failed := make(map[int]bool)
	for _, f := range run.Findings() {
		if model.IsGating(f) {
			failed[f.Common().Process] = true
		}
	}
	standing := func(p *model.Process) int {
		switch {
		case failed[p.ID]:
			return 2
		case p.Own:
			return 1
		}
		return 0
	}
	first := 0
	for i := range run.Processes {
		p, best := &run.Processes[i], &run.Processes[first]
		if cmp.Or(cmp.Compare(standing(p), standing(best)), cmp.Compare(p.PeakBytes, best.PeakBytes)) > 0 {
			first = i
		}
	}
	return first
}

func factsOf(s source) string {
	facts := []string{"pid " + strconv.Itoa(s.PID), ending(s.Process)}
	if s.profile.Elapsed > 0 {
		facts[1] += " after " + duration(s.profile.Elapsed)
	}
	if !s.Own {
		facts = append(facts, "not yours")
	}
	return strings.Join(facts, " · ")
}

// ending says how a process ended.
func ending(p *model.Process) string {
	switch {
	case p.End == model.Running:
		return "still running"
	case p.End == model.Execed:
		return "replaced by exec"
	case p.End == model.Signaled && p.Signal != 0:
		return "killed by " + model.SignalName(p.Signal)
	case p.End == model.Signaled:
		return "killed"
	case p.Status != nil:
		return "exit status " + units.Count(uint64(*p.Status))
	}
	return "exited"
}

func duration(d time.Duration) string {
	switch {
	case d < 999*time.Millisecond:
		return fmt.Sprintf("%.3g ms", d.Round(10*time.Microsecond).Seconds()*1000)
	case d < 10*time.Minute:
		return fmt.Sprintf("%.3g s", d.Seconds())
	case d < 3*time.Hour:
		return fmt.Sprintf("%.3g min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// parentOf returns the index of a process's parent. That must be an earlier one, so that no file can make a cycle.
func (b processBuilder) parentOf(p *model.Process) *int {
	if p.Parent == nil {
		return nil
	}
	parent, known := b.indexes[*p.Parent]
	if !known || parent >= b.indexes[p.ID] {
		return nil
	}
	return &parent
}

func (b processBuilder) pickerRow(s source) []cell {
	lost := numberCell("not scanned", -1)
	if s.Scanned {
		lost = b.sizeCell(b.lost[s.ID].counted(s.heap.Leaked).Bytes)
	}
	return []cell{
		numberCell(strconv.Itoa(s.PID), s.PID), textCell(ending(s.Process)),
		b.sizeCell(s.PeakBytes), b.sizeCell(s.AllocatedBytes), lost,
	}
}

func (b processBuilder) totals(s source) []total {
	intervals := cmp.Or(s.Intervals, &model.ProcessIntervals{})
	figure := func(name string, bytes uint64, note string, interval model.Interval) total {
		if interval.High > 0 {
			note = strings.TrimSpace(note + "\n95% interval: " + interval.Format(units.Size))
		}
		return total{Name: name, Value: b.mark.Size(bytes), Note: note}
	}
	blocks := func(n uint64) string { return b.mark.Plural(n, "block") }
	when := ""
	if s.Profile != nil && s.PeakBytes > 0 {
		when = "at " + duration(s.Profile.PeakTime)
	}
	totals := []total{
		figure("Peak", s.PeakBytes, when, intervals.PeakBytes),
		figure("Allocated", s.AllocatedBytes, blocks(s.Allocations), intervals.AllocatedBytes),
	}
	if slices.Contains(s.measures, temporary) {
		share := percent(s.heap.Temporary.Blocks, s.heap.Allocated.Blocks)
		note := blocks(s.heap.Temporary.Blocks) + ", " + share + " of all"
		totals = append(totals, figure("Temporary", s.heap.Temporary.Bytes, note, model.Interval{}))
	}
	stillLive := figure("Live at end", s.LiveBytes, blocks(s.LiveBlocks), intervals.LiveBytes)
	totals = append(totals, b.leakedTotal(s), stillLive)
	if sites := growingSites(s.profile); sites > 0 {
		rate := b.mark.Size(s.heap.Growth) + "/s"
		totals = append(totals, total{"Growing steadily", rate, "at " + units.Plural(sites, "site"), warn})
	}
	return totals
}

// growingSites counts the heap's sites that grow steadily.
func growingSites(profile *model.Profile) (count int) {
	for i := range profile.Sites {
		if profile.Sites[i].Growth > 0 && profile.Sites[i].Space == "" {
			count++
		}
	}
	return count
}
