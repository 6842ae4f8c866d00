package libc

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// Extensions searches for the mappings that the main arena takes when it cannot move the break, is told to use huge
// pages, or has a __morecore hook. glibc keeps no list of them, but chunks fill each one exactly, and the arena knows
// their total size.
func (g glibc) Extensions(p *Process, breakHeap span.Set, holdsBlock func(span.Range) bool) (span.Set, bool) {
	arenas := findArenas(p)
	if arenas == nil {
		return nil, true
	}
	main := arenas[0]
	wholeBreak := proc.Select(p.Mappings, func(m *proc.Mapping) bool { return m.Path == "[heap]" })
	if main.contiguous && (main.systemBytes == 0 || wholeBreak.Contains(main.top)) {
		return nil, true
	}
	search := extensionSearch{window: newWindow(p), top: main.top, failed: map[uint64]bool{}}
	var found []span.Range
	for _, r := range p.Data.Without(wholeBreak) {
		found = search.appendFrom(found, r)
	}
	breakHeap = breakHeap.Without(span.Of(g.LoaderBreak(p, breakHeap)))
	// The arena counts what it has below the break too, perhaps with what the program took in between.
	exceeds := func() bool { return span.Of(found...).Bytes()+breakHeap.Bytes() >= main.systemBytes+arch.PageSize }
	if exceeds() {
		// Some are a copy that the program has made, or belong to a second glibc from dlmopen.
		found = slices.DeleteFunc(found, func(r span.Range) bool { return !r.Contains(main.top) && !holdsBlock(r) })
	}
	if exceeds() {
		return nil, false
	}
	set := span.Of(found...)
	return set, set.Bytes()+wholeBreak.Bytes() >= main.systemBytes
}

type extensionSearch struct {
	window
	top uint64
	// failed has the pages that start with a chunk which is known to lead to no proper end.
	failed map[uint64]bool
}

// appendFrom tries each touched page of a range as the start of an extension.
func (s *extensionSearch) appendFrom(found []span.Range, r span.Range) []span.Range {
	// An extension goes on past any pages that the program has protected in one of its blocks.
	at, limit := r.Start, s.allowed.From(r.Start)[0].End
	for _, touched := range s.memory.Touched(r) {
		for at = max(at, touched.Start); at < touched.End; {
			end := at + arch.PageSize
			// Nothing lies before the first chunk, so its first word is never written.
			if before, field := s.pair(at); before == 0 && field&chunkFlags == previousInUse {
				if last := s.walk(at, limit); last != 0 {
					found, end = append(found, span.Range{Start: at, End: last}), last
				}
			}
			at = end
		}
	}
	return found
}

// walk steps from chunk to chunk. It returns the end of the extension, where the arena's top or two fence posts end on
// a page boundary, or else 0.
func (s *extensionSearch) walk(at, limit uint64) uint64 {
	for previous := uint64(0); at < limit; {
		if at%arch.PageSize == 0 {
			if s.failed[at] {
				return 0
			}
			// After a success, the search goes on past all these pages.
			s.failed[at] = true
		}
		_, field := s.pair(at)
		size := field &^ chunkFlags
		if size == 0 || size%chunkAlignment != 0 || size > limit-at || field&(isMapped|inThreadArena) != 0 {
			return 0
		}
		if (at+size)%arch.PageSize == 0 && (at == s.top || size == chunkHeader && previous == chunkHeader) {
			return at + size
		}
		at, previous = at+size, size
	}
	return 0
}
