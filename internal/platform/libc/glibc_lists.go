package libc

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
)

// smallCacheBins is how many bins of a thread's cache hold chunks of one size each.
const smallCacheBins = 64

// anySize is the size of a bin that holds chunks of several sizes.
const anySize = 0

// A cacheLayout describes struct tcache_perthread_struct, which has a counter for each bin and then the bins.
type cacheLayout struct{ counterBytes, bins int }

// cacheLayouts are told apart by the size of the chunk that holds the struct. They are those of glibc up to 2.29, up to
// 2.41, and from 2.42.
var cacheLayouts = []cacheLayout{{1, smallCacheBins}, {2, smallCacheBins}, {2, smallCacheBins + 12}}

func sizeOfBin(bin int) uint64 { return minChunk + uint64(bin)*chunkAlignment }

// reveal undoes safe linking, by which glibc 2.32 and later mix a link with the address that it is stored at.
func reveal(link, storedAt uint64) uint64 { return link ^ storedAt>>12 }

func (w *walker) mayLink(link uint64) bool {
	return link == 0 || link%chunkAlignment == 0 && (w.runs.Contains(link) || w.cached.Contains(link))
}

// list returns the chunks of a singly linked list whose links point offset bytes into the chunks. It believes a list
// only if it ends properly. It tries safe linking first, because a plain list cannot pass for a safely linked one.
func (w *walker) list(head, offset, size uint64) []span.Range {
	for _, safe := range []bool{true, false} {
		if chunks, ended := w.follow(head, offset, size, safe); ended {
			return chunks
		}
	}
	w.brokenLists++
	return nil
}

func (w *walker) follow(head, offset, size uint64, safe bool) (chunks []span.Range, ended bool) {
	// Brent's test for a cycle: the mark moves up each time that the count of steps doubles.
	var mark uint64
	for at, steps := head, 1; at != 0; steps++ {
		chunk, link, ok := w.linkedChunkAt(at - offset)
		if !ok || at == mark || size != anySize && span.Len(chunk) != size {
			return nil, false
		}
		if steps&(steps-1) == 0 {
			mark = at
		}
		chunks = append(chunks, chunk)
		storedAt := at - offset + chunkHeader
		at = link
		if safe {
			at = reveal(link, storedAt)
		}
	}
	return chunks, true
}

func (w *walker) linkedChunkAt(start uint64) (chunk span.Range, link uint64, ok bool) {
	if small, found := w.small.find(start); found {
		return span.Range{Start: start, End: start + small.size}, small.link, true
	}
	if w.cached.Contains(start) {
		before, field := w.pair(start)
		chunk = mappedPages(start, before, field)
		link, _ = w.pair(start + chunkHeader)
		return chunk, link, span.Len(chunk) > 0
	}
	return w.chunkAt(start)
}

// threadCaches returns the chunks in the threads' caches (tcache), and adds the caches themselves to w.records. A cache
// is recognised as a chunk that a thread-local variable points to, that is not live, and that has the right size and
// contents.
func (w *walker) threadCaches(tls []span.Range) (chunks []span.Range) {
	tried := map[uint64]bool{}
	for _, variables := range tls {
		for _, r := range span.Of(variables).Within(w.allowed) {
			for _, word := range proc.Words(w.memory, r.Start, int(span.Len(r)/8)) {
				if word != 0 && w.mayLink(word) && !w.live.Contains(word) && !tried[word] {
					tried[word] = true
					chunks = append(chunks, w.threadCache(word)...)
				}
			}
		}
	}
	return chunks
}

func (w *walker) threadCache(address uint64) (chunks []span.Range) {
	holder, _, ok := w.chunkAt(address - chunkHeader)
	at := slices.IndexFunc(cacheLayouts, func(layout cacheLayout) bool {
		// glibc hands out a larger chunk rather than leave a remainder that is too small to be one.
		return span.Len(holder)-aligned(uint64(layout.bins*(layout.counterBytes+8))+sizeField) < minChunk
	})
	if !ok || w.freeBefore(holder.End) != 0 {
		return nil
	}
	if at < 0 {
		if w.endsInBins(holder) {
			w.oddCaches = append(w.oddCaches, holder)
		}
		return nil
	}
	layout := cacheLayouts[at]
	heads := proc.Words(w.memory, address+uint64(layout.bins*layout.counterBytes), layout.bins)
	if heads == nil || slices.ContainsFunc(heads, func(head uint64) bool { return !w.mayLink(head) }) {
		return nil
	}
	w.records = append(w.records, holder)
	w.knownCaches++
	for bin, head := range heads {
		size := sizeOfBin(bin)
		if bin >= smallCacheBins {
			size = anySize
		}
		chunks = append(chunks, w.list(head, chunkHeader, size)...)
	}
	return chunks
}

// endsInBins reports whether most of a chunk could be the bins of a thread's cache, of which some are not empty.
func (w *walker) endsInBins(chunk span.Range) bool {
	const minBytes, maxBytes = 8 * smallCacheBins, 16 << 10
	if span.Len(chunk) < minBytes || span.Len(chunk) > maxBytes {
		return false
	}
	// The counters take up to a quarter.
	count := (span.Len(chunk) - chunkHeader) / 8 * 3 / 4
	used := false
	for _, head := range proc.Words(w.memory, chunk.End-8*count, int(count)) {
		if !w.mayLink(head) || w.live.Contains(head) {
			return false
		}
		used = used || head != 0
	}
	return used
}

const groupSize = 32

type smallChunk struct{ start, size, link uint64 }

// smallChunks finds chunks by address. It keeps them in groups, so that most of a search runs in firsts, the start of
// each group, which stays in the processor's cache.
type smallChunks struct {
	firsts []uint64
	groups [][]smallChunk
}

// add must be called in address order.
func (s *smallChunks) add(chunk smallChunk) {
	if len(s.groups) == 0 || len(s.groups[len(s.groups)-1]) == groupSize {
		s.firsts = append(s.firsts, chunk.start)
		s.groups = append(s.groups, make([]smallChunk, 0, groupSize))
	}
	last := &s.groups[len(s.groups)-1]
	*last = append(*last, chunk)
}

func (s *smallChunks) find(start uint64) (smallChunk, bool) {
	if after, _ := slices.BinarySearch(s.firsts, start+1); after > 0 {
		for _, chunk := range s.groups[after-1] {
			if chunk.start == start {
				return chunk, true
			}
		}
	}
	return smallChunk{}, false
}
