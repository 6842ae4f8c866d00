package analysis

import (
	"iter"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
)

// Blocks yields the blocks of some kinds that the process allocated itself. Like [Result.Describe], it must
// be used before the ledger's next batch. A nil result has none.
func (r *Result) Blocks(kinds ...model.Kind) iter.Seq[heap.Block] {
	return func(yield func(heap.Block) bool) {
		if r == nil || r.scan == nil || r.doubt != "" {
			return
		}
		for block := range leak.BlocksOf(r.scan, kinds...) {
			if !r.symbols.Sites.Inherited(block.Site) && !yield(block) {
				return
			}
		}
	}
}
