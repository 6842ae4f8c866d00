package leak

import (
	"slices"

	"memtrack/internal/ledger/heap"
)

// A Share is what one root keeps alive.
type Share struct {
	// Root is as in a Chain.
	Root int
	// Bytes and Blocks are those that it dominates, among the roots of its tier and the lower ones.
	Bytes, Blocks uint64
	// SharedBytes are those that others lead to as well, and whose chains begin here.
	SharedBytes uint64
}

// HoldAlive finds the chains from the roots to the blocks that are not lost, and what each root keeps alive. It takes
// time in proportion to the blocks and their pointers, and four bytes for each block.
func (r *Result) HoldAlive(roots []Root, q Inquiry) (*Holding, []Share) {
	h := &Holding{search: r.newSearch(func(n node) bool { return !n.isLost() }, q)}
	runtime := len(roots)
	h.roots, h.routeTree = append(slices.Clip(roots), Root{Rank: Register + 1}), newRouteTree(len(roots)+1)
	for rank := Variable; rank <= Register; rank++ {
		for i, root := range roots {
			if root.Rank == rank {
				h.enter(i)
			}
		}
		h.spread()
	}
	h.spreadSharing()
	// What is reachable and was not reached is exempt. The scan traces nothing from such a block.
	for id, n := range h.nodes {
		if n&stateMask == reachable && h.marks.get(uint32(id))&visited == 0 {
			h.roots[runtime].Pointers = append(h.roots[runtime].Pointers, Pointer{Block: uint32(id)})
		}
	}
	h.enter(runtime)

	shares := make([]Share, len(h.roots))
	for i := range roots {
		h.rootNames, shares[i].Root = append(h.rootNames, i), i
	}
	h.rootNames, shares[runtime].Root = append(h.rootNames, RuntimeRoot), RuntimeRoot
	h.weigh(func(block heap.Block, mark uint32) {
		if share := &shares[h.routes[mark&routeMask].root]; mark&shared != 0 {
			share.SharedBytes += block.Size
		} else {
			share.Bytes += block.Size
			share.Blocks++
		}
	})
	return h, slices.DeleteFunc(shares, func(s Share) bool { return s.Blocks == 0 && s.SharedBytes == 0 })
}
