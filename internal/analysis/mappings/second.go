package mappings

import (
	"slices"
	"sync"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/platform/arch/vector"
)

// addressBits leaves out the top of a word, where programs keep tags.
const addressBits = 1<<48 - 1

// Neighbours says what else may lie just past the end of a mapping. The kernel packs mappings together, so a pointer to
// the end of one is usually also a pointer to the start of another.
type Neighbours struct {
	// Programs has all that the program has mapped, including what it has inherited or placed itself.
	Programs span.Set
	// Runtime is the memory in which libc, the loader and memtrack point to the starts of their own mappings.
	Runtime span.Set
}

// A secondLook finds the pointers that are tagged, unaligned, or just outside a piece.
type secondLook struct {
	*Search
	Neighbours
	// filter passes the addresses from the lowest edge to the highest.
	filter vector.Filter
	mu     sync.Mutex // Guards the counts of edges.
	// edges has the start and the end of each piece, and the address that each mapping had.
	edges map[uint64]*edge
}

// An edge counts the pointers to one address.
type edge struct {
	// fromBelow counts those that lie in the mapping which ends there, and so cannot hold it.
	fromBelow, fromElsewhere int
}

// Lost reads the process's memory again, and returns the pieces of the mappings into which nothing points. The process
// also holds some values outside its memory.
func (s *Search) Lost(values []uint64, neighbours Neighbours) (lost []ledger.Piece, err error) {
	look := &secondLook{Search: s, Neighbours: neighbours, edges: map[uint64]*edge{}}
	low, high := s.pieces[0].Start, s.pieces[len(s.pieces)-1].End
	for _, p := range s.pieces {
		look.edges[p.Start], look.edges[p.End], look.edges[p.Mapping.Start] = new(edge), new(edge), new(edge)
		low = min(low, p.Mapping.Start)
	}
	// Which pointer to an edge holds which mapping depends on what else holds them, so the search starts afresh.
	for _, p := range s.pieces {
		p.isHeld.Store(false)
	}
	s.end.Store(0) // Read has nothing more to look for.
	for _, value := range values {
		look.see(value&addressBits, 0)
	}
	look.filter = vector.Filter{Keep: addressBits, Low: low, Extent: high + 1 - low}
	if err := leak.SweepFor(s.scan, look.mark, look.newVisitor); err != nil {
		return nil, err
	}
	look.shareEdges()
	for _, p := range s.pieces {
		if !p.isHeld.Load() {
			lost = append(lost, p.Piece)
		}
	}
	return lost, nil
}

func (look *secondLook) mark(marks vector.Marks, words []uint64) {
	look.filter.Mark(marks, words)
	look.filter.MarkUnaligned(marks, words)
}

func (look *secondLook) newVisitor() func(*leak.Stretch) {
	var marks vector.Marks
	return func(s *leak.Stretch) {
		marks.Reset(len(s.Words))
		look.mark(marks, s.Words)
		last := len(s.Words) - 1
		for i := range marks.All() {
			if i < last {
				look.seeFromEachByte(s.Words[i], s.Words[i+1], s.Address+8*uint64(i))
			}
		}
		if last >= 0 {
			look.seeFromEachByte(s.Words[last], s.Next, s.Address+8*uint64(last))
		}
	}
}

func (look *secondLook) seeFromEachByte(word, next, at uint64) {
	for shift := 0; shift < 64; shift += 8 {
		if value := (word>>shift | next<<(64-shift)) & addressBits; value-look.filter.Low < look.filter.Extent {
			look.see(value, at)
		}
	}
}

// see notes a value that lies at an address, or at 0 if it is not in memory.
func (look *secondLook) see(value, at uint64) {
	target := pieceAt(look.pieces, value)
	isInside := target != nil && value != target.Start
	if isInside && target.isHeld.Load() || look.ignored.Contains(at) {
		return
	}
	holder, e := look.mappingAt(at), look.edges[value]
	switch {
	case holder != nil && (target == nil && value == holder.Start || target != nil && target.Mapping == holder):
	case isInside:
		target.isHeld.Store(true)
	case e != nil && (target != nil || !look.isRuntimes(at)) && !look.isEndOfModule(at, value):
		look.mu.Lock()
		defer look.mu.Unlock()
		if holder != nil && holder == look.mappingAt(value-1) {
			e.fromBelow++
		} else {
			e.fromElsewhere++
		}
	}
}

func (look *secondLook) isRuntimes(at uint64) bool {
	if id, _, isInBlock := look.scan.Blocks.Find(at); isInBlock {
		return look.scan.Exempt(look.scan.Blocks.Block(id).Site)
	}
	return look.Runtime.Contains(at)
}

// shareEdges goes down the pieces. One that nothing else holds takes a pointer to its start. Any further pointer to
// that address may be meant for the end of the piece below, as the top of a stack is.
func (look *secondLook) shareEdges() {
	for _, p := range slices.Backward(look.pieces) {
		start, end := look.edges[p.Start], look.edges[p.End]
		if look.Programs.Contains(p.End) && look.mappingAt(p.End) == nil {
			end.take()
		}
		// A program that has unmapped the front of a mapping may still go by the address that it got.
		front, isTrimmed := look.edges[p.Mapping.Start], look.mappingAt(p.Mapping.Start) == nil
		p.isHeld.Store(p.isHeld.Load() || end.fromElsewhere > 0 || start.take() || isTrimmed && front.take())
	}
}

// take uses up one of the pointers for the mapping that starts at the edge. It reports whether there was one.
func (e *edge) take() bool {
	switch {
	case e.fromBelow > 0:
		e.fromBelow--
	case e.fromElsewhere > 0:
		e.fromElsewhere--
	default:
		return false
	}
	return true
}
