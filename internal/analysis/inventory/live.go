package inventory

import (
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/sampler"
	"memtrack/wire"
)

// A chunk of glibc's starts with two words, and its block follows. The second is its size, with flags in the low bits.
// The first is the size of the chunk before if that is free, and else belongs to that chunk's block.
const (
	chunkAlignment = 16
	chunkHeader    = 16
	sizeField      = 8
	minChunk       = 32

	previousInUse = 1
	isMapped      = 2
	chunkFlags    = 7
)

// liveBlocks is where the live blocks lie, and their slop.
type liveBlocks struct {
	// chunks are those in arenas, and mapped the pages of those that have a mapping each.
	chunks, mapped   span.Set
	padding, headers sampler.Estimate
}

// eachBlock counts the live blocks as it visits them, each with the number of blocks that it stands for.
func (a *auditor) eachBlock(visit func(block heap.Block, weight float64)) {
	var bytes, blocks sampler.Estimate
	for _, block := range a.Blocks.Blocks(0, a.Blocks.Len()) {
		weight := sampler.Weight(block.Size, a.SampleInterval)
		bytes.Add(float64(block.Size), weight)
		blocks.Add(1, weight)
		visit(block, weight)
	}
	a.books.LiveBytes, a.books.LiveBlocks = bytes.Value(), blocks.Value()
}

// measureLiveOnly returns the pages that blocks start in.
func (a *auditor) measureLiveOnly() span.Set {
	var pages []span.Range
	a.eachBlock(func(block heap.Block, _ float64) {
		pages = extend(pages, span.Pages(span.Range{Start: block.Address, End: block.Address + 1}))
	})
	return span.Of(pages...)
}

// measureLive reads the header of each live block.
func (a *auditor) measureLive() *liveBlocks {
	var live liveBlocks
	var chunks, mapped []span.Range
	var damaged, firstDamaged uint64
	a.slop = Waste{}
	a.eachBlock(func(block heap.Block, weight float64) {
		extent, header := a.chunkOf(block)
		switch header {
		case 0:
			if damaged++; damaged == 1 {
				firstDamaged = block.Address
			}
			chunks = extend(chunks, span.Range{Start: block.Address, End: block.Address + block.Size})
			return
		case chunkHeader:
			mapped = extend(mapped, extent)
		default:
			chunks = extend(chunks, extent)
		}
		slop := lengthOf(extent) - block.Size
		live.headers.Add(float64(header), weight)
		live.padding.Add(float64(slop-header), weight)
		a.slop.add(block, float64(slop), weight)
	})
	if damaged > 0 {
		a.note("live blocks whose headers make no sense have no slop counted (%d, the first at %#x); "+
			"the program may have written past the end of a block, or freed one unseen", damaged, firstDamaged)
	}
	live.chunks, live.mapped = span.Of(chunks...), span.Of(mapped...)
	return &live
}

// chunkOf returns the memory that a block takes up and how much of that is header, which is 0 if it is damaged.
func (a *auditor) chunkOf(block heap.Block) (extent span.Range, header uint64) {
	start := block.Address - chunkHeader
	before, field := a.reader.pair(start)
	size := field &^ chunkFlags
	extent, header = span.Range{Start: start, End: start + size}, sizeField
	if field&isMapped != 0 {
		// The first word says how far an aligned block lies from the start of its mapping.
		header, extent.Start = chunkHeader, start-before&^chunkFlags
		if extent.Start%wire.Page != 0 || extent.Start > start || extent.End < start {
			return extent, 0
		}
		extent = span.Pages(extent)
	}
	if size%chunkAlignment != 0 || !covers(a.anonymous, extent) || extent.End-start < block.Size+header {
		return extent, 0
	}
	return extent, header
}

// unsampledMappedChunks finds chunks that have a mapping each by their headers alone.
func (a *auditor) unsampledMappedChunks() span.Set {
	var chunks []span.Range
	for _, r := range a.unsorted {
		at := r.Start
		for _, touched := range a.Memory.Touched(r) {
			for at = max(at, span.Pages(touched).Start); at < touched.End; {
				before, field := a.reader.pair(at)
				size := field &^ chunkFlags
				if before != 0 || field&chunkFlags != isMapped || size == 0 || size%wire.Page != 0 || size > r.End-at {
					at += wire.Page
					continue
				}
				chunks, at = extend(chunks, span.Range{Start: at, End: at + size}), at+size
			}
		}
	}
	return span.Of(chunks...)
}
