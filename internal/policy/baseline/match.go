package baseline

import (
	"cmp"
	"slices"
)

// An entry accepts any number of sites that have its very statements. Once the code has changed, it accepts only one
// set of statements: two lines cannot both be what one line has become. So changed sites and entries are paired off.

// The search for changed routes compares each site with many entries. These bound its time and its memory.
const (
	maxAlignments = 20_000_000
	maxOffers     = 500_000
)

// A matcher gives sites their matches.
type matcher struct {
	files   *sources
	entries []*entry
	index   *index
	// accepts may refuse a match. It may be nil.
	accepts func(*site, match) bool
	// takers holds, for the recorded places of each match, the claim that has got them.
	takers map[string]*claim
	// alignments and offers count toward their limits.
	alignments, offers int
}

// A claim is the statements that some sites share, and the recorded places that they may have come from.
type claim struct {
	seen string
	// offers is sorted by cost.
	offers []offer
	// taken is the offer that the claim has got. isFinal says that it will not give that up.
	taken   offer
	isFinal bool
}

// An offer is a match, with the key of its recorded places.
type offer struct {
	match
	site   *site
	places string
}

func newMatcher(entries []*entry, files *sources) *matcher {
	return &matcher{files: files, entries: entries, index: newIndex(entries), takers: make(map[string]*claim)}
}

// match tries ever more entries for the sites that are left: those with their places, with their functions, and all.
func (m *matcher) match(sites []*site) {
	left := func() []*site {
		return slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return len(s.matches) > 0 || s.contested })
	}
	for _, s := range sites {
		m.changedMatches(s, m.index.same(s))
	}
	m.pairOff(left(), func(s *site) []*entry { return m.index.along(s, m.files.mayHaveBecome) })
	m.pairOff(left(), func(*site) []*entry { return m.entries })
}

func (m *matcher) gaveUp() bool { return m.alignments > maxAlignments || m.offers > maxOffers }

func (m *matcher) pairOff(sites []*site, candidates func(*site) []*entry) {
	claims := make(map[string]*claim)
	for _, s := range sites {
		if m.gaveUp() {
			return // Without all the claims, a new site could get the entry of an old one.
		}
		entries := candidates(s)
		changed := m.changedMatches(s, entries)
		m.alignments, m.offers = m.alignments+len(entries), m.offers+len(changed)
		for _, found := range changed {
			seen, o := offerOf(s, found)
			if claims[seen] == nil {
				claims[seen] = &claim{seen: seen}
			}
			claims[seen].offers = append(claims[seen].offers, o)
		}
	}
	ordered := inKeyOrder(claims)
	for _, c := range ordered {
		slices.SortStableFunc(c.offers, func(a, b offer) int { return cmp.Compare(a.cost, b.cost) })
	}
	slices.SortStableFunc(ordered, func(a, b *claim) int { return cmp.Compare(a.offers[0].cost, b.offers[0].cost) })
	m.settle(ordered)
}

// changedMatches gives a site the entries that have its very statements. If there are none, it returns the other
// matches.
func (m *matcher) changedMatches(s *site, entries []*entry) []match {
	var changed []match
	for _, e := range entries {
		found, fits := m.files.align(e, s)
		switch {
		case !fits || m.accepts != nil && !m.accepts(s, found):
		case found.cost > 0:
			changed = append(changed, found)
		default:
			seen, o := offerOf(s, found)
			m.takers[o.places] = &claim{seen: seen, isFinal: true}
			s.matches = append(s.matches, found)
		}
	}
	if len(s.matches) > 0 {
		return nil
	}
	return changed
}

// offerOf also returns the key of the statements that the site has in place of the recorded ones.
func offerOf(s *site, found match) (seen string, o offer) {
	steps := s.routeFor(found.entry).steps[:found.seen]
	o = offer{found, s, key(found.entry.places[:found.recorded]) + "\x00" + found.variant}
	for _, compared := range steps {
		// One line has another offset in each executable that it is linked into.
		if compared.code == "" && compared.line == 0 {
			o.places += "\x00" + compared.module
		}
	}
	return keyOf(steps), o
}

// settle finds a bipartite matching between the claims, which come cheapest first, and the recorded places.
func (m *matcher) settle(claims []*claim) {
	var contested []*claim
	// A site is in several claims if its entries compare more or less of its route. One of them is enough.
	served := make(map[*site]bool)
	for _, c := range claims {
		if !slices.ContainsFunc(c.offers, func(o offer) bool { return !served[o.site] }) {
			continue
		}
		visited := make(map[string]bool)
		if m.take(c, visited) {
			for _, o := range c.offers {
				served[o.site] = served[o.site] || o.places == c.taken.places
			}
			continue
		}
		for places := range visited {
			// A taker that fits better than the claim is not in doubt.
			if taker := m.takers[places]; taker.taken.cost >= c.offers[0].cost {
				contested = append(contested, c, taker)
			}
		}
	}
	for _, c := range claims {
		c.isFinal = true
		for _, o := range c.offers {
			// Tail calls can make one stack of several that were recorded.
			if m.takers[o.places] == nil && c.taken.site != nil && o.cost < costOfEdit {
				m.takers[o.places] = c
			}
			if taker := m.takers[o.places]; taker != nil && taker.seen == c.seen {
				o.site.matches = append(o.site.matches, o.match)
			}
		}
	}
	for _, c := range contested {
		for _, o := range c.offers {
			o.site.contested = true
		}
	}
}

// take looks for an augmenting path: places that are free, or whose taker can move to others. If it fails, visited
// holds the places that too many claims compete for.
func (m *matcher) take(c *claim, visited map[string]bool) bool {
	for _, wantFree := range []bool{true, false} {
		for _, o := range c.offers {
			taker := m.takers[o.places]
			isFree := taker == nil || taker.isFinal && taker.seen == c.seen
			if isFree != wantFree || visited[o.places] || !isFree && taker.isFinal {
				continue
			}
			visited[o.places] = true
			if isFree || m.take(taker, visited) {
				c.taken, m.takers[o.places] = o, c
				return true
			}
		}
	}
	return false
}
