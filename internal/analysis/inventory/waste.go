package inventory

import (
	"slices"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
)

// minHole is the smallest hole that counts. Smaller ones cannot empty a page, and a heap may have millions.
const minHole = 128

// Waste says what the blocks of each site cost beyond their own bytes. It is nil if that is unknown.
type Waste map[uint32]*Cost

// A Cost is a sum over blocks. It is fractional because blocks share a hole, and because a sample stands for several.
type Cost struct{ Wasted, Bytes, Blocks float64 }

// Add adds another cost.
func (c *Cost) Add(other Cost) {
	c.Wasted += other.Wasted
	c.Bytes += other.Bytes
	c.Blocks += other.Blocks
}

func (w Waste) add(block heap.Block, wasted, weight float64) {
	cost := w[block.Site]
	if cost == nil {
		cost = &Cost{}
		w[block.Site] = cost
	}
	cost.Add(Cost{wasted * weight, float64(block.Size) * weight, weight})
}

// findPins finds the blocks that keep free memory from being returned. A heap shrinks only from its top, so each hole
// is charged to the blocks between it and the next hole. They are charged only if they are few: a stretch as long as
// the hole, just above it, must be mostly free too. Pages that are not resident cost nothing.
func (a *auditor) findPins(free span.Set, blockOffset uint64) Waste {
	freeBelow := make([]uint64, len(free)+1)
	for i, hole := range free {
		freeBelow[i+1] = freeBelow[i] + span.Len(hole)
	}
	pins := Waste{}
	var island []heap.Block
	for i, hole := range free {
		if span.Len(hole) < minHole {
			continue
		}
		heaps := a.uses[model.HeapUse].From(hole.Start)
		if len(heaps) == 0 {
			break
		}
		above := span.Range{Start: hole.End, End: min(hole.End+span.Len(hole), heaps[0].End)}
		last := i + sort.Search(len(free)-i, func(j int) bool { return free[i+j].Start >= above.End }) - 1
		freeAbove := freeBelow[last+1] - freeBelow[i+1] - (max(free[last].End, above.End) - above.End)
		if above.End <= above.Start || 2*(span.Len(above)-freeAbove) > span.Len(hole) {
			continue
		}
		if last > i {
			above.End = free[i+1].Start
		}
		island = slices.AppendSeq(island[:0], a.Blocks.Overlapping(above.Start+blockOffset, above.End))
		pinned := span.Len(hole)
		if resident := a.residentIn(span.Set{hole}); resident != nil {
			pinned = *resident
		}
		for _, block := range island {
			pins.add(block, float64(pinned)/float64(len(island)), 1)
		}
	}
	return pins
}
