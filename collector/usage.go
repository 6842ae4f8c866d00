package collector

import (
	"fmt"
	"math"
	"path/filepath"

	"memtrack/internal/model"
	"memtrack/internal/policy/lines"
	"memtrack/wire"
)

// listGrowth adds the sites that keep growing in the loops that the program has marked.
func (n *namer) listGrowth(o *outcome, f findings) {
	for _, g := range n.books.GrowthInLoops() {
		growth := model.Growth{
			Loop: g.Loop, Iterations: g.Iterations, BytesPerIteration: math.Round(g.Rate*100) / 100, LiveBytes: g.LiveBytes,
			Space: n.books.Space(g.Site), HeldBy: f.holders.chainTo(n, g.Site),
		}
		growth.Stack, growth.StackCut = n.stack(g.Site)
		growth.SuppressedBy, _ = n.collector.policy.Suppression(model.Reachable, growth.Stack, f.suppressions)
		o.growth = append(o.growth, growth)
	}
}

// strayFrees returns a warning for each caller that freed what was not live. In a process whose heap has blocks that
// the hooks never saw, that is no fault.
func (n *namer) strayFrees() (warnings []string) {
	if n.flags()&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 {
		return nil
	}
	for _, stray := range n.books.Strays {
		what, more := "a live block", ""
		if stray.Space != "" {
			what = fmt.Sprintf("a live object of %q", stray.Space)
		}
		if stray.Count > 1 {
			more = fmt.Sprintf(", and did so %d times in all", stray.Count)
		}
		frames := n.functionsAt(stray.Caller, true)
		if len(frames) > 1 && isHeaderFrame(&frames[0]) {
			frames = frames[1:]
		}
		warnings = append(warnings, fmt.Sprintf("%s freed %#x, which is not %s, in %s%s; look for a double free or a wild pointer",
			n.name(), stray.Address, what, lines.Printable(callerWords(frames[0])), more))
	}
	return warnings
}

func callerWords(frame model.Frame) string {
	where := frame.Address.String()
	if frame.File != "" && frame.Line > 0 {
		where = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
	} else if frame.Module != "" {
		where = filepath.Base(frame.Module) + "+" + where
	}
	if frame.Function == "" {
		return where
	}
	return frame.Function + " (" + where + ")"
}

// figures answers memtrack_get_stats and memtrack_actor_bytes.
func (im *image) figures(thread uint32) wire.Figures {
	var p model.Process
	im.fillTotals(&p)
	return wire.Figures{
		Allocations: p.Allocations, Frees: p.Frees, AllocatedBytes: p.AllocatedBytes, LiveBytes: p.LiveBytes, PeakBytes: p.PeakBytes,
		ActorBytes: im.books.ActorBytes(thread),
	}
}

// newlyLost answers memtrack_check. A stale pointer can hide a lost block for a while, so each site is measured against
// the most that it has lost.
func (d *dialogue) newlyLost() (bytes uint64) {
	f := d.examine(question{scan: true})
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
