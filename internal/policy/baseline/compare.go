package baseline

import (
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// A Result is the outcome of comparing a run with a baseline.
type Result struct {
	// Known says for each leak whether the baseline accepts it.
	Known []bool
	// Unmet names the entries that match no leak of the run.
	Unmet []model.BaselineRef
	// Notes say why a leak that looks known is not.
	Notes []string
}

// Compare tells known leaks from new ones. If counts is set, a known leak is new when one process loses more blocks
// than the baseline has. sourceRoot, if set, is where to look for sources that have moved since they were compiled.
func (b *Baseline) Compare(leaks []Leak, counts bool, sourceRoot string) Result {
	result := Result{Known: make([]bool, len(leaks))}
	files, leaks := newSources(sourceRoot), b.withFallbacks(leaks)
	var sites []*site
	for _, g := range groupLeaks(leaks, files, b.narrowestScope()) {
		g.match(b.entries, files)
		sites = append(sites, g.sites...)
	}
	b.matchAcrossTailCalls(sites)
	for _, s := range sites {
		if s.contested {
			result.note(s, "leaks from more source lines than the baseline has, "+
				"and the new line cannot be told from the old")
		} else if s.match != nil {
			result.accept(s, leaks, counts)
		}
	}
	met := metBy(sites)
	for _, e := range b.entries {
		if !met[e] {
			ref := model.BaselineRef{Fingerprint: e.fingerprint(), Functions: functions(e.places)}
			result.Unmet = append(result.Unmet, ref)
		}
	}
	// Entries are sorted, so those of one fingerprint are neighbours.
	result.Unmet = slices.CompactFunc(result.Unmet, func(a, b model.BaselineRef) bool {
		return a.Fingerprint == b.Fingerprint
	})
	return result
}

// withFallbacks names a leak by its fallback if the baseline knows that one's innermost function, and not the leak's.
func (b *Baseline) withFallbacks(leaks []Leak) []Leak {
	knows := func(calls []fingerprint.Call) bool {
		return len(calls) > 0 && slices.ContainsFunc(b.entries, func(e *entry) bool {
			return len(e.places) > 0 && e.places[0].isIn(calls[0].Name)
		})
	}
	leaks = slices.Clone(leaks)
	for i, leak := range leaks {
		if knows(leak.Fallback) && !knows(leak.Calls) {
			leaks[i].Calls = leak.Fallback
		}
	}
	return leaks
}

// narrowestScope compares only the places that are responsible for a leak, and ignores which test led to them.
func (b *Baseline) narrowestScope() scope {
	programs := make(map[string]bool)
	for _, e := range b.entries {
		for program := range e.blocks {
			programs[program] = true
		}
	}
	return func(leak Leak, seen []sighting) (depth, functions int) {
		if programs[leak.Program] {
			leak.MainFile = ""
		}
		depth = responsible(seen)
		if outside := beforeTests(seen, leak.MainFile); depth <= outside {
			return depth, outside
		}
		return depth, len(seen)
	}
}

func metBy(sites []*site) map[*entry]bool {
	met := make(map[*entry]bool)
	for _, s := range sites {
		if s.match != nil {
			for _, e := range s.match.entries {
				met[e] = true
			}
		}
	}
	return met
}

func (r *Result) accept(s *site, leaks []Leak, counts bool) {
	blocks := make(map[int]uint64)
	for _, i := range s.leaks {
		blocks[leaks[i].Process] += leaks[i].Blocks - leaks[i].Doubt
	}
	allowed := s.match.allowances()
	for _, i := range s.leaks {
		limit, recorded := allowed[leaks[i].Program]
		if !recorded {
			limit = slices.Max(slices.Collect(maps.Values(allowed)))
		}
		got := blocks[leaks[i].Process]
		r.Known[i] = !counts || got <= limit
		if !r.Known[i] {
			program := lines.Printable(leaks[i].Program)
			r.note(s, fmt.Sprintf("leaks %d blocks in %s, and the baseline has %d", got, program, limit))
		}
	}
}

// allowances returns the blocks that each recorded program may lose at the class's site.
func (c *class) allowances() map[string]uint64 {
	allowed := make(map[string]uint64)
	for _, e := range c.entries {
		for program, blocks := range e.blocks {
			allowed[program] += blocks
		}
	}
	return allowed
}

func (r *Result) note(s *site, what string) {
	names := functions(placesOf(s.seen))
	subject := "the known leak " + fingerprint.Of(names)
	if len(names) > 0 {
		subject += " in " + lines.Printable(names[0])
	}
	note := subject + " " + what + "; fix it, or accept it with --write-baseline"
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// Add records leaks. It removes nothing, and changes an entry only to raise a count or to follow an edited statement.
func (b *Baseline) Add(leaks []Leak, sourceRoot string) {
	files := newSources(sourceRoot)
	whole := func(_ Leak, seen []sighting) (int, int) { return len(seen), len(seen) }
	for _, g := range groupLeaks(leaks, files, whole) {
		entries := slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool { return e.severity != g.severity })
		g.match(entries, files)
		for _, s := range g.sites {
			if s.match == nil {
				added := &entry{severity: g.severity, places: placesOf(s.seen), blocks: make(map[string]uint64)}
				s.match = &class{entries: []*entry{added}}
				b.entries = append(b.entries, added)
			}
			s.match.entries[0].update(s, leaks)
		}
	}
	b.normalise()
}

func (e *entry) update(s *site, leaks []Leak) {
	for i, seen := range s.seen {
		if seen.code != "" && (!s.exact || seen.copies != e.places[i].copies) {
			e.places[i] = seen.place
		}
	}
	blocks := make(map[int]uint64)
	for _, i := range s.leaks {
		leak := leaks[i]
		blocks[leak.Process] += leak.Blocks
		e.blocks[leak.Program] = max(e.blocks[leak.Program], blocks[leak.Process])
	}
}
