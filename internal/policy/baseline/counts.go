package baseline

import (
	"maps"
	"slices"
)

// A tally is some entries together with all the sites that they accept. Blocks are counted over a whole tally, because
// one entry may accept several sites, and one site may match several entries.
type tally struct {
	entries []*entry
	sites   []*site
}

// talliesOf divides the known sites into tallies.
func talliesOf(sites []*site) []*tally {
	accepted := make(map[*entry][]*site)
	for _, s := range sites {
		for _, found := range s.matches {
			if s.isKnown() {
				accepted[found.entry] = append(accepted[found.entry], s)
			}
		}
	}
	var tallies []*tally
	counted := make(map[*site]bool)
	for _, first := range sites {
		if counted[first] || !first.isKnown() {
			continue
		}
		t := &tally{sites: []*site{first}}
		counted[first] = true
		for i := 0; i < len(t.sites); i++ {
			for _, found := range t.sites[i].matches {
				t.add(found.entry, accepted, counted)
			}
		}
		tallies = append(tallies, t)
	}
	return tallies
}

// add moves an entry out of accepted, if it is still there, and takes in its sites.
func (t *tally) add(e *entry, accepted map[*entry][]*site, counted map[*site]bool) {
	if accepted[e] == nil {
		return
	}
	t.entries = append(t.entries, e)
	for _, s := range accepted[e] {
		if !counted[s] {
			counted[s], t.sites = true, append(t.sites, s)
		}
	}
	delete(accepted, e)
}

// allowances returns the blocks that each recorded program may lose.
func (t *tally) allowances() map[string]uint64 {
	allowed := make(map[string]uint64)
	for _, e := range t.entries {
		for program, blocks := range e.blocks {
			allowed[program] += blocks
		}
	}
	return allowed
}

// allowance returns the blocks that a program may lose. One that is not recorded may lose as many as any other.
func allowance(allowed map[string]uint64, program string) uint64 {
	if blocks, recorded := allowed[program]; recorded {
		return blocks
	}
	return slices.Max(slices.Collect(maps.Values(allowed)))
}

// blocksByProcess sums the leaks of some sites, each counted by blocks.
func blocksByProcess(sites []*site, leaks []Leak, blocks func(Leak) uint64) map[int]uint64 {
	sums := make(map[int]uint64)
	for _, s := range sites {
		for _, i := range s.leaks {
			sums[leaks[i].Process] += blocks(leaks[i])
		}
	}
	return sums
}

// mostBlocks returns, for each program, the most blocks that one process lost at some sites.
func mostBlocks(sites []*site, leaks []Leak) map[string]uint64 {
	sums := blocksByProcess(sites, leaks, func(leak Leak) uint64 { return leak.Blocks })
	most := make(map[string]uint64)
	for _, s := range sites {
		for _, i := range s.leaks {
			most[s.program] = max(most[s.program], sums[leaks[i].Process])
		}
	}
	return most
}

// certainBlocks leaves out the blocks by which a sampled run may have overestimated a leak.
func certainBlocks(leak Leak) uint64 {
	if leak.BlocksInterval != nil {
		return min(leak.Blocks, leak.BlocksInterval.Low)
	}
	return leak.Blocks
}
