package leak

import (
	"cmp"
	"slices"
	"sync"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
)

// A secondLook finds what holds blocks besides the aligned pointers in the process's memory. A scan takes one only if
// some block is not reachable, so a clean process pays nothing.
type secondLook struct {
	*graph
	// kernelValues are the values that the kernel holds for the process, and unseen counts those that it does not show.
	kernelValues []uint64
	unseen       int
	// inBlocks is sorted by holder.
	inBlocks, inRoots []sighting
	// inRegisters covers the kernel's values too.
	inRegisters map[uint64]Pointer
}

// hasOwn reports whether any block whose state passes a test could be a leak of this process.
func hasOwn(g *graph, passes func(state node) bool) bool {
	for _, block := range g.blocksWhere(func(n node) bool { return passes(n & stateMask) }) {
		if !g.Inherited(block.Site) && !g.Exempt(block.Site) {
			return true
		}
	}
	return false
}

// newSecondLook begins by asking the kernel.
func newSecondLook(g *graph) secondLook {
	look := secondLook{graph: g}
	if g.Kernel != nil {
		look.kernelValues, look.unseen = g.Kernel()
	}
	return look
}

// lookAgain searches for the blocks in a state, and keeps what it finds.
func (look *secondLook) lookAgain(state node, isSampled bool) error {
	w := newWanted(look.graph, state, isSampled)
	var mu sync.Mutex
	var lookouts []*lookout
	var segments []uint32
	// In a sampled process, the roots include the heap.
	if !isSampled {
		segments = w.suspectSegments()
	}
	err := sweep(look.Process, segments, w.mark, func() func(*Stretch) {
		l := &lookout{wanted: w, misses: map[origin]tally{}}
		mu.Lock()
		defer mu.Unlock()
		lookouts = append(lookouts, l)
		return l.search
	})
	if err != nil {
		return err
	}
	isFalse := look.newSieve(isSampled)
	for _, s := range slices.DeleteFunc(withoutAccidents(lookouts), isFalse) {
		if s.from == fromRoot {
			look.inRoots = append(look.inRoots, s)
		} else {
			look.inBlocks = append(look.inBlocks, s)
		}
	}
	slices.SortFunc(look.inBlocks, func(a, b sighting) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.at, b.at))
	})

	l := lookout{wanted: w}
	for _, value := range slices.Concat(look.Registers, look.kernelValues) {
		l.try(sighting{value: value, from: fromRoot})
	}
	look.inRegisters = map[uint64]Pointer{}
	for _, s := range slices.DeleteFunc(l.found, isFalse) {
		look.inRegisters[s.value] = s.pointer()
	}
	return nil
}

func (s sighting) pointer() Pointer { return Pointer{At: s.at, Block: s.to, Disguised: s.disguised} }

// withoutAccidents joins the sightings of all workers, less those whose origin has more misses than it has targets.
func withoutAccidents(lookouts []*lookout) (found []sighting) {
	balance := map[origin]int{}
	for _, l := range lookouts {
		found = append(found, l.found...)
		for from, misses := range l.misses {
			balance[from] -= misses.count
		}
	}
	type hit struct {
		origin
		to uint32
	}
	counted := map[hit]bool{}
	for _, s := range found {
		if balance[s.origin] < 0 && !counted[hit{s.origin, s.to}] {
			counted[hit{s.origin, s.to}] = true
			balance[s.origin]++
		}
	}
	return slices.DeleteFunc(found, func(s sighting) bool { return balance[s.origin] < 0 })
}

// newSieve returns a test for the sightings that do not count: those of exempt blocks, which are no leaks anyway, and
// pointers to the end of anything but an empty array.
func (look *secondLook) newSieve(isSampled bool) func(sighting) bool {
	isArray := map[uint32]bool{}
	return func(s sighting) bool {
		if !s.pastEnd && look.nodes[s.to]&keptByAnyPointer == 0 {
			return false
		}
		block := look.Blocks.Block(s.to)
		switch {
		case look.Inherited(block.Site):
			return s.pastEnd
		case !s.pastEnd:
			return look.Exempt(block.Site)
		}
		if _, known := isArray[block.Site]; !known {
			isArray[block.Site] = look.MayBeArray != nil && look.MayBeArray(block.Site)
		}
		return !isArray[block.Site] || !look.isOnlyACookie(block, isSampled)
	}
}

// isOnlyACookie reports whether a block holds what `new T[0]` writes: a count of 0 in its last word. The padding
// before that is still blank, except in a sampled run, where the hooks do not clear new blocks.
func (look *secondLook) isOnlyACookie(block heap.Block, isSampled bool) bool {
	// Before C++17, an array of an over-aligned type gets a wide cookie but no wide alignment.
	const maxUnaligned = 64
	words := proc.Words(look.Memory, block.Address, int(block.Size/8))
	if len(words) == 0 || block.Size > maxUnaligned && block.Address%block.Size != 0 {
		return false
	}
	padding, count := words[:len(words)-1], words[len(words)-1]
	return count == 0 && (isSampled || !slices.ContainsFunc(padding, func(word uint64) bool { return !isBlank(word) }))
}

// addSightings makes edges of the sightings in blocks.
func (look *secondLook) addSightings() {
	for rest := look.inBlocks; len(rest) > 0; {
		index := rest[0].from >> segmentBits
		old, first := look.segments[index], index<<segmentBits
		s := segment{ends: make([]uint32, 1, segmentSize+1)}
		for id := first; id < min(first+segmentSize, uint32(len(look.nodes))); id++ {
			s.edges = append(s.edges, look.edgesOf(id)...)
			if len(old.slots) > 0 {
				s.slots = append(s.slots, old.slots[old.ends[id-first]:old.ends[id-first+1]]...)
			}
			for ; len(rest) > 0 && rest[0].from == id; rest = rest[1:] {
				look.appendSighting(&s, rest[0])
			}
			s.ends = append(s.ends, uint32(len(s.edges)))
		}
		look.segments[index] = s
	}
}

func (look *secondLook) appendSighting(to *segment, s sighting) {
	if s.disguised {
		to.edges = append(to.edges, s.to|interiorEdge, disguisedEdge+uint32(s.at%8))
	} else {
		to.edges = append(to.edges, s.to)
	}
	if look.Locate {
		slot := (s.at - look.Blocks.Block(s.from).Address&^7) / 8
		for len(to.slots) < len(to.edges) {
			to.slots = append(to.slots, uint32(min(slot, maxOffset)))
		}
	}
}

// markSightings searches the memory, and marks what a root or a block that is not lost turns out to hold. The edges
// that it adds also tell which lost blocks hold which.
func (look *secondLook) markSightings(m *marker) error {
	if err := look.lookAgain(unreached, false); err != nil {
		return err
	}
	look.addSightings()
	// Only an empty array can become reachable here, and it holds nothing more.
	mark := func(holder node, p Pointer) {
		switch {
		case holder == reachable && !p.Disguised:
			m.setState(p.Block, reachable)
		case holder == reachable:
			m.doubt(p.Block)
		case holder == possible && m.changeState(p.Block, unreached, possible):
			m.doubtful = append(m.doubtful, p.Block)
		}
	}
	for _, p := range look.inRegisters {
		mark(reachable, p)
	}
	for _, s := range look.inRoots {
		mark(reachable, s.pointer())
	}
	for _, s := range look.inBlocks {
		mark(m.state(s.from), s.pointer())
	}
	m.spreadPossible()
	return nil
}

// excuse gives all lost blocks another state if the values that the kernel does not show are enough to hold them. It
// reports whether it did.
func (look *secondLook) excuse(state node) bool {
	if look.unseen == 0 {
		return false
	}
	var heads []uint64
	for _, block := range look.blocksIn(definite) {
		if look.Inherited(block.Site) {
			continue
		}
		heads = append(heads, block.Address)
		if len(heads) > look.unseen {
			return false
		}
	}
	if heads == nil {
		return false
	}
	for id := range look.blocksWhere(node.isLost) {
		look.setState(id, state)
	}
	look.kernelValues = slices.Concat(look.kernelValues, heads)
	return true
}
