package leak

import (
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
)

// wordsOf returns the words in which a block has bytes.
func wordsOf(block *heap.Extent) span.Range {
	return span.Range{Start: block.Address &^ 7, End: (block.Address + block.Size + 7) &^ 7}
}

// withSlop is wordsOf, with the block's header and slop.
func withSlop(p *Process, block *heap.Extent) span.Range {
	r := p.slopAt(block.Address).Extent(block.Address, block.Size)
	return span.Range{Start: r.Start, End: max(r.End, wordsOf(block).End)}
}

// batch counts the first blocks that lie so close together that one read copies them all. A block that does not fit the
// buffer stands alone.
func batch(p *Process, blocks []heap.Extent) (window span.Range, count int) {
	window, hasSlop := withSlop(p, &blocks[0]), p.Slop != libc.NoSlop
	for count = 1; count < len(blocks) && span.Len(window) <= bufferBytes; count++ {
		next := wordsOf(&blocks[count])
		if hasSlop {
			next = withSlop(p, &blocks[count])
		}
		if !joins(window, next) {
			break
		}
		window.End = max(window.End, next.End)
	}
	return window, count
}
