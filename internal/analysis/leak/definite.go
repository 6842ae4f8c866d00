package leak

import (
	"iter"

	"memtrack/internal/ledger/heap"
)

// Definite yields the definitely lost blocks of a scan.
func Definite(r *Result) iter.Seq[heap.Block] {
	return func(yield func(heap.Block) bool) {
		for _, block := range r.blocksWhere(func(n node) bool { return n&stateMask == definite }) {
			if !yield(block) {
				return
			}
		}
	}
}
