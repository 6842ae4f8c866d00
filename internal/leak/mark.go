package leak

import (
	"errors"
	"math"
	"sync"
)

// The states of a node.
const (
	unreached node = iota
	reachable
	possible
	definite
	indirect
	unjudged

	stateBits = 3
	stateMask = 1<<stateBits - 1
)

// ErrTooManyBlocks says that the blocks cannot be numbered.
var ErrTooManyBlocks = errors.New("more than 2 billion live blocks")

func (g *graph) state(id uint32) node           { return g.nodes[id] & stateMask }
func (g *graph) setState(id uint32, state node) { g.nodes[id] = g.nodes[id]&^stateMask | state }

// Scan classifies every block of an exactly tracked process. The process may go on as soon as it returns.
func Scan(p *Process) (*Result, error) {
	if p.Blocks.Len() >= interiorEdge {
		return nil, ErrTooManyBlocks
	}
	g, err := buildGraph(p)
	if err != nil {
		return nil, err
	}
	m := &marker{graph: g}
	if err := m.markRoots(); err != nil {
		return nil, err
	}
	m.spreadReachable()
	m.spreadPossible()
	return &Result{graph: g, held: m.markLost()}, nil
}

// A marker spreads states breadth first: the blocks of one front are independent, so their cache misses overlap.
type marker struct {
	*graph
	front, spare []uint32
	// doubtful lists the blocks that an interior pointer reached first.
	doubtful []uint32
}

func (m *marker) reach(id uint32) {
	if m.state(id) != reachable {
		m.setState(id, reachable)
		m.front = append(m.front, id)
	}
}

// follow takes the edges of something reachable.
func (m *marker) follow(edges []uint32) {
	for i := 0; i < len(edges); i++ {
		id := edges[i]
		if id < interiorEdge {
			m.reach(id)
			continue
		}
		i++
		switch id -= interiorEdge; {
		case m.state(id) == reachable:
		case m.holdsWhole(id, edges[i]):
			m.reach(id)
		case m.state(id) == unreached:
			m.nodes[id] |= possible | doubted
			m.doubtful = append(m.doubtful, id)
		}
	}
}

func (m *marker) markRoots() error {
	const noBlock = math.MaxUint32
	m.follow(appendEdges(nil, m.Blocks, m.Registers, noBlock))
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
		return func(words []uint64, _ uint64) {
			edges = appendEdges(edges[:0], m.Blocks, words, noBlock)
			mu.Lock()
			defer mu.Unlock()
			m.follow(edges)
		}
	})
}

// advance returns the present front and starts an empty one.
func (m *marker) advance() []uint32 {
	m.front, m.spare = m.spare[:0], m.front
	return m.spare
}

func (m *marker) spreadReachable() {
	for len(m.front) > 0 {
		for _, id := range m.advance() {
			m.follow(m.edgesOf(id))
		}
	}
}

// spread visits everything that the front leads to, by any pointer, and goes on from the blocks that visit accepts.
func (m *marker) spread(visit func(from, to uint32) bool) {
	for len(m.front) > 0 {
		for _, from := range m.advance() {
			edges := m.edgesOf(from)
			for i := 0; i < len(edges); i++ {
				to := edges[i] &^ interiorEdge
				i += int(edges[i] / interiorEdge)
				if visit(from, to) {
					m.front = append(m.front, to)
				}
			}
		}
	}
}

func (m *marker) spreadPossible() {
	for _, id := range m.doubtful {
		if m.state(id) == possible {
			m.front = append(m.front, id)
		}
	}
	m.doubtful = nil
	m.spread(func(_, id uint32) bool {
		if m.state(id) != unreached {
			return false
		}
		m.setState(id, possible)
		return true
	})
}

// markLost divides what is left into definite and indirect, and returns the bytes that definite blocks hold.
//
// Each block that is still unreached becomes definite and makes all that it leads to indirect, earlier definite ones
// too. That leaves one definite block in each cycle that nothing else points into.
func (m *marker) markLost() (held map[uint32]uint64) {
	var lost []uint32
	var sizes sizeCache
	for from := 0; from < len(m.nodes); from += segmentSize {
		nodes := m.nodes[from:min(from+segmentSize, len(m.nodes))]
		if !anyUnreached(nodes) {
			continue
		}
		lost = append(lost, uint32(from))
		for id, block := range m.Blocks.Blocks(uint32(from), uint32(from+len(nodes))) {
			// Nothing is traced from here: the dynamic TLS of a finished thread is such a block.
			if m.state(id) == unreached && m.nodes[id]&keptByAnyPointer != 0 && !m.Inherited(block.Site) && m.Exempt(block.Site) {
				m.setState(id, reachable)
			}
			sizes.note(id, block.Size)
		}
	}
	held = map[uint32]uint64{}
	var leader uint32
	var total uint64
	absorb := func(_, id uint32) bool {
		state := m.state(id)
		if id == leader || state != unreached && state != definite {
			return false
		}
		m.setState(id, indirect)
		total += sizes.of(m.graph, id)
		if state == definite {
			total += held[id]
			delete(held, id)
		}
		return state == unreached
	}
	for _, from := range lost {
		for leader = range m.Blocks.Blocks(from, from+segmentSize) {
			if m.state(leader) != unreached {
				continue
			}
			m.setState(leader, definite)
			m.front, total = append(m.front, leader), 0
			if m.spread(absorb); total > 0 {
				held[leader] = total
			}
		}
	}
	return held
}

func anyUnreached(nodes []node) bool {
	for _, n := range nodes {
		if n&stateMask == unreached {
			return true
		}
	}
	return false
}

// A sizeCache gives the sizes of small blocks by number, which the index can do only by a search.
type sizeCache [][]uint16

func (c *sizeCache) note(id uint32, size uint64) {
	for int(id>>segmentBits) >= len(*c) {
		*c = append(*c, nil)
	}
	sizes := &(*c)[id>>segmentBits]
	*sizes = append(*sizes, make([]uint16, int(id%segmentSize)+1-len(*sizes))...)
	(*sizes)[id%segmentSize] = uint16(min(size, math.MaxUint16))
}

func (c *sizeCache) of(g *graph, id uint32) uint64 {
	if size := (*c)[id>>segmentBits][id%segmentSize]; size < math.MaxUint16 {
		return uint64(size)
	}
	return g.Blocks.Block(id).Size
}
