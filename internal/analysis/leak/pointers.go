package leak

import (
	"iter"
	"math"
	"sync"

	"memtrack/internal/base/span"
)

// A Pointer is a word that points into a block.
type Pointer struct {
	// At is where the word lies: an address in a root, or an offset in a block.
	At uint64
	// Block is the number of the target block, and Interior is the offset in it.
	Block, Interior uint32
	// Disguised is set for a tagged or unaligned pointer. Its Interior is 0.
	Disguised bool
}

// PointerIn makes a Pointer of the word that lies at the given place. It returns false if the word points into no
// block.
func (r *Result) PointerIn(word, at uint64) (Pointer, bool) {
	if !r.Blocks.MayHold(word) {
		return Pointer{}, false
	}
	id, offset, ok := r.Blocks.Find(word)
	return Pointer{At: at, Block: id, Interior: uint32(min(offset, maxOffset))}, ok
}

// PointersAmong returns the pointers among the values of registers.
func (r *Result) PointersAmong(values []uint64) (pointers []Pointer) {
	for _, value := range values {
		pointer, ok := r.PointerIn(value, 0)
		if !ok {
			pointer, ok = r.second.inRegisters[value]
		}
		if ok {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}

// KernelPointers returns the pointers that the kernel holds, if the scan had to ask for them.
func (r *Result) KernelPointers() []Pointer { return r.PointersAmong(r.second.kernelValues) }

// RootPointers returns the pointers in a part of the roots, in no order. The process must still be stopped.
func (r *Result) RootPointers(within span.Set) ([]Pointer, error) {
	var mu sync.Mutex
	var all []Pointer
	part := *r.Process
	part.Roots, part.Progress = r.Roots.Within(within), nil
	err := part.readRoots(func() func([]uint64, uint64) {
		var found []Pointer
		return func(words []uint64, address uint64) {
			found = found[:0]
			for i, word := range words {
				if pointer, ok := r.PointerIn(word, address+8*uint64(i)); ok {
					found = append(found, pointer)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			all = append(all, found...)
		}
	}, nil)
	for _, s := range r.second.inRoots {
		if within.Contains(s.at) {
			all = append(all, s.pointer())
		}
	}
	return all, err
}

// LocatePointers reads the heap again to find the offset of each pointer, unless the scan had Process.Locate set. The
// process must still be stopped.
func (r *Result) LocatePointers() error {
	if r.Locate {
		return nil
	}
	again := *r.Process
	again.Locate, again.Progress, again.Watch = true, nil, nil
	clear(r.segments)
	located, err := buildGraph(&again)
	look := secondLook{graph: located, inBlocks: r.second.inBlocks}
	look.addSightings()
	r.segments = located.segments
	return err
}

// pointersOf yields the pointers in a block. Their At is of use only if the graph was built with Process.Locate.
func (g *graph) pointersOf(id uint32) iter.Seq[Pointer] {
	return func(yield func(Pointer) bool) {
		s := &g.segments[id>>segmentBits]
		if s.edges == nil {
			return
		}
		for i, end := s.ends[id%segmentSize], s.ends[id%segmentSize+1]; i < end; i++ {
			pointer := Pointer{Block: s.edges[i] &^ interiorEdge}
			if len(s.slots) > 0 {
				pointer.At = 8 * uint64(s.slots[i])
			}
			if s.edges[i] >= interiorEdge {
				i++
				pointer.Interior = s.edges[i]
			}
			if pointer.Interior >= disguisedEdge {
				pointer = Pointer{At: pointer.At + uint64(pointer.Interior-disguisedEdge), Block: pointer.Block, Disguised: true}
			}
			if !yield(pointer) {
				return
			}
		}
	}
}

// fromRoot takes the place of a block number for a pointer that lies in a root.
const fromRoot = math.MaxUint32

// explains reports whether a pointer could be the reason for its target's kind. An interior pointer, for example, does
// not explain why a plain block is reachable. It does not read the process.
func (g *graph) explains(from uint32, p Pointer) bool {
	switch n := g.nodes[p.Block]; n & stateMask {
	case reachable:
		return (from == fromRoot || g.state(from) == reachable) && !p.Disguised &&
			(p.Interior == 0 || n.isKeptAt(p.Interior) || n.mayHaveBaseAt(p.Interior) || n.mayHaveCookieBefore(p.Interior))
	case possible:
		return from == fromRoot || !g.nodes[from].isLost()
	case indirect:
		return from != fromRoot
	}
	return from == fromRoot
}

func (n node) isLost() bool { return n&stateMask == definite || n&stateMask == indirect }

// A column is a sparse array with a number for each block. It allocates only the pages that are written to.
type column []*[columnPage]uint32

const columnPage = 1 << 10

func (g *graph) newColumn() column { return make(column, len(g.nodes)/columnPage+1) }

func (c column) get(id uint32) uint32 {
	if page := c[id/columnPage]; page != nil {
		return page[id%columnPage]
	}
	return 0
}

// where yields the blocks whose number is not 0 and that pass a test.
func (c column) where(passes func(id uint32) bool) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for number, page := range c {
			for i := 0; page != nil && i < columnPage; i++ {
				if id := uint32(number*columnPage + i); page[i] != 0 && passes(id) && !yield(id) {
					return
				}
			}
		}
	}
}

func (c column) set(id, value uint32) {
	if c[id/columnPage] == nil {
		c[id/columnPage] = new([columnPage]uint32)
	}
	c[id/columnPage][id%columnPage] = value
}
