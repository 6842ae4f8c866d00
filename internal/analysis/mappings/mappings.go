// Package mappings finds the program's own mappings into which nothing points.
//
// Nearly always a plain pointer leads into each of them, and a [Search] finds those in the memory that the leak scan
// reads anyway. Only if a mapping is then left over is the memory read again, for every other form of pointer.
package mappings

import (
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/platform/arch/vector"
	"memtrack/internal/platform/proc"
)

// A piece shares isHeld with the others of its mapping, since a program can get from one to the next by an offset.
type piece struct {
	ledger.Piece
	isHeld *atomic.Bool
}

// A Search looks for pointers into mappings, from outside each of them. Any memory that a scan reads may hold one,
// even a lost block or another mapping.
type Search struct {
	// AddressSpace is the memory that the scan had before the search took its place.
	proc.AddressSpace
	scan   *leak.Process
	pieces []piece
	// ignored is the memory whose pointers do not count.
	ignored span.Range
	modules []span.Range
	// Every piece before first, and from end on, is held.
	first, end atomic.Int64
}

// Watch returns a search that sees what the next scan of a process reads. The pieces are in address order. The pointers
// in the loader's data do not count, because it keeps some to files that it has unmapped.
func Watch(scan *leak.Process, pieces []ledger.Piece, loaderData span.Range, modules []span.Range) *Search {
	s := &Search{AddressSpace: scan.Memory, scan: scan, ignored: loaderData, modules: modules}
	flags := map[*ledger.Mapping]*atomic.Bool{}
	for _, p := range pieces {
		if flags[p.Mapping] == nil {
			flags[p.Mapping] = new(atomic.Bool)
		}
		s.pieces = append(s.pieces, piece{p, flags[p.Mapping]})
	}
	s.end.Store(int64(len(pieces)))
	scan.Memory = s
	return s
}

// pending returns a run of the pieces outside which all are held.
func (s *Search) pending() []piece {
	first, end := s.first.Load(), s.end.Load()
	for first < end && s.pieces[first].isHeld.Load() {
		first++
	}
	for first < end && s.pieces[end-1].isHeld.Load() {
		end--
	}
	s.first.Store(first)
	s.end.Store(end)
	return s.pieces[first:max(first, end)]
}

// pieceAt returns the piece that holds an address, or nil.
func pieceAt(pieces []piece, address uint64) *piece {
	i := sort.Search(len(pieces), func(i int) bool { return pieces[i].End > address })
	if i < len(pieces) && pieces[i].Start <= address {
		return &pieces[i]
	}
	return nil
}

// mappingAt returns the mapping that holds an address, or nil.
func (s *Search) mappingAt(address uint64) *ledger.Mapping {
	if p := pieceAt(s.pieces, address); p != nil {
		return p.Mapping
	}
	return nil
}

var spareMarks = sync.Pool{New: func() any { return new(vector.Marks) }}

// Read implements [proc.Reader], and looks at what it has read.
func (s *Search) Read(buffer []byte, address uint64) error {
	err, pending := s.AddressSpace.Read(buffer, address), s.pending()
	if err != nil || len(pending) == 0 || address%8 != 0 || len(buffer) < 8 {
		return err
	}
	words, marks := unsafe.Slice((*uint64)(unsafe.Pointer(&buffer[0])), len(buffer)/8), spareMarks.Get().(*vector.Marks)
	defer spareMarks.Put(marks)
	marks.Reset(len(words))
	low, high := pending[0].Start, pending[len(pending)-1].End
	vector.Filter{Keep: math.MaxUint64, Low: low, Extent: high - low}.Mark(*marks, words)
	for i := range marks.All() {
		at := address + 8*uint64(i)
		if target := pieceAt(pending, words[i]); target != nil && !target.isHeld.Load() && s.holds(at, target) &&
			!s.isEndOfModule(at, words[i]) {
			target.isHeld.Store(true)
		}
	}
	return nil
}

// holds reports whether a pointer at an address counts for a piece. A read also takes in the gaps between blocks.
func (s *Search) holds(at uint64, target *piece) bool {
	if target.Contains(at) || s.ignored.Contains(at) || s.mappingAt(at) == target.Mapping {
		return false
	}
	_, _, isInBlock := s.scan.Blocks.Find(at)
	return isInBlock || s.scan.Roots.Contains(at)
}

// isEndOfModule reports whether a word is the second of a module's start and end, which the loader keeps in several
// places. The kernel may have put a mapping right there.
func (s *Search) isEndOfModule(at, value uint64) bool {
	return slices.ContainsFunc(s.modules, func(module span.Range) bool {
		return module.End == value && slices.Equal(proc.Words(s.AddressSpace, at-8, 1), []uint64{module.Start})
	})
}

// Hold notes that something leads to these addresses.
func (s *Search) Hold(addresses ...uint64) {
	for _, address := range addresses {
		if target := pieceAt(s.pieces, address); target != nil {
			target.isHeld.Store(true)
		}
	}
}

// AllHeld reports whether a pointer into every mapping has been found.
func (s *Search) AllHeld() bool { return len(s.pending()) == 0 }
