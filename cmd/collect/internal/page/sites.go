package page

import (
	"cmp"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

const (
	// maxSites bounds the sites of a page, over all its processes.
	maxSites = 100_000
	// quotedSites is how many of a page's largest sites get their source line. Each costs the reading of a file.
	quotedSites = 2000
)

// measureNames has the scripts' name for each index of a [usage].
var measureNames = [...]string{"peak", "allocated", "temporary", "leaked", "live", "ownPeak"}

const (
	peak = iota
	allocated
	temporary
	leaked
	live
	// ownPeak takes the place of peak while the reader has chosen a pool, a thread or an actor.
	ownPeak
)

// A usage is a site's amount of each measure.
type usage [len(measureNames)]model.Amount

func usageOf(s *model.Site) usage {
	return usage{
		peak: s.Peak, allocated: s.Allocated, temporary: s.Temporary, leaked: s.Leaked, live: s.Live, ownPeak: s.OwnPeak,
	}
}

func (u *usage) add(other usage) {
	for m := range u {
		u[m].Add(other[m])
	}
}

// An owner is what the reader can filter a profile by. Folding never joins sites with different owners.
type owner struct{ space, actor string }

// A site is a row of the page's sites. Only a comparison fills before.
type site struct {
	owner
	call        int32
	growth      uint64
	now, before usage
}

// foldedCall is the call of a site that stands for many.
const foldedCall int32 = -100

// largestFirst sorts sites by the highest share that they have of any total of their space, in bytes or in blocks.
// A site that matters by one measure is thus not folded for being small by the others.
func largestFirst(all []site) {
	totals := make(map[string]*site)
	for _, s := range all {
		if totals[s.space] == nil {
			totals[s.space] = &site{}
		}
		totals[s.space].add(s)
	}
	type ranked struct {
		site  *site
		share float64
	}
	unsorted := slices.Clone(all)
	order := make([]ranked, len(all))
	for i := range unsorted {
		s, total := &unsorted[i], totals[unsorted[i].space]
		share := max(units.Share(s.growth, total.growth), s.now.shareOf(total.now), s.before.shareOf(total.before))
		order[i] = ranked{s, share}
	}
	slices.SortStableFunc(order, func(a, b ranked) int { return cmp.Compare(b.share, a.share) })
	for i, r := range order {
		all[i] = *r.site
	}
}

func (s *site) add(other site) {
	s.growth += other.growth
	s.now.add(other.now)
	s.before.add(other.before)
}

func (u *usage) shareOf(total usage) (highest float64) {
	for m := range u {
		highest = max(highest, units.Share(u[m].Bytes, total[m].Bytes), units.Share(u[m].Blocks, total[m].Blocks))
	}
	return highest
}

// fold keeps the first sites, and sums the rest into one site for each owner.
func fold(all []site, keep int) []site {
	if len(all) <= keep {
		return all
	}
	kept := slices.Clone(all[:keep])
	sums := make(map[owner]int)
	for _, s := range all[keep:] {
		if _, known := sums[s.owner]; !known {
			sums[s.owner] = len(kept)
			kept = append(kept, site{owner: s.owner, call: foldedCall})
		}
		kept[sums[s.owner]].add(s)
	}
	return kept
}

// fairShare returns the highest cap on each of the counts that keeps their sum within the budget, but at least 1.
func fairShare(counts []int, budget int) int {
	for i, count := range slices.Sorted(slices.Values(counts)) {
		if left := len(counts) - i; count*left > budget {
			return max(1, budget/left)
		}
		budget -= count
	}
	return slices.Max(append([]int{1}, counts...))
}

// limits are one profile's share of the page's bounds.
type limits struct{ sites, quoted, moments int }

// profile encodes the rows of one profile, with the given measures. Their calls are indexes into from.
func (t *stackTable) profile(from *model.Profile, all []site, measures []int, limit limits, compared bool) profile {
	var p profile
	largestFirst(all)
	if folded := len(all) - limit.sites; folded > 0 {
		count := units.Plural(folded, "site")
		p.Notes = []string{"To keep the page small, " + smallerSites.Function + " stands for " + count + "."}
	}
	all = fold(all, limit.sites)

	n := len(all)
	p.Sites = sites{
		Call: make([]int32, n), Culprit: make([]int32, n), Space: make([]int, n), Actor: make([]int, n),
		Growth: make([]uint64, n), Amounts: columns(all, measures, func(s *site) *usage { return &s.now }),
	}
	if compared {
		p.Sites.Before = columns(all, measures, func(s *site) *usage { return &s.before })
	}
	p.Spaces = []string{"heap"}
	spaces, actors := map[string]int{"": 0}, map[string]int{}
	copyCall := t.tree.copier(from, nil)
	for i, s := range all {
		var call int32
		if s.call == foldedCall {
			call = t.tree.add([]model.Frame{smallerSites}, false)
		} else {
			call = copyCall(s.call)
		}
		p.Sites.Call[i] = call
		p.Sites.Culprit[i] = t.tree.Calls[t.blamer.Call(&t.tree.Profile, call)].Frame
		p.Sites.Growth[i] = s.growth
		p.Sites.Space[i] = lists.Intern(spaces, &p.Spaces, s.space)
		p.Sites.Actor[i] = lists.Intern(actors, &p.Actors, s.actor)
		if i < limit.quoted {
			t.quoted[p.Sites.Culprit[i]] = true
		}
	}
	p.Spaces, p.Actors = lists.Map(p.Spaces, printable), lists.Map(p.Actors, printable)
	return p
}

func columns(all []site, measures []int, side func(*site) *usage) map[string]*amounts {
	byName := make(map[string]*amounts)
	for _, m := range measures {
		column := &amounts{make([]uint64, len(all)), make([]uint64, len(all))}
		for i := range all {
			amount := side(&all[i])[m]
			column.Bytes[i], column.Blocks[i] = amount.Bytes, amount.Blocks
		}
		byName[measureNames[m]] = column
	}
	return byName
}
