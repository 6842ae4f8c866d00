package leak

import (
	"iter"
	"slices"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
)

// BlocksOf yields the blocks of a scan that have one of some kinds.
func BlocksOf(r *Result, wanted ...model.Kind) iter.Seq[heap.Block] {
	isWanted := func(state node) bool { return int(state) < len(kinds) && slices.Contains(wanted, kinds[state]) }
	return func(yield func(heap.Block) bool) {
		for _, block := range r.blocksWhere(func(n node) bool { return isWanted(n & stateMask) }) {
			if !yield(block) {
				return
			}
		}
	}
}
