package baseline

import (
	"slices"
	"strings"

	"memtrack/internal/model"
)

// An indirect leak is lost with the definite one that holds it, its owner. The two kinds are matched in turn, because
// what is known of an owner bears on what it holds.

// A holder names a definite leak that holds others.
type holder struct{ process, id int }

func holderOf(leak Leak) holder { return holder{leak.Process, leak.HolderID} }

func holdersOf(leak Leak) []holder {
	holders := make([]holder, len(leak.LostWith))
	for i, portion := range leak.LostWith {
		holders[i] = holder{leak.Process, portion.HolderID}
	}
	return holders
}

// matchAll returns the sites of all the leaks, with their matches. ownerless are the definite ones that the baseline
// knows only as indirect leaks.
func (v *survey) matchAll(m *matcher) (sites, ownerless []*site) {
	sites = v.sites(func(_ int, s *site) bool { return s.severity != indirect })
	m.match(sites)
	v.acceptCycles(sites, m.entries, definite)
	ownerless = v.acceptCycles(sites, m.entries, indirect)
	known := v.holdersIn(sites, (*site).isKnown)
	held := v.sites(func(i int, s *site) bool {
		holders := holdersOf(v.leaks[i])
		s.hasKnownOwner = len(holders) > 0 && !slices.ContainsFunc(holders, func(h holder) bool { return !known[h] })
		return s.severity == indirect
	})
	m.match(held)
	acceptSiblings(held)
	v.acceptRebuilt(held, m.entries, func(*site) bool { return true })
	// The blocks of a new test would spoil the count, so they get in as siblings of those of the old tests.
	old := v.holdersIn(sites, hasOldCallers(m.entries))
	v.acceptRebuilt(held, m.entries, func(s *site) bool {
		return slices.ContainsFunc(holdersOf(v.leaks[s.leaks[0]]), func(h holder) bool { return old[h] })
	})
	acceptSiblings(held)
	return append(sites, held...), ownerless
}

// acceptSiblings matches the blocks of known owners that are allocated where an accepted one is. If that code has
// changed, the entry goes to the route that fits it best, and a new test's route would be left out.
func acceptSiblings(held []*site) {
	allocation := func(s *site) string { return keyOf(s.route.steps[:s.route.kept]) }
	accepted := make(map[string][]match)
	for _, s := range held {
		if s.isKnown() {
			accepted[allocation(s)] = s.matches
		}
	}
	for _, s := range held {
		if matches := accepted[allocation(s)]; matches != nil && s.hasKnownOwner && !s.isKnown() {
			s.matches, s.contested = matches, false
		}
	}
}

// acceptRebuilt matches the blocks that known owners hold in place of recorded ones, whose code has changed beyond
// recognition. They are lost by the owners' old mistakes, so it only checks that they are no more than before.
func (v *survey) acceptRebuilt(held []*site, entries []*entry, choose func(*site) bool) {
	left := make(map[string][]*site)
	for _, s := range held {
		if s.hasKnownOwner && !s.isKnown() && len(s.route.steps) > 0 && choose(s) {
			left[s.program] = append(left[s.program], s)
		}
	}
	met := metBy(slices.DeleteFunc(slices.Clone(held), func(s *site) bool { return s.contested }))
	for program, sites := range left {
		var matches []match
		var allowed uint64
		isChanged := func(p place) bool { return v.files.isChanged(p, sites[0].route.steps[0].sighting) }
		for _, e := range entries {
			if e.severity == indirect && !met[e] && e.knows(program) && slices.ContainsFunc(e.places, isChanged) {
				matches, allowed = append(matches, match{entry: e}), allowed+e.blocks[program]
			}
		}
		if mostBlocks(sites, v.leaks)[program] > allowed {
			continue
		}
		for _, s := range sites {
			s.matches, s.contested = matches, false
		}
	}
}

// hasOldCallers returns a test that fails the sites whose dropping function is called by a way that no entry lists.
func hasOldCallers(entries []*entry) func(*site) bool {
	listed := map[string]bool{"": true}
	for _, e := range entries {
		for _, names := range e.callers {
			listed[strings.Join(names, "\n")] = true
		}
	}
	return func(s *site) bool {
		return s.route.dropped == 0 || listed[strings.Join(namesOf(s.route.steps[s.route.dropped:]), "\n")]
	}
}

func (v *survey) holdersIn(sites []*site, keep func(*site) bool) map[holder]bool {
	holders := make(map[holder]bool)
	for _, s := range sites {
		for _, i := range s.leaks {
			if leak := v.leaks[i]; leak.HolderID != 0 && keep(s) {
				holders[holderOf(leak)] = true
			}
		}
	}
	return holders
}

// acceptCycles matches the definite leaks that have changed roles with a block that they hold. Their addresses decide
// which block of a lost cycle is the definite one. It returns the others that the baseline has as indirect.
// Of the two blocks, the one that was recorded with the severity byRoute must match its entry in full. That shows the
// mistake to be the old one, so the other need only be allocated in the same place.
func (v *survey) acceptCycles(sites []*site, entries []*entry, byRoute severity) (ownerless []*site) {
	ofSeverity := func(wanted severity) *matcher {
		isOther := func(e *entry) bool { return e.severity != wanted }
		return newMatcher(slices.DeleteFunc(slices.Clone(entries), isOther), v.files)
	}
	var left, asHeld []*site
	for _, s := range sites {
		if s.severity == definite && s.defect == "" && len(s.matches) == 0 && !s.contested {
			swapped := &site{severity: indirect, program: s.program, stackCut: s.stackCut, leaks: s.leaks}
			swapped.hasKnownOwner = byRoute != indirect
			v.describe(swapped, v.leaks[s.leaks[0]])
			left, asHeld = append(left, s), append(asHeld, swapped)
		}
	}
	ofSeverity(indirect).match(asHeld)
	suspects := v.holdersIn(asHeld, (*site).isKnown)
	asOwners := v.sites(func(i int, s *site) bool {
		leak := v.leaks[i]
		s.hasKnownOwner = byRoute != definite
		return leak.Kind == model.Indirect && slices.ContainsFunc(holdersOf(leak), func(h holder) bool { return suspects[h] })
	})
	ofSeverity(definite).match(asOwners)
	inCycle := make(map[holder]bool)
	for _, s := range slices.DeleteFunc(asOwners, func(s *site) bool { return !s.isKnown() }) {
		for _, i := range s.leaks {
			for _, h := range holdersOf(v.leaks[i]) {
				inCycle[h] = true
			}
		}
	}
	for n, s := range left {
		switch {
		case !asHeld[n].isKnown():
		case slices.ContainsFunc(s.leaks, func(i int) bool { return !inCycle[holderOf(v.leaks[i])] }):
			ownerless = append(ownerless, s)
		default:
			s.matches = asHeld[n].matches
		}
	}
	return ownerless
}
