package leak

import (
	"math"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch/vector"
)

const (
	// addressMask leaves out the top 17 bits, where tags and the boxes of NaNs go. Linux gives a program no higher
	// address unless it asks for one.
	addressMask = 1<<47 - 1
	// Blocks are aligned to at most this, which leaves the bits below it for a tag.
	lowTags = 16
	// An address below lowAddresses, where an executable that is not position-independent has its heap, is only a small
	// number. Plain data can resemble it.
	lowAddresses = 1 << 32
)

// Untagged returns the address that a word has if it is a tagged pointer.
func Untagged(word uint64) uint64 { return word & addressMask &^ (lowTags - 1) }

// A sighting is bytes that point to a wanted block in a way that the first look does not know.
type sighting struct {
	// at is the address of the bytes, and value is what they say.
	at, value uint64
	// from is the holder's id, and to the wanted block.
	from, to uint32
	// origin is set if the address is a low one.
	origin origin
	// pastEnd is set if the address is the block's end. That counts only for an empty array.
	pastEnd   bool
	disguised bool
}

// An origin is the places that hold the same sort of data: one misalignment, in the blocks of one site or in one
// stretch of the roots.
type origin struct {
	place uint32
	// shift is one more than the misalignment, so that no origin is zero.
	shift   uint8
	inRoots bool
}

// wanted describes the blocks that a second look is for.
type wanted struct {
	*graph
	state node
	// isSampled is set if the graph has neither edges nor traits, and only some of the heap's blocks.
	isSampled bool
	filter    *heap.Filter
	// prefixes has a bit for the prefix of each wanted address.
	prefixes [(addressMask>>vector.PrefixShift + 1) / 64]uint64
	// margins lie on either side of the low heap, where no pointer points. See [lookout.misses].
	margins span.Set
	// lowBlocks spans the wanted blocks at low addresses, and low the margins too.
	lowBlocks, low span.Range
	// high spans the other wanted blocks, and highPrefixes covers theirs.
	high         span.Range
	highPrefixes vector.Prefixes
}

func newWanted(g *graph, state node, isSampled bool) *wanted {
	w := &wanted{graph: g, state: state, isSampled: isSampled, filter: heap.NewFilter(0)}
	w.lowBlocks, w.high = span.Range{Start: lowAddresses}, span.Range{Start: addressMask}
	var highPrefixes []uint16
	for block := range g.extentsIn(state) {
		w.filter.Add(block.Address, block.Size)
		address, hull := block.Address&addressMask, &w.high
		if address < lowAddresses {
			hull = &w.lowBlocks
		}
		*hull = span.Range{Start: min(hull.Start, address), End: max(hull.End, address+block.Size+lowTags)}
		prefix := address >> vector.PrefixShift
		if prefix != 0 && !w.hasPrefixOf(address) {
			highPrefixes = append(highPrefixes, uint16(prefix))
		}
		w.prefixes[prefix/64] |= 1 << (prefix % 64)
	}
	if highPrefixes != nil {
		slices.Sort(highPrefixes)
		w.highPrefixes = vector.Cover(highPrefixes)
	}
	w.low = w.lowBlocks
	if w.hasPrefixOf(0) && !isSampled {
		both := marginsOf(g.Blocks)
		w.low = span.Range{Start: both[0].Start, End: both[len(both)-1].End}
		w.margins = both.Without(g.Roots).Without(g.Constant)
	}
	return w
}

func (w *wanted) hasPrefixOf(value uint64) bool {
	prefix := value & addressMask >> vector.PrefixShift
	return w.prefixes[prefix/64]&(1<<(prefix%64)) != 0
}

func marginsOf(blocks *heap.Index) span.Set {
	low, high := uint64(lowAddresses), uint64(0)
	var some []heap.Extent
	for from := uint32(0); from < blocks.Len(); from += strideSize {
		some = blocks.AppendExtents(some[:0], from, from+strideSize)
		for _, block := range some {
			if block.Address < lowAddresses {
				low, high = min(low, block.Address), max(high, block.Address+block.Size+lowTags)
			}
		}
	}
	width := max(2*(high-low), 1<<20)
	return span.Of(span.Range{Start: low - min(width, low/2), End: low}, span.Range{Start: high, End: high + width})
}

// mark marks the words in which search may find something.
func (w *wanted) mark(marks vector.Marks, words []uint64) {
	within := func(r span.Range, keep uint64) vector.Filter {
		return vector.Filter{Keep: keep, Low: r.Start, Extent: span.Len(r)}
	}
	// Plain pointers abound, and matter only near a wanted block. The sifting must come before the other marks, for
	// which a word's own value says nothing.
	for _, hull := range [...]span.Range{w.lowBlocks, w.high} {
		if hull.Start < hull.End {
			within(hull, math.MaxUint64).Mark(marks, words)
		}
	}
	w.filter.Sift(marks, words)
	if w.low.Start < w.low.End {
		// A low address may be tagged or unaligned, but not both.
		within(w.low, addressMask).MarkTagged(marks, words)
		within(w.low, math.MaxUint64).MarkUnaligned(marks, words)
	}
	if w.high.Start < w.high.End {
		w.highPrefixes.MarkDisguised(marks, words)
	}
}

// A lookout is one worker of a second look.
type lookout struct {
	*wanted
	found []sighting
	// latest remembers, by block, a sighting that was kept, without its place. An array may have millions of copies of
	// one pointer, and the first says all that there is to say.
	latest *[1024]sighting
	// misses counts the bytes of each origin that would have been taken for a pointer, had the low heap lain a little
	// higher or lower. An origin with many of them holds numbers, and its sightings are accidents.
	misses map[origin]tally
}

// A tally counts numbers. A run of the same number counts once, since it could have hit only one block.
type tally struct {
	count int
	last  uint64
}

// search tries every byte of a stretch's picked words as the start of a pointer.
func (l *lookout) search(s *Stretch) {
	for _, picked := range s.picked {
		i := int(picked - s.first)
		word, next := s.Words[i], s.Next
		if i+1 < len(s.Words) {
			next = s.Words[i+1]
		}
		if word|next == 0 {
			continue
		}
		for shift := range uint64(8) {
			value, at := word>>(8*shift)|next<<(64-8*shift), s.Address+8*uint64(i)+shift
			switch address := value & addressMask; {
			case !l.hasPrefixOf(address):
			case address < lowAddresses:
				if address >= l.low.Start && address < l.low.End {
					l.tryLow(s, at, value, word, next)
				}
			// Six bytes are enough for such an address.
			case l.filter.MayHold(address) && at >= s.extent.Start && at+6 <= s.extent.End:
				l.try(sighting{at: at, value: value, from: s.id})
			}
		}
	}
}

// tryLow is try for a low address, which needs more evidence. The bytes lie in word and next.
func (l *lookout) tryLow(s *Stretch, at, value, word, next uint64) {
	address, isAligned := value&addressMask, at%8 == 0
	isNear := l.filter.MayHold(address)
	// A low address may be tagged or unaligned, but not both.
	isMiss := (isAligned && value != address || address%lowTags == 0) && l.margins.Contains(address)
	switch {
	case !isNear && !isMiss, at < s.extent.Start, at+8 > s.extent.End:
		return
	case !isAligned && (value != address || l.isPointer(word) || l.isPointer(next)):
		return
	}
	from := origin{s.site, uint8(at%8 + 1), s.id == fromRoot}
	if from.inRoots {
		from.place = uint32(at / bufferBytes)
	}
	switch {
	case isAligned && value == address:
		l.try(sighting{at: at, value: value, from: s.id})
	case isMiss:
		if t := l.misses[from]; t.last != address {
			l.misses[from] = tally{t.count + 1, address}
		}
	case isAligned || address%8 == 0:
		l.try(sighting{at: at, value: value, from: s.id, origin: from})
	}
}

// isPointer reports whether a word points to anything. Its bytes are then no part of another pointer.
func (w *wanted) isPointer(word uint64) bool {
	_, _, inBlock := w.Blocks.Find(word)
	return inBlock || w.Roots.Contains(word) || w.Constant.Contains(word)
}

// try completes a sighting that has its place and value, and keeps it if it points to a wanted block.
func (l *lookout) try(s sighting) {
	address := s.value & addressMask
	s.disguised = address != s.value || s.at%8 != 0
	id, offset, inBlock := l.Blocks.Find(address)
	switch {
	case inBlock && (!s.disguised || l.graph.state(id) != l.state || !l.isAsGoodAsStart(id, offset, &s)):
		return
	case !inBlock:
		id, inBlock = l.findBefore(address, &s)
	}
	if inBlock && id != s.from {
		s.to = id
		l.keep(s)
	}
}

func (l *lookout) keep(s sighting) {
	// A sampled scan reads the blocks as roots, so only the place shows that a block points to itself.
	if l.isSampled {
		if block := l.Blocks.Block(s.to); s.at-block.Address < block.Size {
			return
		}
	}
	if l.latest == nil {
		l.latest = new([1024]sighting)
	}
	placeless, latest := s, &l.latest[int(s.to)%len(l.latest)]
	placeless.at = 0
	if placeless != *latest {
		*latest, l.found = placeless, append(l.found, s)
	}
}

// isAsGoodAsStart reports whether a disguised pointer to that offset holds a block. Not every offset can count, because
// among many random bytes some always point into a large block.
func (w *wanted) isAsGoodAsStart(id uint32, offset uint64, s *sighting) bool {
	const widestCookie = 64
	switch {
	case offset < lowTags && (offset == 0 || s.at%8 == 0 || s.origin == origin{}):
		return true
	case w.isSampled:
		return offset <= widestCookie
	}
	return offset < maxOffset && w.holdsWhole(id, uint32(offset))
}

// findBefore finds the wanted block that an address outside all blocks may stand for: one that is smaller than the
// address's low tag, or one that ends there.
func (w *wanted) findBefore(address uint64, s *sighting) (id uint32, ok bool) {
	id, offset, ok := w.Blocks.Find(address - 1)
	if size := offset + 1; ok && size >= 8 {
		s.pastEnd = true
		return id, w.graph.state(id) == w.state && size&(size-1) == 0 && size <= maxCookie
	}
	// A multiple of 8 is more likely the start of a block that has been freed, or was not sampled.
	if address%8 == 0 {
		return 0, false
	}
	s.disguised = true
	for _, start := range [...]uint64{address &^ 7, address &^ (lowTags - 1)} {
		if id, offset, ok := w.Blocks.Find(start); ok && offset == 0 {
			return id, w.graph.state(id) == w.state && s.origin == origin{}
		}
	}
	return 0, false
}
