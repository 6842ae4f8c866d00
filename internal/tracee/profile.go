package tracee

import (
	"math"
	"slices"
	"time"

	"memtrack/internal/model"
)

// A profiler keeps a process's clock, and takes its heap profiles.
type profiler struct {
	analyzer *analyzer
	start    time.Time
	// finalAge and finalResident are those at the exit, or 0 before it.
	finalAge      time.Duration
	finalResident uint64
	// resident is the size at the latest point of the timeline, or 0.
	resident uint64
}

func newProfiler(a *analyzer) *profiler {
	p := &profiler{analyzer: a, start: time.Now()}
	// The clock counts from the process's own start, unless a time namespace has made nonsense of that.
	if late := since(a.id.StartedNs); late > 0 && late < time.Minute {
		p.start = p.start.Add(-late)
	}
	// A timeline that somebody will look at starts with its points this close together.
	const fineStep = 4 * time.Millisecond
	if a.config.KeepProfiles || a.config.Recorder != nil {
		a.ledger.Timeline().Refine(fineStep)
	}
	return p
}

func (p *profiler) age() time.Duration { return time.Since(p.start) }

// measure returns the process's size, for a point of its timeline.
func (p *profiler) measure() uint64 {
	p.resident = p.analyzer.process.residentBytes()
	return p.resident
}

// coast adds the points that the timeline has missed, up to a time until which the heap stood still. Growth is judged
// from evenly spaced points, so without them a process that grew and then fell idle would seem to be growing.
func (p *profiler) coast(until time.Time) {
	timeline := p.analyzer.ledger.Timeline()
	resident := func() uint64 {
		if p.resident == 0 {
			return p.measure()
		}
		return p.resident
	}
	for age := until.Sub(p.start); timeline.NextTick() <= age; {
		timeline.Tick(timeline.NextTick(), resident)
	}
}

// stopClock is called at the exit, which is the last moment at which the kernel can tell the process's size.
func (p *profiler) stopClock() {
	p.finalAge, p.finalResident = p.age(), p.analyzer.process.residentBytes()
}

// take copies the ledger's figures as they are now. The function that it returns reads the symbols, which can take
// seconds, and gives the profile. Any goroutine may call it, once, while the tracee's modules are open.
func (p *profiler) take() (symbolize func() *model.Profile) {
	a, l := p.analyzer, p.analyzer.ledger
	age, resident := p.finalAge, p.finalResident
	if age == 0 {
		age, resident = p.age(), a.process.residentBytes()
	}
	symbols := a.symbolizer(nil, true)
	profile := &model.Profile{
		Sites: l.Counters().Sites(), Sizes: l.Counters().Sizes(), Actors: l.Threads().Owners(),
		Start: p.start, Elapsed: age,
	}
	profile.Timeline, profile.PeakTime = l.Timeline().Moments(age, resident)
	for _, growth := range l.Timeline().Growth() {
		profile.Sites[symbols.Sites.Index(growth.Site)].Growth = uint64(math.Ceil(growth.Rate))
	}
	for i, loaded := range symbols.Stacks.Modules {
		module := model.Module{Path: symbols.Modules[i].Path, BuildID: loaded.BuildID}
		if !slices.Contains(profile.Modules, module) {
			profile.Modules = append(profile.Modules, module)
		}
	}
	return func() *model.Profile {
		defer symbols.Release()
		symbols.SymbolizeProfile(profile)
		return profile
	}
}

// addTo gives an outcome the profile as it is now, with the leaks that the outcome lists.
func (p *profiler) addTo(o *Outcome) {
	o.Process.Profile = p.take()()
	sites := p.analyzer.ledger.Sites()
	for site, leaked := range o.Leaked {
		o.Process.Profile.Sites[sites.Index(site)].Leaked = leaked
	}
}
