package leak

import (
	"errors"
	"math"
	"slices"
	"sync"
)

// The states of a node.
const (
	unreached node = iota
	reachable
	possible
	definite
	indirect
	unjudged // Lost but not yet definite or indirect; in a Result, a block that the scan could not judge.

	stateBits = 3
	stateMask = 1<<stateBits - 1
)

// ErrTooManyBlocks says that the process has more blocks than an edge can number.
var ErrTooManyBlocks = errors.New("more than 2 billion live blocks")

func (g *graph) state(id uint32) node           { return g.nodes[id] & stateMask }
func (g *graph) setState(id uint32, state node) { g.nodes[id] = g.nodes[id]&^stateMask | state }

// changeState moves a block to a new state if it is in the old one, and reports whether it was.
func (g *graph) changeState(id uint32, from, to node) bool {
	if g.state(id) != from {
		return false
	}
	g.setState(id, to)
	return true
}

// Scan classifies every block of an exactly tracked process. The process may resume as soon as Scan returns.
func Scan(p *Process) (*Result, error) {
	if p.Blocks.Len() >= interiorEdge {
		return nil, ErrTooManyBlocks
	}
	g, err := buildGraph(p)
	if err != nil {
		return nil, err
	}
	for _, stack := range p.Coroutines {
		if id, offset, ok := p.Blocks.Find(stack.Start); ok && offset == 0 {
			g.nodes[id] |= keptByAnyPointer
		}
	}
	m := newMarker(g)
	m.reached = make([]uint64, (len(g.nodes)+63)/64)
	if err := m.markRoots(); err != nil {
		return nil, err
	}
	m.spreadReachable()
	if !hasOwn(g, func(state node) bool { return state != reachable }) {
		m.spreadPossible()
		return &Result{graph: g, held: m.markLost()}, nil
	}
	look := newSecondLook(g)
	m.follow(appendEdges(nil, g.Blocks, look.kernelValues, fromRoot))
	m.spreadReachable()
	m.spreadPossible()
	if hasOwn(g, func(state node) bool { return state == unreached }) {
		err = look.markSightings(m)
	}
	held := m.markLost()
	excused := look.excuse(possible)
	if excused {
		held = nil
	}
	return &Result{graph: g, Undecided: excused, held: held, second: look}, err
}

// A marker spreads states through the graph.
type marker struct {
	*graph
	// worklist holds the blocks whose edges are still to be followed.
	worklist worklist
	// doubtful lists the blocks that were first reached by an interior pointer.
	doubtful []uint32
	// reached has a bit for each block that reach has been given. It stays in the cache where the nodes would not, so a
	// node is changed only when its block's turn comes.
	reached []uint64
}

func newMarker(g *graph) *marker { return &marker{graph: g, worklist: newWorklist(len(g.nodes))} }

func (m *marker) isReached(id uint32) bool { return m.reached[id/64]&(1<<(id%64)) != 0 }

// reach makes a block reachable, with effect from the next spreadReachable.
func (m *marker) reach(id uint32) {
	if !m.isReached(id) {
		m.reached[id/64] |= 1 << (id % 64)
		m.worklist.push(id)
	}
}

// follow marks the targets of the edges of a root or a reachable block.
func (m *marker) follow(edges []uint32) {
	for i := 0; i < len(edges); i++ {
		id := edges[i]
		if id < interiorEdge {
			if !m.isReached(id) { // This is reach, which is too long to be inlined.
				m.reached[id/64] |= 1 << (id % 64)
				m.worklist.push(id)
			}
			continue
		}
		i++
		id -= interiorEdge
		switch {
		case m.isReached(id):
		case m.holdsWhole(id, edges[i]):
			m.reach(id)
		default:
			m.doubt(id)
		}
	}
}

// doubt marks a block to which a root or a reachable block has a pointer that does not keep it for certain.
func (m *marker) doubt(id uint32) {
	m.nodes[id] |= doubted
	if m.changeState(id, unreached, possible) {
		m.doubtful = append(m.doubtful, id)
	}
}

func (m *marker) markRoots() error {
	m.follow(appendEdges(nil, m.Blocks, m.Registers, fromRoot))
	for _, pointer := range m.StackPointers {
		if id, _, ok := m.Blocks.Find(pointer); ok {
			m.reach(id)
		}
	}
	if m.HasIgnored {
		for id, block := range m.Blocks.Blocks(0, m.Blocks.Len()) {
			if block.Ignored {
				m.reach(id)
			}
		}
	}
	var mu sync.Mutex
	return m.readRoots(func() func([]uint64, uint64) {
		var edges []uint32
		candidates := newSiftingPicker(m.Blocks, m.Blocks.Filter())
		return func(words []uint64, address uint64) {
			if m.Watch != nil {
				m.Watch(words, address)
			}
			edges = appendEdges(edges[:0], m.Blocks, candidates.valuesIn(words), fromRoot)
			mu.Lock()
			defer mu.Unlock()
			m.follow(edges)
		}
	}, nil)
}

func (m *marker) spreadReachable() {
	for ids := m.worklist.take(); ids != nil; ids = m.worklist.take() {
		for _, id := range ids {
			m.setState(id, reachable)
		}
		s := &m.segments[ids[0]>>segmentBits]
		if s.edges == nil {
			continue
		}
		// The edges of consecutive blocks are consecutive too.
		for i := 0; i < len(ids); i++ {
			first := ids[i]
			for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
				i++
			}
			m.follow(s.edges[s.ends[first%segmentSize]:s.ends[ids[i]%segmentSize+1]])
		}
	}
}

// spread calls visit for every edge of the blocks on the worklist, interior or not. It adds a target to the worklist if
// visit returns true.
func (m *marker) spread(visit func(from, to uint32) bool) {
	for ids := m.worklist.take(); ids != nil; ids = m.worklist.take() {
		for _, from := range ids {
			edges := m.edgesOf(from)
			for i := 0; i < len(edges); i++ {
				to := edges[i] &^ interiorEdge
				i += int(edges[i] / interiorEdge)
				if visit(from, to) {
					m.worklist.push(to)
				}
			}
		}
	}
}

func (m *marker) spreadPossible() {
	for _, id := range m.doubtful {
		if m.state(id) == possible {
			m.worklist.push(id)
		}
	}
	m.doubtful = nil
	m.spread(func(_, id uint32) bool { return m.changeState(id, unreached, possible) })
}

// markLost divides the unreached blocks into definite and indirect, and returns the bytes that each definite block
// holds.
//
// The first pass searches from each block that no earlier search has covered, and calls that block a leader. Only a
// later leader can lead to an earlier one. The second pass takes the leaders in reverse, so a leader that it has not
// reached yet is held by nothing outside its own cycle, and is definite.
func (m *marker) markLost() (held map[uint32]uint64) {
	var sizes sizeCache
	var leaders []uint32
	// An exempt block that was not reached, such as the dynamic TLS of a finished thread, is no leak. It keeps nothing
	// else alive, though.
	for block := range m.extentsIn(unreached) {
		id := block.ID
		if m.nodes[id]&keptByAnyPointer != 0 && !m.Inherited(block.Site) && m.Exempt(block.Site) {
			m.setState(id, reachable)
		}
		sizes.note(m.graph, id, block.Size)
	}
	cover := func(_, id uint32) bool { return m.changeState(id, unreached, unjudged) }
	for block := range m.extentsIn(unreached) {
		cover(block.ID, block.ID)
		leaders = append(leaders, block.ID)
		m.worklist.push(block.ID)
		m.spread(cover)
	}
	held = map[uint32]uint64{}
	var total uint64
	hold := func(_, id uint32) bool {
		changed := m.changeState(id, unjudged, indirect)
		if changed {
			total += sizes.of(m.graph, id)
		}
		return changed
	}
	for _, leader := range slices.Backward(leaders) {
		if m.changeState(leader, unjudged, definite) {
			m.worklist.push(leader)
			total = 0
			m.spread(hold)
			if total > 0 {
				held[leader] = total
			}
		}
	}
	return held
}

// A sizeCache finds the size of a small block by its number, for which the index would have to search.
type sizeCache [][]uint16

func (c *sizeCache) note(g *graph, id uint32, size uint64) {
	for int(id>>segmentBits) >= len(*c) {
		*c = append(*c, nil)
	}
	sizes := &(*c)[id>>segmentBits]
	if *sizes == nil {
		*sizes = make([]uint16, min(segmentSize, len(g.nodes)))
	}
	(*sizes)[id%segmentSize] = uint16(min(size, math.MaxUint16))
}

func (c *sizeCache) of(g *graph, id uint32) uint64 {
	if size := (*c)[id>>segmentBits][id%segmentSize]; size < math.MaxUint16 {
		return uint64(size)
	}
	return g.Blocks.Block(id).Size
}
