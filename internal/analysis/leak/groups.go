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
	// Undecided is set if some blocks are either lost or held by the kernel, and the scan cannot tell which.
	Undecided bool
	// held has the bytes of the indirect blocks that each definite one accounts for.
	held map[uint32]uint64
	// second is the zero value if the scan needed no second look.
	second secondLook
}

// IsLost reports whether a block is definitely or indirectly lost.
func (r *Result) IsLost(id uint32) bool { return r.nodes[id].isLost() }

// Judgement returns a block's kind, and the suppression that covers it, if any.
func (r *Result) Judgement(id uint32) (kind model.Kind, suppressedBy string) {
	return kinds[r.state(id)], r.suppressed.name(r.suppressed.of(id))
}

// A Group is the blocks that have the same site, kind, suppression and test case.
type Group struct {
	Site         uint32
	Kind         model.Kind
	SuppressedBy string
	Test         string
	// HeldByOwn is set for indirect blocks that a definite block of the user's holds. See [Grouping.IsOwn].
	HeldByOwn bool

	Bytes, Blocks, IndirectBytes uint64
	// FirstOrdinal is the lowest ordinal among the blocks, and FirstSite is that block's site. It differs from Site
	// only after a Merge.
	FirstOrdinal uint64
	FirstSite    uint32
	// The estimates are set only in a sampled run.
	EstimatedBytes, EstimatedBlocks sampler.Estimate
	// Parts divides indirect blocks among the definite ones that hold them.
	Parts []Part

	mergedInto *Group
}

// Grouping says how to sum up a Result.
type Grouping struct {
	SampleInterval uint64
	// Suppression, if set, names the suppression that matches a site's blocks of a kind, or returns "". It is asked
	// once, with the size of the first such block.
	Suppression func(site uint32, kind model.Kind, size uint64) string
	// IsOwn, if set, reports the user's sites. The indirect blocks that their definite blocks hold are grouped apart.
	IsOwn func(site uint32) bool
	// Test, if set, names the test case that allocated a block, or returns "".
	Test func(heap.Block) string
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
	// rule is an index into suppressions.names.
	rule      uint16
	heldByOwn bool
	test      string
}

func (how Grouping) testOf(block heap.Block) string {
	if how.Test == nil {
		return ""
	}
	return how.Test(block)
}

func (r *Result) listed(how Grouping) iter.Seq2[uint32, heap.Block] {
	return r.blocksWhere(func(n node) bool { return how.ListReachable || n&stateMask != reachable })
}

// Groups sums up the blocks that the process allocated itself.
func (r *Result) Groups(how Grouping) []*Group {
	rules := r.suppress(how)
	heldByOwn := r.heldByOwn(how, rules)
	parts := partTally{holders: findHolders(r, how, rules), amounts: map[partKey]*model.Amount{}}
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
		key := groupKey{block.Site, r.state(id), rules.of(id), heldByOwn != nil && heldByOwn[id], how.testOf(block)}
		if key != last {
			last, group = key, byKey[key]
		}
		if group == nil {
			group = &Group{
				Site: key.site, Kind: kinds[key.state], SuppressedBy: rules.names[key.rule], HeldByOwn: key.heldByOwn,
				FirstSite: key.site, FirstOrdinal: math.MaxUint64, Test: key.test,
			}
			byKey[key] = group
			groups = append(groups, group)
		}
		group.Bytes += block.Size
		group.Blocks++
		group.FirstOrdinal = min(group.FirstOrdinal, block.Ordinal)
		if key.state == definite && len(r.held) > 0 {
			group.IndirectBytes += r.held[id]
		}
		if key.state == indirect {
			parts.add(group, id, block.Size)
		}
		if how.SampleInterval > 1 {
			weight := sampler.Weight(block.Size, how.SampleInterval)
			group.EstimatedBytes.Add(float64(block.Size), weight)
			group.EstimatedBlocks.Add(1, weight)
		}
	}
	parts.finish(byKey)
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
	g.Parts = append(g.Parts, other.Parts...)
	other.mergedInto = g
}

// Survivor returns the group that has g's blocks: g itself, or the one that it was merged into.
func (g *Group) Survivor() *Group {
	for g.mergedInto != nil {
		g = g.mergedInto
	}
	return g
}
