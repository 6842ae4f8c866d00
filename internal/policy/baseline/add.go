package baseline

import (
	"maps"
	"slices"
)

// Add records leaks. It changes an entry only to add to it, or to follow an edit of its statements. It removes none but
// the entries of version 1 that the leaks replace.
func (b *Baseline) Add(leaks []Leak, sourceRoot string) {
	var entries []*entry
	for _, injected := range []bool{false, true} {
		isOther := func(leak Leak) bool { return (leak.Injected != nil) != injected }
		part := b.part(injected)
		part.add(slices.DeleteFunc(slices.Clone(leaks), isOther), sourceRoot)
		entries = append(entries, part.entries...)
	}
	b.entries = entries
	b.normalise()
}

func (b *Baseline) add(leaks []Leak, sourceRoot string) {
	v := b.survey(leaks, sourceRoot)
	all := func(int, *site) bool { return true }
	comments := b.retireVersion1(v, v.sites(all))

	v.version1Origins = nil
	sites := v.sites(all)
	// A place of loss is added to the entry of its route, and must not choose another entry.
	losses := make(map[*site]*seenLoss)
	for _, s := range sites {
		losses[s], s.loss = s.loss, nil
	}
	m := newMatcher(b.entries, v.files)
	m.accepts = standsFor
	m.match(sites)

	entries, sitesOf := make(map[string]*entry), make(map[*entry][]*site)
	for _, e := range b.entries {
		entries[e.identity()] = e
	}
	for _, s := range sites {
		e := newEntry(s, leaks)
		switch same := entries[e.identity()]; {
		case s.isKnown():
			e = s.matches[0].entry.follow(e, s.matches[0])
		case same != nil:
			same.exits, e = max(same.exits, e.exits), same
		default:
			b.entries = append(b.entries, e)
		}
		entries[e.identity()] = e
		e.addSite(s, leaks, comments)
		e.addLoss(losses[s], v.files)
		sitesOf[e] = append(sitesOf[e], s)
	}
	for e, sites := range sitesOf {
		for program, blocks := range mostBlocks(sites, leaks) {
			e.blocks[program] = max(e.blocks[program], blocks)
		}
	}
}

// newEntry returns the entry for a site, still without its callers, losses and blocks.
func newEntry(s *site, leaks []Leak) *entry {
	e := &entry{
		fingerprint: leaks[s.leaks[0]].Fingerprint, severity: s.severity, places: placesOf(s.route.steps),
		defect: s.defect, injected: leaks[s.leaks[0]].Injected != nil, blocks: make(map[string]uint64),
	}
	if depth := s.route.dropped; depth > 0 {
		e.places, e.ending, e.exits = e.places[:depth], dropped, s.route.steps[depth-1].fate.Exits
	} else if s.stackCut {
		e.ending = cut
	}
	return e
}

// standsFor reports whether a site's leaks can be recorded in an entry that accepts them. It must have been compared
// to its end, and must not claim more than the source says today.
func standsFor(s *site, found match) bool {
	e := found.entry
	if e.ending == version1 || e.severity != s.severity || found.recorded < len(e.places) {
		return false
	}
	isBlind := found.seen == 0 || s.route.steps[found.seen-1].statement == nil
	isOptimised := found.cost%costOfEdit != 0
	return isBlind || isOptimised || (e.ending == dropped) == (s.route.dropped > 0) || !e.hasSource()
}

func (e *entry) hasSource() bool {
	return slices.ContainsFunc(e.places, func(p place) bool { return p.code != "" })
}

// follow brings an entry up to date with today's form of it, and returns it. What a build with other tail calls or
// without sources has seen changes nothing.
func (e *entry) follow(today *entry, found match) *entry {
	if found.cost%costOfEdit != 0 || !today.hasSource() {
		return e
	}
	sameCopies := slices.EqualFunc(e.places, today.places, func(a, b place) bool { return a.copies == b.copies })
	if (found.cost > 0 || !sameCopies) && today.hasOtherCode(e) {
		e.places, e.ending = today.places, today.ending
	}
	if e.ending == today.ending {
		e.exits = today.exits
	}
	return e
}

// hasOtherCode reports whether the statements of two entries differ. Line numbers and offsets do not count.
func (e *entry) hasOtherCode(other *entry) bool {
	return !slices.EqualFunc(e.places, other.places, func(a, b place) bool {
		return a.function == b.function && (a.code == "" || a == b)
	})
}

func (e *entry) addSite(s *site, leaks []Leak, comments map[int][]string) {
	for _, i := range s.leaks {
		e.fingerprint = min(e.fingerprint, leaks[i].Fingerprint)
		e.addComments(comments[i])
	}
	if e.ending != dropped {
		return
	}
	names := namesOf(s.route.steps)
	last := slices.Index(names, e.places[len(e.places)-1].function)
	if s.route.dropped > 0 && last >= 0 && names[s.route.dropped-1] == names[last] {
		last = s.route.dropped - 1
	}
	if last >= 0 && last+1 < len(names) {
		e.callers = append(e.callers, names[last+1:])
	}
}

// addLoss records a place of loss, which may be nil. It replaces one whose statement was edited.
func (e *entry) addLoss(seen *seenLoss, files *sources) {
	if seen == nil || files.compareLosses(e, seen) == samePlace {
		return
	}
	for i, recorded := range e.losses {
		p := pair{recorded: recorded.place, seen: seen.sighting}
		switch {
		case recorded.function != seen.function:
		case seen.code == "":
			return
		case recorded.code == "" || p.hasCode() && recorded.code != closingBrace && files.mayHaveBecome(p):
			e.losses[i] = loss{seen.how, seen.place}
			return
		}
	}
	e.losses = append(e.losses, loss{seen.how, seen.place})
}

// retireVersion1 removes the entries of version 1 that the sites replace, and returns their comments by the index of a
// leak. An entry stays for the programs that lost fewer blocks than it has, since other tests may reach it by routes
// that this run did not take.
func (b *Baseline) retireVersion1(v *survey, sites []*site) map[int][]string {
	old := slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool { return e.ending != version1 })
	m := newMatcher(old, v.files)
	m.accepts = func(s *site, found match) bool {
		return max(s.severity, indirect) == max(found.entry.severity, indirect)
	}
	m.match(sites)
	comments := make(map[int][]string)
	for _, t := range talliesOf(sites) {
		allowed, most := t.allowances(), mostBlocks(t.sites, v.leaks)
		for _, e := range t.entries {
			maps.DeleteFunc(e.blocks, func(program string, _ uint64) bool { return most[program] >= max(1, allowed[program]) })
			if first := t.sites[0].leaks[0]; len(e.blocks) == 0 {
				comments[first] = append(comments[first], e.comments...)
			}
		}
	}
	b.entries = slices.DeleteFunc(b.entries, func(e *entry) bool { return len(e.blocks) == 0 })
	return comments
}
