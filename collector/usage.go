package collector

import (
	"math"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/wire"
)

func (n *namer) growthInLoops() []ledger.Growth {
	lines := newSiteLines(n)
	return n.books.View().GrowthInLoops(func(site uint32) int32 { return lines.call(site).Line })
}

func (im *image) growingSites() (sites []uint32) {
	n := im.newNamer(im.collector.NameEverything)
	defer n.release()
	for _, growth := range n.growthInLoops() {
		sites = append(sites, growth.Site)
	}
	return sites
}

// listGrowth adds the sites that keep growing in the loops that the program has marked.
func (n *namer) listGrowth(o *outcome, f findings) {
	for _, g := range n.growthInLoops() {
		growth := model.Growth{
			Loop: g.Loop, Iterations: g.Iterations, BytesPerIteration: math.Round(g.Rate*100) / 100, LiveBytes: g.LiveBytes,
			Space: n.books.Sites().Space(g.Site), HeldBy: f.holders.chainTo(n, g.Site),
		}
		growth.Stack, growth.StackCut = n.stack(g.Site)
		growth.SuppressedBy, _ = n.collector.policy.Suppression(model.Reachable, growth.Stack, f.suppressions)
		o.growth = append(o.growth, growth)
	}
}

// figures answers memtrack_get_stats and memtrack_actor_bytes.
func (im *image) figures(thread uint32) wire.Stats {
	var p model.Process
	im.fillTotals(&p)
	return wire.Stats{
		Allocations: p.Allocations, Frees: p.Frees, AllocatedBytes: p.AllocatedBytes, LiveBytes: p.LiveBytes, PeakBytes: p.PeakBytes,
		ActorBytes: im.books.Threads().ActorBytes(thread),
	}
}

// newlyLost answers memtrack_check. A stale pointer can hide a lost block for a while, so each site is measured against
// the most that it has lost.
func (d *dialogue) newlyLost() (bytes uint64) {
	f := d.examine(question{scan: true, lostOnly: true})
	if f.problem != "" {
		d.warnings = appendNew(d.warnings, "memtrack_check: "+f.problem)
	}
	if f.result == nil {
		return 0
	}
	n := d.newNamer(true)
	defer n.release()
	lost := map[uint32]uint64{}
	for _, group := range f.result.Groups(n.grouping(f)) {
		if group.SuppressedBy == "" && isLost(group.Kind) {
			lost[group.Site] += n.amountOf(group).Bytes
		}
	}
	if d.knownLost == nil {
		d.knownLost = map[uint32]uint64{}
	}
	for site, now := range lost {
		if before := d.knownLost[site]; now > before {
			bytes, d.knownLost[site] = bytes+now-before, now
		}
	}
	return bytes
}
