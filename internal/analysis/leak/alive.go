package leak

import (
	"slices"

	"memtrack/internal/ledger/heap"
)

// A Share is what one root keeps alive.
type Share struct {
	// Root has the same values as Chain.Root.
	Root int
	// Bytes and Blocks count what only this root leads to, among the roots of its tier and of lower tiers.
	Bytes, Blocks uint64
	// SharedBytes counts the blocks that other roots lead to as well, but whose chains begin at this one.
	SharedBytes uint64
}

// HoldAlive finds the chains from the roots to the blocks that are not lost, and what each root keeps alive. It takes
// time in proportion to the blocks and their pointers, and four bytes for each block.
func (r *Result) HoldAlive(roots []Root, q Inquiry) (*Holding, []Share) {
	h := &Holding{search: r.newSearch(func(n node) bool { return !n.isLost() }, q)}
	runtime := len(roots)
	h.roots = append(slices.Clip(roots), Root{Rank: Register + 1})
	h.routeTree = newRouteTree(len(h.roots))
	for rank := Variable; rank <= Register; rank++ {
		for i, root := range roots {
			if root.Rank == rank {
				h.enter(i)
			}
		}
		h.spread()
	}
	h.spreadSharing()
	// A block that the scan called reachable but that no root leads to is exempt. Its pointers are not followed, as in
	// the scan.
	for id, n := range h.graph.nodes {
		if n&stateMask == reachable && h.marks.get(uint32(id))&visited == 0 {
			h.roots[runtime].Pointers = append(h.roots[runtime].Pointers, Pointer{Block: uint32(id)})
		}
	}
	h.enter(runtime)

	shares := make([]Share, len(h.roots))
	for i := range roots {
		shares[i].Root = i
	}
	shares[runtime].Root = RuntimeRoot
	for _, share := range shares {
		h.rootNames = append(h.rootNames, share.Root)
	}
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
