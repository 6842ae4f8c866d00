package page

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
)

const (
	// maxSites bounds the sites of a page, over all its processes.
	maxSites = 100_000
	// quotedSites is how many of a page's largest sites get their source line, each of which takes reading a file.
	quotedSites = 2000
)

// The measures, as the scripts name them, and their places in a [usage].
var measureNames = [...]string{"peak", "allocated", "temporary", "leaked", "live"}

const (
	peak = iota
	allocated
	temporary
	leaked
	live
)

// A usage is a site's amount of each measure.
type usage [len(measureNames)]model.Amount

func usageOf(s *model.Site) usage {
	return usage{peak: s.Peak, allocated: s.Allocated, temporary: s.Temporary, leaked: s.Leaked, live: s.Live}
}

func (u *usage) add(other usage) {
	for m := range u {
		u[m].Add(other[m])
	}
}

// An owner is what the reader can narrow a profile to. Folding never joins the sites of two.
type owner struct{ space, actor string }

// A site is a row of the page's sites. Only a comparison fills before.
type site struct {
	owner
	call        int32
	growth      uint64
	now, before usage
}

// A siteKey joins the sites of one stack, whichever thread they are of.
type siteKey struct {
	call  int32
	space string
}

// foldedCall is the call of a site that stands for many.
const foldedCall int32 = -100

// largestFirst sorts sites by the highest share that they have of any total of their space, in bytes or in blocks.
// So the site that matters to one measure is not folded for being nothing to the others.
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
		order[i] = ranked{s, max(share(s.growth, total.growth), s.now.shareOf(total.now), s.before.shareOf(total.before))}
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

func (u *usage) shareOf(total usage) (most float64) {
	for m := range u {
		most = max(most, share(u[m].Bytes, total[m].Bytes), share(u[m].Blocks, total[m].Blocks))
	}
	return most
}

func share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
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

// limits are what one profile may take of a page.
type limits struct{ sites, quoted, moments int }

// profile encodes sites, whose calls are those of from, with the measures that are known.
func (b *builder) profile(from *model.Profile, all []site, measures []int, most limits, compared bool) profile {
	p := profile{Spaces: []string{"heap"}}
	largestFirst(all)
	if folded := len(all) - most.sites; folded > 0 {
		p.Notes = []string{"To keep the page small, " + smallerSites.Function + " stands for " + b.words.Plural(uint64(folded), "site") + "."}
	}
	all = fold(all, most.sites)

	n, copyCall := len(all), b.stacks.copier(from)
	p.Sites = sites{
		Call: make([]int32, n), Culprit: make([]int32, n), Space: make([]int, n), Actor: make([]int, n), Growth: make([]uint64, n),
		Amounts: columns(all, measures, func(s *site) *usage { return &s.now }),
	}
	if compared {
		p.Sites.Before = columns(all, measures, func(s *site) *usage { return &s.before })
	}
	spaces, actors := map[string]int{"": 0}, map[string]int{}
	number := func(numbers map[string]int, names *[]string, name string) int {
		if _, known := numbers[name]; !known {
			numbers[name], *names = len(*names), append(*names, text(name))
		}
		return numbers[name]
	}
	for i, s := range all {
		if s.call == foldedCall {
			p.Sites.Call[i] = b.stacks.add([]model.Frame{smallerSites}, false)
		} else {
			p.Sites.Call[i] = copyCall(s.call)
		}
		p.Sites.Culprit[i], p.Sites.Growth[i] = b.teller.Frame(&b.stacks.Profile, p.Sites.Call[i]), s.growth
		p.Sites.Space[i], p.Sites.Actor[i] = number(spaces, &p.Spaces, s.space), number(actors, &p.Actors, s.actor)
		if i < most.quoted {
			b.quoted[p.Sites.Culprit[i]] = true
		}
	}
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
