package roots

import (
	"path/filepath"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// glibc publishes none of these structures, so each is recognised by its contents before it is believed.
const (
	chunkHeader = 16

	// A thread arena's heaps are aligned to their greatest size: 64 MiB, or 8 MiB with huge pages.
	minHeapAlignment = 8 << 20
	maxHeapBytes     = 64 << 20
	maxHeapHeader    = 128

	// struct malloc_state has the fast bins, top and last_remainder, and then 127 bins of two words each.
	wordsBeforeBins = 12
	binWords        = 254

	// Words of struct pthread, which lies at the thread pointer, at the top of its thread's stack.
	selfWord, dtvWord, secondSelfWord = 0, 1, 2
	listWord                          = 0x2c0 / 8
	cancelWord                        = 0x308 / 8
	stackFieldsWord                   = 0x400 / 8
	threadWords                       = 0x800 / 8
	// terminatedBit is set in the cancel word once a thread is joined, or has ended detached.
	terminatedBit = 0x20
	// maxAboveThreadPointer bounds the struct's size and its padding.
	maxAboveThreadPointer = 0x4800
)

// glibcArenas finds the heaps of thread arenas by the heap_info at the start of each.
func (f *finder) glibcArenas() []span.Range {
	var heaps []span.Range
	if !f.Threaded {
		return nil
	}
	for _, r := range f.anonymous {
		for base := (r.Start + minHeapAlignment - 1) &^ (minHeapAlignment - 1); base < r.End; base += minHeapAlignment {
			if len(f.Memory.Touched(span.Range{Start: base, End: base + wire.Page})) == 0 {
				continue
			}
			header := f.words(base, 4)
			if header == nil {
				continue
			}
			arena, previous, size, protected := header[0], header[1], header[2], header[3]
			if arena%minHeapAlignment-1 < maxHeapHeader && previous%minHeapAlignment == 0 && f.anonymous.Contains(arena) &&
				size > 0 && size <= protected && protected <= maxHeapBytes && (size|protected)%wire.Page == 0 {
				heaps = append(heaps, span.Range{Start: base, End: base + protected})
			}
		}
	}
	return heaps
}

// mainArena finds main_arena in libc's data. Its pointers lead to chunk headers, which overlap the ends of live blocks.
func (f *finder) mainArena() span.Range {
	for i := range f.Mappings {
		m := &f.Mappings[i]
		if !m.Writable || m.Anonymous() || !f.Layout.Libc.Contains(m.Start) {
			continue
		}
		if lists := ArenaLists(f.Memory, m.Range); lists.End != 0 {
			return lists
		}
	}
	return span.Range{}
}

// ArenaLists finds the part of a struct malloc_state from its fast bins to its last bin, or returns an empty range.
// An empty bin points twice to two words before itself, and the last bin is never used.
func ArenaLists(memory Memory, within span.Range) span.Range {
	words := Words(memory, within.Start, int(within.End-within.Start)/8)
	for at := len(words) - 2; at >= 0; at-- {
		if place := within.Start + uint64(8*at); words[at] == place-chunkHeader && words[at+1] == words[at] {
			return span.Range{Start: place + 16 - 8*(binWords+wordsBeforeBins), End: place + 16}
		}
	}
	return span.Range{}
}

// A threadRecord is what glibc's struct pthread says.
type threadRecord struct {
	pointer    uint64
	stack      span.Range
	next       uint64
	terminated bool
}

func (f *finder) readThread(pointer uint64) (record threadRecord, ok bool) {
	words := f.words(pointer, threadWords)
	if words == nil || words[selfWord] != pointer || words[secondSelfWord] != pointer {
		return record, false
	}
	record = threadRecord{pointer: pointer, next: words[listWord], terminated: words[cancelWord]&terminatedBit != 0}
	// stackblock and stackblock_size move between versions, but they describe a block that ends with this struct.
	for at := stackFieldsWord; at+1 < len(words) && pointer != f.Layout.MainThreadPointer; at++ {
		start, size := words[at], words[at+1]
		if above := start + size - pointer; start > size && start < pointer && above >= 8*threadWords && above < maxAboveThreadPointer {
			record.stack = span.Range{Start: start, End: start + size}
			break
		}
	}
	return record, true
}

// listedThreads follows the lists in which glibc keeps threads and the stacks of finished ones. Their heads are in the
// loader's data, or before glibc 2.34 in libpthread's.
func (f *finder) listedThreads() map[uint64]threadRecord {
	records := map[uint64]threadRecord{}
	for i := range f.Mappings {
		m := &f.Mappings[i]
		if !m.Writable || !f.Layout.Loader.Contains(m.Start) && !f.isOfLibpthread(i) {
			continue
		}
		for _, link := range f.words(m.Start, int(min(m.End-m.Start, 16*wire.Page)/8)) {
			for pointer := link - 8*listWord; pointer%64 == 0 && f.anonymous.Contains(pointer); {
				if _, seen := records[pointer]; seen {
					break
				}
				record, ok := f.readThread(pointer)
				if !ok {
					break
				}
				records[pointer], pointer = record, record.next-8*listWord
			}
		}
	}
	return records
}

// isOfLibpthread also accepts the anonymous mapping that holds the rest of that library's data.
func (f *finder) isOfLibpthread(index int) bool {
	if index > 0 && f.Mappings[index].Anonymous() {
		index--
	}
	return strings.HasPrefix(filepath.Base(f.Mappings[index].Path), "libpthread")
}

// deadStacks returns what lies below each thread's stack pointer, and the stacks and TLS of finished threads.
func (f *finder) deadStacks() span.Set {
	records := map[uint64]threadRecord{}
	if f.Threaded {
		records = f.listedThreads()
	}
	var main span.Range
	for i := range f.Mappings {
		if m := &f.Mappings[i]; m.Contains(f.Layout.StackEnd) {
			main = span.Range{Start: m.Start, End: f.Layout.StackEnd}
		}
	}
	var dead []span.Range
	mainLives := false
	for _, thread := range f.Threads {
		stack := main
		if thread.ThreadPointer == f.Layout.MainThreadPointer {
			mainLives = true
		} else if record, listed := records[thread.ThreadPointer]; listed {
			stack = record.stack
		} else {
			record, _ = f.readThread(thread.ThreadPointer)
			stack = record.stack
		}
		delete(records, thread.ThreadPointer)
		dead = append(dead, belowStackPointer(thread, stack))
	}
	// The threads that a fork left behind are not dead to the child, which may still use what is on their stacks.
	if !mainLives && !f.Forked {
		dead = append(dead, main)
	}
	for _, record := range records {
		switch {
		case record.stack.End == 0:
		case record.terminated:
			dead = append(dead, record.stack)
		case !f.Forked: // It has finished but is not joined yet, so its result is still to be had.
			dead = append(dead, span.Range{Start: record.stack.Start, End: record.pointer + 8*(dtvWord+1)})
		}
	}
	return span.Of(dead...)
}

func belowStackPointer(thread proc.Thread, stack span.Range) span.Range {
	if thread.WholeStack || thread.StackPointer < stack.Start || thread.StackPointer > stack.End+chunkHeader {
		return span.Range{}
	}
	return span.Range{Start: stack.Start, End: min(thread.StackPointer, stack.End)}
}
