package lastpointer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/internal/analysis"
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/proc"
)

const (
	// chunkSize is read at once, and fits a core's cache.
	chunkSize = 256 << 10
	// smallMemory is read whole, even once a holder has been found, and also for unaligned pointers.
	smallMemory = 8 << 20
)

// search looks for holders outside the stacks. If it finds none, the pointer is alone.
func (fi *finder) search(thread *debugger.Thread) {
	if fi.searchSize > smallMemory && fi.searchNearby(thread) {
		return
	}
	s, err := fi.snapshot()
	if err != nil {
		fi.err = err
		return
	}
	if s.Process.Ledger.MidRealloc && slices.ContainsFunc(fi.runnable(), fi.stepper.leaveHook) {
		return
	}
	if fi.subject.gather(s.Blocks) {
		fi.stepper.flight.steps = 0
	}
	w := fi.newSweep(s)
	w.run()
	fi.budget.stops += stopsPerSearch
	fi.budget.searched += w.bytesRead.Load()
	fi.isAlone, fi.copies.inRuntime = true, w.inRuntime
	// A global outlasts a block, and a pointer to the start is more likely to be meant than one into the middle.
	rank := func(w *word) (rank int) {
		if !fi.subject.isStart(w.value) {
			rank += 2
		}
		return rank + int(min(w.block.Size, 1))
	}
	slices.SortFunc(w.found, func(a, b word) int { return cmp.Or(rank(&a)-rank(&b), cmp.Compare(a.address, b.address)) })
	for _, found := range w.found {
		fi.copies.add(found)
	}
}

// searchNearby looks where a new holder usually is: in the objects that the thread has lately worked on, in those that
// they point to, and among the blocks that were allocated just before or after the subject.
func (fi *finder) searchNearby(thread *debugger.Thread) bool {
	const objectWords, stackWords, maxObjects = 32, 128, 1024
	start := fi.subject.block.Address
	for _, around := range []uint64{start - neighbourhood, start, fi.copies.last.address &^ (neighbourhood - 1)} {
		for _, w := range fi.wordsIn(span.Range{Start: around, End: around + neighbourhood}) {
			fi.copies.add(w)
		}
	}
	r := thread.Registers()
	aroundTop := proc.Words(fi.memory, r.General[arch.SP]-stackWords/2*arch.WordSize, stackWords)
	pending := slices.Concat(r.General[:], aroundTop)
	seen := map[uint64]bool{}
	for ; len(pending) > 0 && len(seen) < maxObjects && len(fi.copies.words) == 0; pending = pending[1:] {
		object := pending[0]
		if mapping := fi.layout.Mapping(object); object%arch.WordSize != 0 || seen[object] || object < arch.PageSize ||
			object > addressMask || mapping != nil && (!mapping.Writable || mapping.Path == "[stack]") {
			continue
		}
		seen[object] = true
		words := proc.Words(fi.memory, object, objectWords)
		pending = append(pending, words...)
		if slices.ContainsFunc(words, fi.subject.has) {
			fi.copies.words = fi.wordsIn(span.Range{Start: object, End: object + objectWords*arch.WordSize})
		}
	}
	return len(fi.copies.words) > 0
}

// A sweep reads all the memory that the program has written, on every core.
type sweep struct {
	*pursuit
	snapshot *analysis.Snapshot
	// roots leaves out the stacks. records are the parts of it that the C library has for finished threads.
	roots, records span.Set
	chunks         []span.Range
	next           atomic.Int64
	bytesRead      atomic.Uint64

	mutex            sync.Mutex
	found, inRuntime []word
}

func (fi *finder) newSweep(s *analysis.Snapshot) *sweep {
	w := &sweep{pursuit: fi.pursuit, snapshot: s}
	stacks := proc.Select(s.Mappings, func(m *proc.Mapping) bool { return m.Path == "[stack]" })
	running := map[uint64]bool{}
	for _, thread := range fi.runnable() {
		stacks = stacks.With(fi.usedStack(thread))
		running[thread.State().ThreadPointer()] = true
	}
	w.roots = s.Roots().Without(stacks)
	for _, pointer := range slices.DeleteFunc(s.ThreadPointers(), func(pointer uint64) bool { return running[pointer] }) {
		w.records = w.records.With(fi.facts.Libc.ThreadRecord(pointer))
	}
	ranges := slices.Clone(w.roots)
	for i := range s.Mappings {
		if m := &s.Mappings[i]; m.Readable && hasBlock(s, m.Range) {
			ranges = append(ranges, s.Memory.Touched(m.Range)...)
		}
	}
	all := span.Of(ranges...)
	for _, r := range all {
		for start := r.Start &^ (arch.WordSize - 1); start < r.End; start += chunkSize {
			w.chunks = append(w.chunks, span.Range{Start: start, End: min(start+chunkSize, r.End)})
		}
	}
	fi.searchSize, fi.mapped = all.Bytes(), nil
	return w
}

func hasBlock(s *analysis.Snapshot, r span.Range) bool {
	for range s.Blocks.Overlapping(r.Start, r.End) {
		return true
	}
	return false
}

func (w *sweep) run() {
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 1+int(w.searchSize/smallMemory)) {
		workers.Go(func() {
			buffer := make([]uint64, chunkSize/arch.WordSize)
			for i := w.next.Add(1) - 1; i < int64(len(w.chunks)) && !w.hasEnough(); i = w.next.Add(1) - 1 {
				w.read(w.chunks[i], buffer)
			}
		})
	}
	workers.Wait()
	for _, found := range w.found {
		if found.block.Size == 0 {
			w.finder.mapped = w.finder.mapped.With(found.region)
		}
	}
}

func (w *sweep) hasEnough() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.found) > 0 && w.bytesRead.Load() > smallMemory
}

func (w *sweep) read(chunk span.Range, buffer []uint64) {
	words := buffer[:span.Len(chunk)/arch.WordSize]
	data := unsafe.Slice((*byte)(unsafe.Pointer(&buffer[0])), len(words)*arch.WordSize)
	if w.snapshot.Memory.Read(data, chunk.Start) != nil {
		return
	}
	w.bytesRead.Add(span.Len(chunk))
	bounds := w.subject.bounds()
	start, size := bounds.Start, span.Len(bounds)
	for i, value := range words {
		if value&addressMask-start < size && w.subject.has(value) {
			w.consider(word{address: chunk.Start + uint64(i)*arch.WordSize, value: value})
		}
	}
	if w.searchSize > smallMemory {
		return
	}
	// The first byte of an aligned address is often 0, which would make the search slow.
	needle := binary.NativeEndian.AppendUint64(nil, w.subject.block.Address)
	for at := 0; ; {
		n := bytes.Index(data[min(at+1, len(data)):], needle[1:])
		if n < 0 {
			return
		}
		at += n + 1
		if (at-1)%arch.WordSize != 0 && data[at-1] == needle[0] {
			w.consider(word{address: chunk.Start + uint64(at-1), value: w.subject.block.Address})
		}
	}
}

// consider keeps a word unless it lies in freed memory, in a stack, or in the subject itself.
func (w *sweep) consider(found word) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.found) >= maxCopies*maxCopies {
		return
	}
	if id, _, ok := w.snapshot.Blocks.Find(found.address); ok {
		found.block = w.snapshot.Blocks.Block(id)
		found.region = extentOf(found.block)
		if w.finder.isInBlockThatHolds(&found) {
			w.found = append(w.found, found)
		}
		return
	}
	rest := w.roots.From(found.address)
	if !rest.Contains(found.address) {
		return
	}
	found.region = rest[0]
	_, isArgument := w.finder.startFunctionOf(&found)
	if isArgument || w.records.Contains(found.address) || isRuntime(w.layout.Module(found.address)) {
		w.inRuntime = append(w.inRuntime, found)
	} else {
		w.found = append(w.found, found)
	}
}
