package analysis

import (
	"iter"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger/heap"
)

// DefiniteBlocks yields the definitely lost blocks that the process allocated itself. Like [Result.Describe], it must
// be used before the ledger's next batch.
func (r *Result) DefiniteBlocks() iter.Seq[heap.Block] {
	return func(yield func(heap.Block) bool) {
		if r.scan == nil || r.doubt != "" {
			return
		}
		for block := range leak.Definite(r.scan) {
			if !r.symbols.Sites.Inherited(block.Site) && !yield(block) {
				return
			}
		}
	}
}
