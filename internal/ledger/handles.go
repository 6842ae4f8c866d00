package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/btree"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/stacks"
)

// maxHandles bounds the descriptors, the mappings and the threads that a process can make the collector keep.
const maxHandles = 1 << 22

// An Origin is the call that made a descriptor, a mapping or a thread.
type Origin struct {
	// Function is the symbol that was called.
	Function string
	Stack    stacks.Node
	Test     string
}

// A Descriptor is one that the process has opened, and has not been seen to close.
type Descriptor struct {
	Origin
	Number int
	// Inode and Mode are as fstat gave them just after the call. Both are 0 if the process could not ask.
	Inode uint64
	Mode  uint32
}

// A Mapping is the result of one mmap. It lasts while any [Piece] of it does, wherever mremap moves that.
type Mapping struct {
	Origin
	// Start is the address that mmap, or the latest mremap that moved it, has returned.
	Start uint64
}

// A Piece is a part of a mapping that has not been seen to be unmapped.
type Piece struct {
	span.Range
	Mapping *Mapping
}

// handles holds the resources other than heap blocks that the process has made itself. A fork starts with none. The
// process may have ended any of them in a way that no hook sees.
type handles struct {
	descriptors map[int]Descriptor
	// pieces do not overlap, and are ordered by address. It is nil until the first mapping.
	pieces *btree.BTreeG[Piece]
	// threads has the latest joinable thread with each pthread_t.
	threads map[uint64]Origin
}

func (h *handles) isEmpty() bool {
	return len(h.descriptors) == 0 && (h.pieces == nil || h.pieces.Len() == 0)
}

// readOrigin reads the words of an event that makes a handle.
func (s *RingSink) readOrigin(e event) (origin Origin, first, second uint64) {
	first, second = e.body.Word(), e.body.Word()
	return Origin{readName(e.body), e.stack, s.caseAt(e.stack)}, first, second
}

func put[K comparable, V any](table *map[K]V, key K, value V) {
	if *table == nil {
		*table = map[K]V{}
	}
	if len(*table) < maxHandles {
		(*table)[key] = value
	}
}

func openDescriptor(s *RingSink, e event) error {
	origin, inode, mode := s.readOrigin(e)
	if e.stack != stacks.Whole {
		put(&s.ledger.handles.descriptors, int(e.value), Descriptor{origin, int(e.value), inode, uint32(mode)})
	}
	return nil
}

func closeDescriptors(s *RingSink, e event) error {
	open, first, last := s.ledger.handles.descriptors, int(e.value), int(e.body.Word())
	if first == last {
		delete(open, first)
	} else {
		maps.DeleteFunc(open, func(number int, _ Descriptor) bool { return first <= number && number <= last })
	}
	return nil
}

func createThread(s *RingSink, e event) error {
	if origin, _, _ := s.readOrigin(e); e.stack != stacks.Whole {
		put(&s.ledger.handles.threads, e.value, origin)
	}
	return nil
}

func pagesFrom(start, bytes uint64) span.Range {
	return span.Pages(span.Range{Start: start, End: start + bytes})
}

func addMapping(s *RingSink, e event) error {
	if origin, bytes, _ := s.readOrigin(e); e.stack != stacks.Whole {
		s.ledger.handles.cover(pagesFrom(e.value, bytes), &Mapping{origin, e.value})
	}
	return nil
}

func moveMapping(s *RingSink, e event) error {
	h, old, moved := &s.ledger.handles, pagesFrom(e.value, e.body.Word()), pagesFrom(e.body.Word(), e.body.Word())
	var mapping *Mapping
	if piece, found := h.lastIn(pagesFrom(old.Start, 1)); found {
		mapping = piece.Mapping
	}
	h.cover(old, nil)
	h.cover(moved, mapping)
	if mapping != nil && moved.End != 0 && moved.Start != old.Start {
		mapping.Start = moved.Start
	}
	return nil
}

// lastIn returns the highest piece that overlaps a range.
func (h *handles) lastIn(r span.Range) (last Piece, found bool) {
	if h.pieces != nil && r.Start < r.End {
		h.pieces.DescendLessOrEqual(Piece{Range: span.Range{Start: r.End - 1}}, func(piece Piece) bool {
			last = piece
			return false
		})
	}
	return last, last.End > r.Start
}

// cover gives a range to a mapping, or to none, and cuts back the pieces that were there.
func (h *handles) cover(r span.Range, mapping *Mapping) {
	for piece, found := h.lastIn(r); found; piece, found = h.lastIn(r) {
		h.pieces.Delete(piece)
		h.addPiece(span.Range{Start: piece.Start, End: r.Start}, piece.Mapping)
		h.addPiece(span.Range{Start: r.End, End: piece.End}, piece.Mapping)
	}
	h.addPiece(r, mapping)
}

func (h *handles) addPiece(r span.Range, mapping *Mapping) {
	if mapping == nil || r.Start >= r.End {
		return
	}
	if h.pieces == nil {
		const degree = 16
		h.pieces = btree.NewG(degree, func(a, b Piece) bool { return a.Start < b.Start })
	}
	if h.pieces.Len() < maxHandles {
		h.pieces.ReplaceOrInsert(Piece{r, mapping})
	}
}

// Descriptors returns those that the process may have left open, in the order of their numbers.
func (v *View) Descriptors() []Descriptor {
	byNumber := func(a, b Descriptor) int { return cmp.Compare(a.Number, b.Number) }
	return slices.SortedFunc(maps.Values(v.ledger.handles.descriptors), byNumber)
}

// Pieces returns what may be left of the mappings whose addresses the kernel chose, in address order.
func (v *View) Pieces() (pieces []Piece) {
	if tree := v.ledger.handles.pieces; tree != nil {
		tree.Ascend(func(piece Piece) bool {
			pieces = append(pieces, piece)
			return true
		})
	}
	return pieces
}

// CreatedThreads returns the latest joinable thread with each pthread_t, whatever has become of it.
func (v *View) CreatedThreads() map[uint64]Origin { return maps.Clone(v.ledger.handles.threads) }
