package inventory

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
)

// maxFastChunk is the size of the chunks in the last fast bin.
const maxFastChunk = minChunk + (fastBins-1)*chunkAlignment

// freeMemory is what the allocator's structures say is free, and the memory of those structures.
type freeMemory struct{ tops, binned, fast, cached, records span.Set }

// A walker reads glibc's structures.
type walker struct {
	*auditor
	// runs is the memory that chunks fill.
	runs span.Set
	// live is no evidence of what is free. It only says where a walk that has lost its way can go on.
	live span.Set
	// small holds the chunks that may be in fast bins, if wantsSmall. Those lists have no
	// bound and no order, and to follow them in the process would take a system call a chunk.
	small      smallChunks
	wantsSmall bool

	binned, records []span.Range
	brokenLists     int
}

func (a *auditor) measureFree(arenas *arenas, mainRuns, live span.Set) *freeMemory {
	w := &walker{auditor: a, runs: arenas.runs.With(mainRuns...).Within(a.uses[model.HeapUse]), live: live, records: slices.Clone(arenas.records)}
	for _, arena := range arenas.all {
		w.wantsSmall = w.wantsSmall || slices.ContainsFunc(arena.fast, w.runs.Contains)
	}
	for _, run := range w.runs {
		w.walk(run)
	}
	var tops, fast []span.Range
	for _, arena := range arenas.all {
		if chunk, _, ok := w.chunkAt(arena.top); ok {
			tops = append(tops, chunk)
		}
		for bin, head := range arena.fast {
			// Where glibc has no fast bins, these words are something else.
			if w.runs.Contains(head) {
				fast = append(fast, w.list(head, 0, sizeOfBin(bin))...)
			}
		}
	}
	cached := span.Of(w.threadCaches()...)
	if w.brokenLists > 0 {
		a.note("lists of free chunks that make no sense are unaccounted (%d); the program may have written to a freed block, "+
			"or freed one twice", w.brokenLists)
	}
	// A stale pointer to free memory that once was a chunk of the right size can make it pass for an empty cache.
	records := span.Of(w.records...).Without(span.Of(slices.Concat(tops, w.binned, fast, cached)...))
	return &freeMemory{span.Of(tops...), span.Of(w.binned...), span.Of(fast...), cached, records}
}

// walk goes from chunk to chunk, and finds those in bins by the chunk that follows each: its header says that the one
// before is free, and repeats that one's size. This reads the heap in order, as following the bins would not.
func (w *walker) walk(run span.Range) {
	live := from(w.live, run.Start)
	for at := aligned(run.Start); at+chunkHeader <= run.End; {
		for len(live) > 0 && live[0].End <= at {
			live = live[1:]
		}
		nextLive := run.End
		if len(live) > 0 {
			nextLive = min(live[0].Start, run.End)
		}
		_, field := w.reader.pair(at)
		size := field &^ chunkFlags
		// Fence posts close a heap that could not grow in place.
		if size == chunkHeader || field <= previousInUse && at+chunkHeader == run.End {
			w.records, at = extend(w.records, span.Range{Start: at, End: at + chunkHeader}), at+chunkHeader
			continue
		}
		if size < minChunk || size%chunkAlignment != 0 || size > run.End-at || field&isMapped != 0 {
			at = w.resume(at, run, live)
			continue
		}
		var link uint64
		isSmall := w.wantsSmall && size <= maxFastChunk && at < nextLive
		if isSmall {
			link, _ = w.reader.pair(at + chunkHeader)
		}
		switch end := at + size; {
		case end < run.End && w.freeBefore(end) == size:
			w.binned = extend(w.binned, span.Range{Start: at, End: end})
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
	if size, field := w.reader.pair(address); field&previousInUse == 0 {
		return size
	}
	return 0
}

// resume returns where chunks start again after something else: at the next live one, or the free one just before it.
func (w *walker) resume(lost uint64, run span.Range, live span.Set) uint64 {
	if len(live) > 0 && live[0].Start <= lost {
		return aligned(live[0].End)
	}
	if len(live) == 0 || live[0].Start >= run.End {
		return run.End
	}
	next := live[0].Start
	if size := w.freeBefore(next); size != 0 && size < next-lost {
		if _, field := w.reader.pair(next - size); field&^chunkFlags == size {
			return next - size
		}
	}
	return aligned(next)
}

// chunkAt returns the chunk that starts at an address and the first word of its block, if there can be one.
func (w *walker) chunkAt(start uint64) (chunk span.Range, link uint64, ok bool) {
	if !w.runs.Contains(start) {
		return chunk, 0, false
	}
	_, field := w.reader.pair(start)
	chunk = span.Range{Start: start, End: start + field&^chunkFlags}
	link, _ = w.reader.pair(start + chunkHeader)
	return chunk, link, lengthOf(chunk) >= minChunk && lengthOf(chunk)%chunkAlignment == 0 && covers(w.runs, chunk)
}
