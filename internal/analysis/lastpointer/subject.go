package lastpointer

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// addressMask removes a tag from a pointer's upper bits.
const addressMask = 1<<48 - 1

// A subject is what a trail looks for pointers to. That is its block, together with the blocks of the cycle that it
// will be lost in, since a pointer to any of those keeps it alive.
type subject struct {
	block heap.Block
	cycle map[blockName]bool
	// extent has the block, and those of the cycle that have been seen so far.
	extent span.Set
	starts map[uint64]bool
}

// A blockName identifies a block from one run to the next. Its ordinal is counted from that of the subject's own block,
// which need not be the same in both runs.
type blockName struct{ ordinal, size uint64 }

func newSubject(block heap.Block, cycle map[blockName]bool) subject {
	return subject{block, cycle, span.Of(extentOf(block)), map[uint64]bool{block.Address: true}}
}

func extentOf(block heap.Block) span.Range {
	return span.Range{Start: block.Address, End: block.Address + max(block.Size, 1)}
}

func (s *subject) nameOf(block heap.Block) blockName {
	return blockName{block.Ordinal - s.block.Ordinal, block.Size}
}

// bounds returns a range that covers the subject.
func (s *subject) bounds() span.Range {
	return span.Range{Start: s.extent[0].Start, End: s.extent[len(s.extent)-1].End}
}

// has reports whether a word points into the subject.
func (s *subject) has(word uint64) bool { return s.extent.Contains(word & addressMask) }

// touches is like has, but also accepts the end of a block, where a loop leaves its cursor.
func (s *subject) touches(word uint64) bool { return s.has(word) || s.has(word-1) }

// isStart reports whether a word points to the start of one of the blocks.
func (s *subject) isStart(word uint64) bool { return s.starts[word&addressMask] }

// includes reports whether a block is part of the subject, so that a pointer in it does not count.
func (s *subject) includes(block heap.Block) bool {
	return block.Address == s.block.Address || s.cycle[s.nameOf(block)]
}

// gather adds the blocks of the cycle that have been allocated by now, and reports whether there were any.
func (s *subject) gather(blocks *heap.Index) (hasGrown bool) {
	if len(s.starts) > len(s.cycle) {
		return false
	}
	var added []span.Range
	for _, block := range blocks.Blocks(0, blocks.Len()) {
		if s.includes(block) && !s.starts[block.Address] {
			s.starts[block.Address] = true
			added = append(added, extentOf(block))
		}
	}
	s.extent = s.extent.With(added...)
	return len(added) > 0
}

// findCycle returns the blocks to which the subject's own leads, and that lead back to it. It returns nil if there are
// too many to look at.
func (s *subject) findCycle(blocks *heap.Index, memory proc.Reader) map[blockName]bool {
	const maxBytes, costOfRead = 256 << 20, 512
	first, _, _ := blocks.Find(s.block.Address)
	holders, bytes := map[uint32][]uint32{first: nil}, uint64(0)
	for pending := []uint32{first}; len(pending) > 0; pending = pending[1:] {
		block := blocks.Block(pending[0])
		bytes += block.Size + costOfRead
		if bytes > maxBytes {
			return nil
		}
		for _, word := range proc.Words(memory, block.Address, int(block.Size/arch.WordSize)) {
			id, _, ok := blocks.Find(word)
			known, isSeen := holders[id]
			if ok && !isSeen {
				pending = append(pending, id)
			}
			if ok {
				holders[id] = append(known, pending[0])
			}
		}
	}
	cycle := map[blockName]bool{}
	for pending := slices.Clone(holders[first]); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; id != first && holders[id] != nil {
			cycle[s.nameOf(blocks.Block(id))] = true
			pending, holders[id] = append(pending, holders[id]...), nil
		}
	}
	return cycle
}
