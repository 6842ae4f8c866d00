package libc

import (
	"slices"

	"memtrack/internal/base/span"
)

// maxFastChunk is the size of the chunks in the last fast bin.
const maxFastChunk = minChunk + (fastBins-1)*chunkAlignment

// A walker finds the free chunks of a heap.
type walker struct {
	*window
	// runs is the memory that chunks fill. Two runs never touch, because each thread heap starts with a record.
	runs span.Set
	// cached has the free chunks that lie outside the runs, in a mapping each.
	cached span.Set
	// live does not decide what is free. It only shows where a walk can resume after a damaged header.
	live span.Set
	// small caches the chunks that may be in fast bins, if wantsSmall. Those lists are unbounded and unordered, so
	// following them in the process would take a system call for each chunk.
	small      smallChunks
	wantsSmall bool

	binned, records []span.Range
	brokenLists     int
	// knownCaches counts the threads' caches that were read. oddCaches look like caches, but fit no layout.
	knownCaches int
	oddCaches   []span.Range
}

func (h *glibcHeap) Free(all, main, live span.Set, tls []span.Range) FreeMemory {
	runs := h.regions.Heaps.Without(h.records).With(main...).Within(all)
	w := &walker{window: &h.window, runs: runs, cached: h.regions.Cached, live: live, records: slices.Clone(h.records)}
	for _, arena := range h.arenas {
		w.wantsSmall = w.wantsSmall || slices.ContainsFunc(arena.fast, w.runs.Contains)
	}
	for _, run := range w.runs {
		w.walk(run)
	}
	var tops, fast []span.Range
	for _, arena := range h.arenas {
		if chunk, _, ok := w.chunkAt(arena.top); ok {
			tops = append(tops, chunk)
		}
		for bin, head := range arena.fast {
			if w.runs.Contains(head) {
				fast = append(fast, w.list(head, 0, sizeOfBin(bin))...)
			}
		}
	}
	free := FreeMemory{Tops: span.Of(tops...), Bins: span.Of(w.binned...), FastBins: span.Of(fast...)}
	free.ThreadCaches = span.Of(w.threadCaches(tls)...)
	// A stale pointer can make free memory that once was a chunk of the right size pass for an empty cache.
	free.Records = span.Of(w.records...).Without(free.All())
	free.UnknownCaches = w.knownCaches == 0 && slices.ContainsFunc(w.oddCaches, func(cache span.Range) bool {
		return !free.All().Overlaps(cache)
	})
	free.BrokenLists = w.brokenLists
	return free
}

// walk steps through the chunks of a run. It recognises a chunk in a bin by the header of the next chunk, which says
// that its predecessor is free and repeats that one's size. Unlike following the bins, this reads the heap in address
// order.
func (w *walker) walk(run span.Range) {
	live := w.live.From(run.Start)
	// glibc skips to an aligned address if someone else has left the break at an odd one.
	w.records = append(w.records, span.Range{Start: run.Start, End: min(aligned(run.Start), run.End)})
	for at := aligned(run.Start); at+chunkHeader <= run.End; {
		for len(live) > 0 && live[0].End <= at {
			live = live[1:]
		}
		nextLive := run.End
		if len(live) > 0 {
			nextLive = min(live[0].Start, run.End)
		}
		_, field := w.pair(at)
		size := field &^ chunkFlags
		// Fence posts are bare headers that end a heap that could not grow in place.
		if size == chunkHeader || field <= previousInUse && at+chunkHeader == run.End {
			w.records = span.Extend(w.records, span.Range{Start: at, End: at + chunkHeader})
			at += chunkHeader
			continue
		}
		if size < minChunk || size%chunkAlignment != 0 || size > run.End-at || field&isMapped != 0 {
			at = w.resume(at, run, live)
			continue
		}
		var link uint64
		isSmall := w.wantsSmall && size <= maxFastChunk && at < nextLive
		if isSmall {
			link, _ = w.pair(at + chunkHeader)
		}
		switch end := at + size; {
		case end < run.End && w.freeBefore(end) == size:
			w.binned = span.Extend(w.binned, span.Range{Start: at, End: end})
		case at < nextLive && nextLive < end:
			at = w.resume(at, run, live)
			continue
		case isSmall && (w.mayLink(link) || w.mayLink(reveal(link, at+chunkHeader))):
			w.small.add(smallChunk{at, size, link})
		}
		at += size
	}
}

// freeBefore returns the size of the free chunk that ends at an address, or 0.
func (w *walker) freeBefore(address uint64) uint64 {
	if size, field := w.pair(address); field&previousInUse == 0 {
		return size
	}
	return 0
}

// resume returns where a walk can continue after a header that makes no sense: at the next live chunk, or at the free
// chunk just before that.
func (w *walker) resume(lost uint64, run span.Range, live span.Set) uint64 {
	if len(live) > 0 && live[0].Start <= lost {
		return aligned(live[0].End)
	}
	if len(live) == 0 || live[0].Start >= run.End {
		return run.End
	}
	next := live[0].Start
	if size := w.freeBefore(next); size != 0 && size < next-lost {
		if _, field := w.pair(next - size); field&^chunkFlags == size {
			return next - size
		}
	}
	return aligned(next)
}

// chunkAt returns the chunk that starts at an address, and the first word of its block. It returns false if no chunk
// can be there.
func (w *walker) chunkAt(start uint64) (chunk span.Range, link uint64, ok bool) {
	if !w.runs.Contains(start) {
		return chunk, 0, false
	}
	_, field := w.pair(start)
	chunk = span.Range{Start: start, End: start + field&^chunkFlags}
	link, _ = w.pair(start + chunkHeader)
	return chunk, link, span.Len(chunk) >= minChunk && span.Len(chunk)%chunkAlignment == 0 && w.runs.Covers(chunk)
}
