package roots

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// threadRecords returns the C library's record of each running or finished thread, by thread pointer.
func (f *finder) threadRecords() map[uint64]libc.Thread {
	records := map[uint64]libc.Thread{}
	if f.Threaded {
		records = f.Libc.ListThreads(f.view)
	}
	for _, thread := range f.Threads {
		_, listed := records[thread.ThreadPointer]
		if !listed && thread.ThreadPointer != f.Layout.MainThreadPointer {
			records[thread.ThreadPointer] = f.Libc.ReadThread(f.view, thread.ThreadPointer)
		}
	}
	return records
}

// deadStacks returns the memory below each running thread's stack pointer, and the stacks and TLS of finished threads.
func (f *finder) deadStacks() span.Set {
	var mainStack span.Range
	if m := proc.Find(f.Mappings, f.Layout.StackEnd); m != nil {
		mainStack = span.Range{Start: m.Start, End: f.Layout.StackEnd}
	}
	var dead []span.Range
	records, running := f.threadRecords(), map[uint64]bool{}
	for _, thread := range f.Threads {
		stack := records[thread.ThreadPointer].Stack
		if thread.ThreadPointer == f.Layout.MainThreadPointer {
			stack = mainStack
		}
		running[thread.ThreadPointer] = true
		dead = append(dead, belowStackPointer(thread, stack), thread.Dead)
	}
	// A forked child lacks its parent's other threads, but may still use what is on their stacks.
	if !running[f.Layout.MainThreadPointer] && !f.Forked {
		dead = append(dead, mainStack)
	}
	for pointer, record := range records {
		if !running[pointer] && (record.Released || !f.Forked) {
			dead = append(dead, record.Dead)
		}
	}
	return span.Of(dead...)
}

// memtracks returns the memory that the library has claimed, less the live frames of a thread that runs on a signal
// stack which the library has lent it.
func (f *finder) memtracks() span.Set {
	claimed := f.Claims[wire.OwnerMemtrack]
	var live []span.Range
	for _, thread := range f.Threads {
		if rest := claimed.From(thread.StackPointer); len(rest) > 0 && rest[0].Contains(thread.StackPointer) {
			live = append(live, span.Range{Start: thread.StackPointer, End: rest[0].End})
		}
	}
	return claimed.Without(span.Of(live...))
}

// belowStackPointer returns the unused part of a thread's stack. That is empty if the thread runs on another stack.
func belowStackPointer(thread proc.Thread, stack span.Range) span.Range {
	// The outermost frame of the main thread may lie this far above Layout.StackEnd.
	const maxAboveEnd = 16
	if thread.WholeStack || thread.StackPointer < stack.Start || thread.StackPointer > stack.End+maxAboveEnd {
		return span.Range{}
	}
	return span.Range{Start: stack.Start, End: min(thread.StackPointer, stack.End)}
}
