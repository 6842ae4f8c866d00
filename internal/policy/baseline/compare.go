package baseline

import (
	"fmt"
	"slices"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// A Result is the outcome of comparing a run with a baseline.
type Result struct {
	// Known says for each leak whether the baseline accepts it.
	Known []bool
	// NewRoute says for each leak whether it is new although the baseline knows the statement that allocates it.
	NewRoute []bool
	// Unmet names the entries that match no leak of the run.
	Unmet []model.BaselineRef
	// Notes say why a leak that looks known is not.
	Notes []string
}

// Compare tells known leaks from new ones. If counts is set, a known leak is new when one process loses more blocks
// than the baseline has. sourceRoot, if set, is where to look for sources that have moved since they were compiled.
func (b *Baseline) Compare(leaks []Leak, counts bool, sourceRoot string) Result {
	r := Result{Known: make([]bool, len(leaks)), NewRoute: make([]bool, len(leaks))}
	v := b.survey(leaks, sourceRoot)
	m := newMatcher(b.entries, v.files)
	sites, ownerless := v.matchAll(m)
	for _, t := range talliesOf(sites) {
		r.accept(t, leaks, counts)
	}
	origins := b.origins()
	for _, s := range sites {
		switch {
		case s.contested:
			r.note(s, leaks, s.either("leaks", "comes")+" from more source lines than the baseline has, "+
				"and the new line cannot be told from the old")
		case !s.isKnown():
			r.reject(s, leaks, origins)
		}
	}
	for _, s := range ownerless {
		r.note(s, leaks, "is lost by itself, and the baseline has it only as held by another lost block")
	}
	if m.gaveUp() {
		r.Notes = append(r.Notes, "too many leaks differ from the baseline to search it for all of them, "+
			"so some known ones may count as new; write the baseline again")
	}
	r.Notes, r.Unmet = lists.Distinct(r.Notes), b.unmet(sites)
	return r
}

func (r *Result) accept(t *tally, leaks []Leak, counts bool) {
	blocks, allowed := blocksByProcess(t.sites, leaks, certainBlocks), t.allowances()
	for _, s := range t.sites {
		limit := allowance(allowed, s.program)
		isCounted := counts || !slices.ContainsFunc(s.matches, func(found match) bool { return !found.isCounted })
		for _, i := range s.leaks {
			got := blocks[leaks[i].Process]
			r.Known[i] = !isCounted || got <= limit
			if !r.Known[i] {
				program := lines.Printable(s.program)
				r.note(s, leaks, fmt.Sprintf(s.either("leaks %d blocks", "has a count of %d")+" in %s, and the baseline has %d",
					got, program, limit))
			}
		}
	}
}

// origins returns the worst severity that is recorded for each origin.
func (b *Baseline) origins() map[place]severity {
	origins := make(map[place]severity)
	for _, e := range b.entries {
		at := origin(e.places)
		if worst, known := origins[at]; e.defect == "" && (!known || e.severity < worst) {
			origins[at] = e.severity
		}
	}
	return origins
}

func (r *Result) reject(s *site, leaks []Leak, origins map[place]severity) {
	worst, isKnownSite := origins[origin(placesOf(s.route.steps))]
	for _, i := range s.leaks {
		r.NewRoute[i] = isKnownSite && worst <= max(s.severity, indirect)
	}
	if s.lostElsewhere {
		r.note(s, leaks, "is lost in another place than the baseline has")
	}
}

func (r *Result) note(s *site, leaks []Leak, what string) {
	subject := "the known " + s.either("leak", s.defect.Noun()) + " " + leaks[s.leaks[0]].Fingerprint
	if steps := s.route.steps; len(steps) > 0 {
		subject += " in " + lines.Printable(steps[0].function)
	}
	r.Notes = append(r.Notes, subject+" "+what+"; fix it, or accept it with --write-baseline")
}

// either picks the words for a leak or those for a defect.
func (s *site) either(ofLeak, ofDefect string) string {
	if s.defect != "" {
		return ofDefect
	}
	return ofLeak
}

func metBy(sites []*site) map[*entry]bool {
	met := make(map[*entry]bool)
	for _, s := range sites {
		for _, found := range s.matches {
			met[found.entry] = true
		}
	}
	return met
}

func (b *Baseline) unmet(sites []*site) []model.BaselineRef {
	met := metBy(sites)
	var unmet []model.BaselineRef
	for _, e := range b.entries {
		if met[e] {
			continue
		}
		names := functions(e.places)
		if len(e.callers) > 0 {
			names = append(names, e.callers[0]...)
		}
		ref := model.BaselineRef{Fingerprint: e.fingerprint, Functions: names[:min(len(names), fingerprint.Depth)]}
		ref.Kind, ref.Injected = e.defect, e.injected
		if e.ending != version1 {
			ref.Tag = e.tag()
		}
		unmet = append(unmet, ref)
	}
	// Entries are sorted, so those of version 1 that have one fingerprint are neighbours.
	return slices.CompactFunc(unmet, func(a, b model.BaselineRef) bool {
		return a.Fingerprint == b.Fingerprint && a.Tag == b.Tag
	})
}
