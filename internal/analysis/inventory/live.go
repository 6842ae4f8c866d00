package inventory

import (
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/sampler"
)

// liveBlocks is where the live blocks lie, and their slop.
type liveBlocks struct {
	// chunks covers the chunks in arenas, and mapped covers those that have a mapping each.
	chunks, mapped   span.Set
	padding, headers sampler.Estimate
}

// eachBlock sums up the live blocks, and visits each with its weight: the number of blocks that it stands for.
func (a *auditor) eachBlock(visit func(block heap.Block, weight float64)) {
	var bytes, blocks sampler.Estimate
	for _, block := range a.Blocks.Blocks(0, a.Blocks.Len()) {
		weight := sampler.Weight(block.Size, a.SampleInterval)
		bytes.Add(float64(block.Size), weight)
		blocks.Add(1, weight)
		visit(block, weight)
	}
	a.result.LiveBytes, a.result.LiveBlocks = bytes.Value(), blocks.Value()
}

// measureLiveOnly sums up the live blocks without reading them, and returns the pages that they start in.
func (a *auditor) measureLiveOnly() span.Set {
	var pages []span.Range
	a.eachBlock(func(block heap.Block, _ float64) {
		pages = span.Extend(pages, span.Pages(span.Range{Start: block.Address, End: block.Address + 1}))
	})
	return span.Of(pages...)
}

// measureLive sums up the live blocks and their slop, which it reads from their headers.
func (a *auditor) measureLive(allocator libc.Heap) *liveBlocks {
	var live liveBlocks
	var chunks, mapped []span.Range
	var damaged, firstDamaged uint64
	a.slop = Waste{}
	a.eachBlock(func(block heap.Block, weight float64) {
		chunk, ok := allocator.Chunk(block.Address, block.Size)
		switch {
		case !ok:
			if damaged == 0 {
				firstDamaged = block.Address
			}
			damaged++
			chunks = span.Extend(chunks, span.Range{Start: block.Address, End: block.Address + block.Size})
			return
		case chunk.Mapped:
			mapped = span.Extend(mapped, chunk.Range)
		default:
			chunks = span.Extend(chunks, chunk.Range)
		}
		slop := span.Len(chunk.Range) - block.Size
		live.headers.Add(float64(chunk.HeaderBytes), weight)
		live.padding.Add(float64(slop-chunk.HeaderBytes), weight)
		a.slop.add(block, float64(slop), weight)
	})
	if damaged > 0 {
		a.note("live blocks whose headers make no sense have no slop counted (%d, the first at %#x); "+
			"the program may have written past the end of a block, or freed one unseen", damaged, firstDamaged)
	}
	live.chunks, live.mapped = span.Of(chunks...), span.Of(mapped...)
	return &live
}
