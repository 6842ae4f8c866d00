package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A thread's record is a struct pthread, at the top of the memory that holds its stack.
const (
	// The fields stackblock and stackblock_size move between versions, within these offsets of the record.
	minStackFields, maxStackFields = 0x400, 0x800
	// maxRecordAndPadding bounds the distance from the record to the end of the stack's memory.
	maxRecordAndPadding = 0x4800
	// terminatedBit is set in the cancellation word once a thread has been joined, or has finished while detached.
	terminatedBit = 0x20
)

// threadFieldsOf takes the library's own description of a thread's record, if it has given one that makes sense.
func threadFieldsOf(described wire.ThreadFields) wire.ThreadFields {
	for _, offset := range []uint16{described.List, described.TID, described.Cancellation} {
		if offset == 0 || offset >= min(described.Size, maxStackFields) {
			return usualThreadFields
		}
	}
	return described
}

func (g glibc) ThreadRecord(threadPointer uint64) span.Range {
	start := threadPointer + threadRecordOffset
	return span.Range{Start: start, End: start + uint64(g.thread.Size)}
}

func (g glibc) ThreadID(memory proc.Reader, threadPointer uint64) int {
	return int(uint32(proc.Word(memory, threadPointer+threadRecordOffset+uint64(g.thread.TID))))
}

// TLSBlock reads the dynamic thread vector. Its length is in the entry before the one that the record points to.
func (glibc) TLSBlock(memory proc.Reader, threadPointer, index uint64) uint64 {
	const entryBytes, unallocated = 16, ^uint64(0)
	vector := proc.Word(memory, threadPointer+dtvOffset)
	start := proc.Word(memory, vector+index*entryBytes)
	if index > proc.Word(memory, vector-entryBytes) || start == unallocated {
		return 0
	}
	return start
}

func (g glibc) ReadThread(p *Process, threadPointer uint64) Thread {
	thread, _, _ := g.readThread(p, threadPointer)
	return thread
}

// readThread also returns the record's link to the next one in its list.
func (g glibc) readThread(p *Process, threadPointer uint64) (thread Thread, link uint64, ok bool) {
	record := threadPointer + threadRecordOffset
	words := proc.Words(p.Memory, record, maxStackFields/8)
	if words == nil || !isThreadRecord(words, threadPointer) {
		return thread, 0, false
	}
	field := func(offset uint16) uint64 { return words[offset/8] >> (offset % 8 * 8) }
	if threadPointer != p.Layout.MainThreadPointer {
		thread.Stack = findStack(words[minStackFields/8:], record)
	}
	thread.Released = field(g.thread.Cancellation)&terminatedBit != 0
	thread.Dead = thread.Stack
	if !thread.Released && thread.Stack.End != 0 {
		// The record holds the result for pthread_join. Its pointer to the thread's dynamic TLS is dead already.
		thread.Dead.End = threadPointer + dtvOffset + 8
	}
	return thread, field(g.thread.List), true
}

// findStack searches a record's fields for a start and a size that describe memory which ends with that record.
func findStack(fields []uint64, record uint64) span.Range {
	for i := range len(fields) - 1 {
		start, size := fields[i], fields[i+1]
		above := start + size - record
		if start > size && start < record && above >= maxStackFields && above < maxRecordAndPadding {
			return span.Range{Start: start, End: start + size}
		}
	}
	return span.Range{}
}

// ListThreads tries each word of the loader's data as the head of a list of records. Before glibc 2.34, the heads are
// in libpthread's data.
func (g glibc) ListThreads(p *Process) map[uint64]Thread {
	threads := map[uint64]Thread{}
	for i := range p.Mappings {
		m := &p.Mappings[i]
		if !m.Writable || !p.Layout.LoaderData.Contains(m.Start) && !isOfThreadLibrary(p.Mappings, i) {
			continue
		}
		for _, head := range proc.Words(p.Memory, m.Start, int(min(span.Len(m.Range), 16*arch.PageSize)/8)) {
			g.addListedThreads(p, head, threads)
		}
	}
	return threads
}

func (g glibc) addListedThreads(p *Process, link uint64, threads map[uint64]Thread) {
	const recordAlignment = 64
	for {
		pointer := link - uint64(g.thread.List) - threadRecordOffset
		if pointer%recordAlignment != 0 || !p.Data.Contains(pointer) {
			return
		}
		if _, seen := threads[pointer]; seen {
			return
		}
		thread, next, ok := g.readThread(p, pointer)
		if !ok {
			return
		}
		threads[pointer] = thread
		link = next
	}
}

// isOfThreadLibrary also accepts the anonymous mapping that holds the rest of libpthread's data.
func isOfThreadLibrary(mappings []proc.Mapping, index int) bool {
	if index > 0 && mappings[index].Anonymous() {
		index--
	}
	return isThreadLibrary(mappings[index].Path)
}
