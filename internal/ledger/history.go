package ledger

import (
	"iter"
	"math"
	"slices"

	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// How many frees a process's history keeps. With guards it is longer, since a block stays in quarantine for a while.
const recentFrees, quarantinedFrees = 1 << 14, 1 << 15

// A Call is one that the program has made. The zero Call is unknown.
type Call struct {
	Stack stacks.Node
	// Releaser is the wire's number for the function that was called, if that releases a block. Otherwise it is 0.
	Releaser uint32
}

// A BlockStory is a heap block that is live or has been freed. Its site is 0 if there is no such block.
type BlockStory struct {
	Address, Size uint64
	Site          uint32
	IsFreed       bool
	// ForksAgo counts the forks since the free. If there are any, the stack of FreedBy is that ancestor's.
	ForksAgo uint8
	FreedBy  Call
}

// distance returns how far an address is from the block, which is 0 only if the block holds it.
func (b *BlockStory) distance(address uint64) uint64 {
	if address < b.Address {
		return b.Address - address
	}
	offset := address - b.Address
	return offset - min(offset, max(b.Size, 1)-1)
}

// A history remembers the latest frees. It is only searched after an error, so it has no index.
type history struct {
	guards *wire.Guards
	// Blocks that had a guard page stay protected for much longer than others, so they have a list of their own.
	paged, others freeList
}

// A freeList grows to a limit, and then replaces its oldest entry.
type freeList struct {
	blocks []BlockStory
	oldest int
}

func (h *history) listOf(address uint64) (list *freeList, limit int) {
	switch {
	case h.guards.IsOn == 0:
		return &h.others, recentFrees
	case h.guards.Pages.Contains(address):
		return &h.paged, recentFrees
	}
	return &h.others, quarantinedFrees
}

func (h *history) add(address, size uint64, site uint32, call Call) {
	list, limit := h.listOf(address)
	// The fields are stored one by one. A copy of a struct that has just been put together stalls the processor.
	b := list.next(limit)
	b.Address, b.Size, b.Site, b.IsFreed, b.ForksAgo, b.FreedBy = address, size, site, true, 0, call
}

// next returns the entry for the next free.
func (list *freeList) next(limit int) *BlockStory {
	if len(list.blocks) == limit {
		entry := &list.blocks[list.oldest]
		list.oldest = (list.oldest + 1) & (limit - 1)
		return entry
	}
	// Pages that are not written cost nothing, unlike the garbage that growing step by step would leave.
	if len(list.blocks) == cap(list.blocks) && len(list.blocks) >= 256 {
		list.blocks = append(make([]BlockStory, 0, limit), list.blocks...)
	}
	list.blocks = append(list.blocks, BlockStory{})
	return &list.blocks[len(list.blocks)-1]
}

// forChild returns the part that a fork inherits, which is small since it is copied.
func (h *history) forChild() history {
	kept := recentFrees / 16
	if h.guards.IsOn != 0 {
		kept = recentFrees / 2
	}
	return history{new(wire.Guards), h.paged.forChild(kept), h.others.forChild(kept)}
}

func (list *freeList) forChild(kept int) (inherited freeList) {
	for block := range list.latestFirst {
		if len(inherited.blocks) == kept || block.ForksAgo == maxAncestors {
			break
		}
		copied := *block
		copied.ForksAgo++
		inherited.blocks = append(inherited.blocks, copied)
	}
	slices.Reverse(inherited.blocks)
	return inherited
}

func (list *freeList) latestFirst(yield func(*BlockStory) bool) {
	for _, part := range [][]BlockStory{list.blocks[:list.oldest], list.blocks[list.oldest:]} {
		for i := len(part) - 1; i >= 0; i-- {
			if !yield(&part[i]) {
				return
			}
		}
	}
}

// around yields the freed blocks that may be near an address, the latest first.
func (h *history) around(address uint64) iter.Seq[*BlockStory] {
	list, _ := h.listOf(address)
	return list.latestFirst
}

// startingAt returns the latest freed block that started at an address.
func (h *history) startingAt(address uint64) BlockStory {
	for block := range h.around(address) {
		if block.Address == address {
			return *block
		}
	}
	return BlockStory{}
}

// nearest returns the latest freed block that held an address, or else the one that lay nearest, and its distance.
func (h *history) nearest(address uint64) (found BlockStory, distance uint64) {
	distance = math.MaxUint64
	for block := range h.around(address) {
		if d := block.distance(address); d < distance {
			found, distance = *block, d
		}
		if distance == 0 {
			break
		}
	}
	return found, distance
}

// FollowGuards gives the ledger the words in which the process describes its guarded heap. They must stay readable for
// as long as records are applied.
func (l *Ledger) FollowGuards(guards *wire.Guards) { l.history.guards = guards }
