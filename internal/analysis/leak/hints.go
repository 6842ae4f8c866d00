package leak

import (
	"slices"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch/vector"
)

// maxHints bounds a segment's hints to half a byte for each block.
const maxHints = segmentSize / 16

// hintBytes is how many bytes are enough for an address that is not a low one.
const hintBytes = 6

// hints are the addresses near blocks that a segment has in any form but a plain pointer into a block: tagged,
// unaligned, or just outside. The first look notes them while it has the memory in the cache. Most segments have none
// that is near a lost block, and a second look then need not read them.
type hints struct {
	// complete is set if addresses has them all, apart from low ones. Plain data resembles too many of those.
	complete  bool
	addresses []uint64
}

// A hinter is the part of a builder that notes hints.
type hinter struct {
	blocks *heap.Index
	// disguised picks the words in which a tagged or unaligned address may begin. Its search is nil if no hints are to
	// be noted.
	disguised picker
	hints
	// recent has some of the addresses, by a hash.
	recent [256]uint64
}

// searchForHints returns the search for the disguised addresses of a process, or nil if hints would not pay.
func searchForHints(p *Process) func(vector.Marks, []uint64) {
	var prefixes []uint16
	for _, prefix := range p.Blocks.Prefixes(vector.PrefixShift) {
		if prefix == 0 || prefix > addressMask>>vector.PrefixShift {
			return nil
		}
		prefixes = append(prefixes, uint16(prefix))
	}
	if prefixes == nil || p.Locate || !vector.IsFast {
		return nil
	}
	return vector.Cover(prefixes).MarkDisguised
}

func (h *hinter) begin() {
	h.complete, h.addresses = h.disguised.search != nil, h.addresses[:0]
	clear(h.recent[:])
}

func (h *hinter) finish() hints {
	if !h.complete {
		return hints{}
	}
	return hints{true, append([]uint64(nil), h.addresses...)}
}

func (h *hinter) note(value uint64) {
	if h.complete {
		h.noteAddress(value & addressMask)
	}
}

func (h *hinter) noteAddress(address uint64) {
	recent := &h.recent[address/lowTags%uint64(len(h.recent))]
	if address != *recent && (h.blocks.MayHold(address) || h.blocks.MayHold(address&^(lowTags-1))) {
		*recent, h.addresses = address, append(h.addresses, address)
		h.complete = len(h.addresses) <= maxHints
	}
}

// noteDisguised takes any copy of memory, with the gaps between its blocks. A hint too many does no harm.
func (h *hinter) noteDisguised(words []uint64) {
	if !h.complete {
		return
	}
	for _, i := range h.disguised.indexesIn(words) {
		if words[i] > addressMask {
			h.note(words[i])
		}
		if int(i)+1 < len(words) {
			h.noteAcross(words[i], words[i+1])
		} else {
			h.noteAcross(words[i], 0)
		}
	}
}

// noteAcross notes the values that begin inside a word and run on into the next.
func (h *hinter) noteAcross(word, next uint64) {
	for shift := 8; shift < 64; shift += 8 {
		h.note(word>>shift | next<<(64-shift))
	}
}

// suspectSegments returns the segments in which a second look may find something.
func (w *wanted) suspectSegments() (segments []uint32) {
	for i := range w.segments {
		if h := &w.segments[i].hints; !h.complete || slices.ContainsFunc(h.addresses, w.isNear) {
			segments = append(segments, uint32(i))
		}
	}
	return segments
}

// isNear reports whether [lookout.try] could take an address for one of a wanted block.
func (w *wanted) isNear(address uint64) bool {
	isWanted := func(at uint64) bool {
		id, _, ok := w.Blocks.Find(at)
		return ok && w.graph.state(id) == w.state
	}
	return w.filter.MayHold(address) &&
		slices.ContainsFunc([]uint64{address, address - 1, address &^ 7, address &^ (lowTags - 1)}, isWanted)
}
