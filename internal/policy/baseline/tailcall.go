package baseline

import "slices"

// A bridge links a site to an entry that was recorded at another optimisation level, where tail calls left different
// functions on the stack.
type bridge struct {
	site *site
	// skipped is the number of functions that the shorter stack lacks. full is the key of the longer stack.
	skipped int
	full    string
}

// matchAcrossTailCalls matches the remaining sites with the remaining entries. An entry accepts one source line only,
// so it goes to the sites with the fewest skipped functions, and to none if those are different lines.
func (b *Baseline) matchAcrossTailCalls(sites []*site) {
	met := metBy(sites)
	left := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s.match != nil || s.contested })
	for _, e := range b.entries {
		if met[e] {
			continue
		}
		var best []bridge
		for _, s := range left {
			switch found := bridgeTo(e, s); {
			case found.skipped == 0:
			case best == nil || found.skipped < best[0].skipped:
				best = []bridge{found}
			case found.skipped == best[0].skipped:
				best = append(best, found)
			}
		}
		if slices.ContainsFunc(best, func(other bridge) bool { return other.full != best[0].full }) {
			continue
		}
		for _, found := range best {
			if found.site.match == nil {
				found.site.match = &class{}
			}
			found.site.match.entries = append(found.site.match.entries, e)
		}
	}
}

// bridgeTo returns the bridge between an entry and a site, or the zero value if there is none.
func bridgeTo(e *entry, s *site) bridge {
	if e.severity > s.severity {
		return bridge{}
	}
	seen := placesOf(s.seen)
	for _, stacks := range [][2][]place{{e.places, seen}, {seen, e.places}} {
		if skipped := tailCalls(stacks[0], stacks[1]); skipped > 0 {
			return bridge{s, skipped, key(stacks[0])}
		}
	}
	return bridge{}
}

// tailCalls returns how many functions of full are missing from short, or 0 if tail calls cannot explain the
// difference. A function that ends in a jump is not on the stack, but its caller's statement still names it.
func tailCalls(full, short []place) int {
	same := func(a, b place) bool {
		return a.function == b.function && a.code != "" && isSame(pair{recorded: a, seen: sighting{place: b}})
	}
	if !slices.ContainsFunc(full, func(p place) bool { return len(short) > 0 && same(p, short[0]) }) {
		return 0
	}
	skipped := 0
	for len(full) > 0 {
		if len(short) == 0 {
			return 0
		}
		gone := slices.IndexFunc(full, func(p place) bool { return same(p, short[0]) })
		if gone < 0 {
			gone = len(full)
		}
		if gone > 0 && !short[0].calls(full[gone-1].function) {
			return 0
		}
		full, short, skipped = full[min(gone+1, len(full)):], short[1:], skipped+gone
	}
	return skipped
}
