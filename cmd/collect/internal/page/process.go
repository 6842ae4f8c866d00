package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// A source is a process with its profile, which is made from its leaks if none was kept.
type source struct {
	*model.Process
	profile *model.Profile
	// measures are those that the profile knows.
	measures []int
	// lost is what a scan found lost in the heap, whether or not the run lists it.
	lost model.Amount
}

func sourcesOf(run *model.Run) []source {
	sources := make([]source, len(run.Processes))
	for i, profile := range run.Profiles() {
		p := &run.Processes[i]
		s := source{Process: p, profile: profile, measures: []int{live}}
		if p.Profile != nil {
			s.measures = []int{peak, allocated, temporary, live}
		}
		if p.Scanned {
			s.measures = append(s.measures, leaked)
		}
		s.lost = s.heapUsage()[leaked]
		sources[i] = s
	}
	return sources
}

// heapUsage leaves out the objects of pools, which lie inside blocks that are counted already.
func (s source) heapUsage() (sum usage) {
	for i := range s.profile.Sites {
		if site := &s.profile.Sites[i]; site.Space == "" {
			sum.add(usageOf(site))
		}
	}
	return sum
}

// sites leaves out those that a forked process only inherited, and has no part in.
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

func (b *builder) processes() (processes []process) {
	sources := sourcesOf(b.run)
	var siteCounts, momentCounts []int
	for _, s := range sources {
		siteCounts, momentCounts = append(siteCounts, len(s.profile.Sites)), append(momentCounts, len(s.profile.Timeline))
	}
	most := limits{fairShare(siteCounts, maxSites), fairShare(siteCounts, quotedSites), min(maxPoints, fairShare(momentCounts, maxMoments))}
	for _, s := range sources {
		p := process{Command: text(b.words.CommandLine(s.Process)), Facts: b.facts(s), Totals: b.totals(s), Sections: b.processSections(s)}
		if len(sources) > 1 {
			p.Row = b.pickerRow(s)
		}
		p.Profile = b.profile(s.profile, s.sites(), s.measures, most, false)
		p.Profile.Timeline, p.Profile.Sizes = timeline(s.profile, s.PeakBytes, most.moments), histogram(s.profile.Sizes)
		if s.Profile == nil {
			p.Profile.Notes = append(p.Profile.Notes, onlyLeaks)
		}
		processes = append(processes, p)
	}
	return processes
}

const onlyLeaks = "Only the blocks that a report lists as leaks have stacks here. For the whole heap, make the page from a recording (--record)."

// firstProcess picks the process that failed the run, or else the user's with the highest peak.
func (b *builder) firstProcess() int {
	failed := make(map[int]bool)
	for _, leak := range b.run.Leaks {
		failed[leak.Process] = failed[leak.Process] || leak.Gating
	}
	for _, growth := range b.run.Growth {
		failed[growth.Process] = failed[growth.Process] || growth.Gating
	}
	for _, overrun := range b.run.Overruns {
		failed[overrun.Process] = true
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
	for i := range b.run.Processes {
		p, best := &b.run.Processes[i], &b.run.Processes[first]
		if cmp.Or(cmp.Compare(standing(p), standing(best)), cmp.Compare(p.PeakBytes, best.PeakBytes)) > 0 {
			first = i
		}
	}
	return first
}

func (b *builder) facts(s source) string {
	facts := []string{"pid " + strconv.Itoa(s.PID), b.words.Ending(s.Process)}
	if s.profile.Elapsed > 0 {
		facts[1] += " after " + duration(s.profile.Elapsed)
	}
	if !s.Own {
		facts = append(facts, "not yours")
	}
	return strings.Join(facts, " · ")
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

func (b *builder) pickerRow(s source) []cell {
	lost := numberCell("not scanned", -1)
	if s.Scanned {
		lost = b.sizeCell(s.lost.Bytes)
	}
	return []cell{
		numberCell(strconv.Itoa(s.PID), s.PID), textCell(b.words.Ending(s.Process)), b.sizeCell(s.PeakBytes), b.sizeCell(s.AllocatedBytes), lost,
	}
}

func (b *builder) totals(s source) []total {
	var intervals model.ProcessIntervals
	if s.Intervals != nil {
		intervals = *s.Intervals
	}
	figure := func(name string, bytes uint64, note string, interval model.Interval) total {
		if interval.High > 0 {
			note = strings.TrimSpace(note + "\n95% interval: " + report.SizeWords(interval.Low) + " to " + report.SizeWords(interval.High))
		}
		return total{Name: name, Value: b.size(bytes), Note: note}
	}
	blocks := func(n uint64) string { return b.words.About() + b.words.Plural(n, "block") }
	when := ""
	if s.Profile != nil && s.PeakBytes > 0 {
		when = "at " + duration(s.Profile.PeakTime)
	}
	totals := []total{
		figure("Peak", s.PeakBytes, when, intervals.PeakBytes),
		figure("Allocated", s.AllocatedBytes, blocks(s.Allocations), intervals.AllocatedBytes),
	}
	if slices.Contains(s.measures, temporary) {
		sum := s.heapUsage()
		note := blocks(sum[temporary].Blocks) + ", " + percent(sum[temporary].Blocks, sum[allocated].Blocks) + " of all"
		totals = append(totals, figure("Temporary", sum[temporary].Bytes, note, model.Interval{}))
	}
	lost := figure("Leaked", s.lost.Bytes, blocks(s.lost.Blocks), model.Interval{})
	if !s.Scanned {
		lost.Value, lost.Note = "unknown", "not scanned"
	} else if s.lost.Blocks > 0 {
		lost.Tone = gatingTone(s.Own && b.run.Verdict == model.Leaks)
	}
	totals = append(totals, lost, figure("Live at end", s.LiveBytes, blocks(s.LiveBlocks), intervals.LiveBytes))
	if rate, sites := s.growth(); sites > 0 {
		totals = append(totals, total{"Growing steadily", b.size(rate) + "/s", "at " + b.words.Plural(sites, "site"), warn})
	}
	return totals
}

// growth sums the heap's sites that grow steadily.
func (s source) growth() (bytesPerSecond, sites uint64) {
	for i := range s.profile.Sites {
		if site := &s.profile.Sites[i]; site.Growth > 0 && site.Space == "" {
			bytesPerSecond, sites = bytesPerSecond+site.Growth, sites+1
		}
	}
	return bytesPerSecond, sites
}
