package leak

import (
	"iter"
	"math"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/sampler"
)

// A Result is the state of every block after a scan.
type Result struct {
	*graph
	// held has the bytes of the indirect blocks that each definite one accounts for.
	held map[uint32]uint64
}

// A Group is the blocks that share a site and a kind, and whether and by what they are suppressed.
type Group struct {
	Site         uint32
	Kind         model.Kind
	SuppressedBy string

	Bytes, Blocks, IndirectBytes uint64
	// FirstOrdinal is the lowest among the blocks, and FirstSite that block's site, which a merge may change.
	FirstOrdinal uint64
	FirstSite    uint32
	// The estimates are filled in a sampled run.
	EstimatedBytes, EstimatedBlocks sampler.Estimate
}

// Grouping says how to sum a result up.
type Grouping struct {
	SampleInterval uint64
	// Suppression, if set, names the suppression that matches a site's blocks of a kind, or returns "".
	Suppression func(site uint32, kind model.Kind) string
	// ListReachable asks for the sites of reachable blocks. Without it they are left out.
	ListReachable bool
}

var kinds = [...]model.Kind{
	reachable: model.Reachable, possible: model.Possible, definite: model.Definite, indirect: model.Indirect,
	unjudged: model.Unfreed,
}

type groupKey struct {
	site  uint32
	state node
	// rule is a place in suppressor.names, or 0.
	rule uint16
}

func (r *Result) listed(how Grouping) iter.Seq2[uint32, heap.Block] {
	return r.blocksWhere(func(n node) bool { return how.ListReachable || n&stateMask != reachable })
}

// Groups sums up the blocks that the process allocated itself.
func (r *Result) Groups(how Grouping) []*Group {
	rules := r.suppress(how)
	var groups []*Group
	var group *Group
	var last groupKey
	byKey := map[groupKey]*Group{}
	lastSite, inherited := uint32(0), false
	for id, block := range r.listed(how) {
		if block.Site != lastSite {
			lastSite, inherited = block.Site, r.Inherited(block.Site)
		}
		if inherited {
			continue
		}
		key := groupKey{site: block.Site, state: r.state(id), rule: rules.of(id)}
		if key != last {
			if last, group = key, byKey[key]; group == nil {
				group = &Group{Site: key.site, FirstSite: key.site, Kind: kinds[key.state], SuppressedBy: rules.names[key.rule], FirstOrdinal: math.MaxUint64}
				byKey[key], groups = group, append(groups, group)
			}
		}
		group.Bytes += block.Size
		group.Blocks++
		group.FirstOrdinal = min(group.FirstOrdinal, block.Ordinal)
		if key.state == definite && len(r.held) > 0 {
			group.IndirectBytes += r.held[id]
		}
		if how.SampleInterval > 1 {
			weight := sampler.Weight(block.Size, how.SampleInterval)
			group.EstimatedBytes.Add(float64(block.Size), weight)
			group.EstimatedBlocks.Add(1, weight)
		}
	}
	return groups
}

// Merge adds the blocks of a group whose stack has turned out to be the same.
func (g *Group) Merge(other *Group) {
	g.Bytes += other.Bytes
	g.Blocks += other.Blocks
	g.IndirectBytes += other.IndirectBytes
	if other.FirstOrdinal < g.FirstOrdinal {
		g.FirstOrdinal, g.FirstSite = other.FirstOrdinal, other.FirstSite
	}
	g.EstimatedBytes.Merge(other.EstimatedBytes)
	g.EstimatedBlocks.Merge(other.EstimatedBlocks)
}
