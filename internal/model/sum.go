package model

import (
	"math"

	"memtrack/internal/base/lists"
)

// Add adds the figures of another site. A sum that would overflow, which takes a damaged file, stays at the maximum.
func (s *Site) Add(other *Site) {
	add := func(to *uint64, value uint64) { *to += min(value, math.MaxUint64-*to) }
	addAmount := func(to *Amount, amount Amount) {
		add(&to.Bytes, amount.Bytes)
		add(&to.Blocks, amount.Blocks)
	}
	addAmount(&s.Allocated, other.Allocated)
	addAmount(&s.Peak, other.Peak)
	addAmount(&s.OwnPeak, other.OwnPeak)
	addAmount(&s.Live, other.Live)
	addAmount(&s.Temporary, other.Temporary)
	addAmount(&s.Leaked, other.Leaked)
	add(&s.Growth, other.Growth)
}

// A SiteSum is the sum of the sites that have one key.
type SiteSum[K comparable] struct {
	Key K
	// Site has the summed figures. Its other fields are zero.
	Site
	// Example is the heaviest of the sites, or the first of the heaviest.
	Example *Site
}

// SumSites groups sites by key and adds up each group. The sums are in the order of their first sites.
// It leaves out a site for which key returns false. If heavier is nil, all sites weigh the same.
func SumSites[K comparable](sites []Site, key func(*Site) (K, bool), heavier func(a, b *Site) bool) []SiteSum[K] {
	// The groups are numbered first, so that the sums, which are large, are allocated only once.
	index := map[K]int32{}
	groupOf := make([]int32, len(sites))
	var keys []K
	for i := range sites {
		groupOf[i] = -1
		if k, counts := key(&sites[i]); counts {
			groupOf[i] = lists.Intern(index, &keys, k)
		}
	}
	sums := make([]SiteSum[K], len(keys))
	for i, group := range groupOf {
		if group < 0 {
			continue
		}
		site, sum := &sites[i], &sums[group]
		sum.Key = keys[group]
		sum.Add(site)
		if sum.Example == nil || heavier != nil && heavier(site, sum.Example) {
			sum.Example = site
		}
	}
	return sums
}

// HeapTotal adds up the profile's sites. It leaves out the objects of pools, which lie inside blocks of the heap.
func (p *Profile) HeapTotal() (total Site) {
	for i := range p.Sites {
		if p.Sites[i].Space == "" {
			total.Add(&p.Sites[i])
		}
	}
	return total
}

// A StackKey is equal for the sites that differ only in their thread or actor.
type StackKey struct {
	Call  int32
	Space string
}
