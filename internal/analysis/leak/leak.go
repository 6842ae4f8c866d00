// Package leak decides which live blocks a program can still reach, and finds the chains of pointers that hold them.
//
// The heap belongs to another process and can only be copied, so following pointers through it would cost a system call
// each. Instead it is streamed once, in address order and on every core, into a graph of block numbers, and the marking
// runs on that graph.
package leak

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
)

// A Process is what a scan needs to know.
type Process struct {
	Memory proc.AddressSpace
	Blocks *heap.Index
	Roots  span.Set
	// Registers are roots too. A stack pointer keeps the whole block that it points into, such as the stack of a
	// coroutine.
	Registers, StackPointers []uint64
	// Constant holds the read-only parts of modules, where virtual tables are.
	Constant span.Set
	// Exempt reports the sites whose blocks belong to the loader or the allocator, and Inherited those whose blocks an
	// ancestor allocated before a fork. Neither can be a leak of this process, and any pointer into such a block keeps
	// it alive.
	Exempt, Inherited func(site uint32) bool
	// HeldInside, if set, reports the sites whose blocks are held by an address inside them. Any pointer keeps those.
	HeldInside func(site uint32) bool
	// HasIgnored is set if the program may have marked blocks as ignored. Those are roots.
	HasIgnored bool
	// Slop is that of the allocator that provides malloc. OtherHeaps is the memory of any that is loaded beside it.
	Slop       libc.Slop
	OtherHeaps span.Set
	// Kernel, if set, returns the values that the kernel will hand back to the process, which are roots. unseen counts
	// those that it does not show. It is called only if some block is not reachable without them.
	Kernel func() (values []uint64, unseen int)
	// MayBeArray, if set, reports the sites that may be a new[].
	MayBeArray func(site uint32) bool
	// Coroutines has the stacks of coroutines. Any pointer into a block that begins with one keeps that block.
	Coroutines []span.Range
	// Watch, if set, is shown the words of the roots, and of each block of at least MinWatched bytes, as an exact scan
	// reads them. It is called from any goroutine.
	Watch      func(words []uint64, address uint64)
	MinWatched uint64
	// Locate makes the scan record the offset of each pointer in its block, at a cost of four bytes each.
	Locate bool
	// Progress, if set, is called after each step of the work, from any goroutine.
	Progress func(done, total int)
}

// bufferBytes is how much one read copies: enough to dwarf the system call, little enough to stay in the cache.
const bufferBytes = 64 << 10

type readBuffer [bufferBytes / 8]uint64

var buffers = sync.Pool{New: func() any { return new(readBuffer) }}

// read copies the whole words of a range, which must fit the buffer.
func (b *readBuffer) read(memory proc.Reader, r span.Range) ([]uint64, error) {
	words := b[:span.Len(r)/8]
	if len(words) == 0 {
		return nil, nil
	}
	return words, memory.Read(unsafe.Slice((*byte)(unsafe.Pointer(b)), len(words)*8), r.Start)
}

// joins reports whether the read of a window can take in the next range too. A gap of less than a page is safe to
// read, because it lies in the pages of the ranges on either side.
func joins(window, next span.Range) bool {
	return next.Start >= window.Start && next.Start < window.End+arch.PageSize && next.End <= window.Start+bufferBytes
}

// pieces cuts a set into word-aligned ranges that each fit a readBuffer.
func pieces(set span.Set) []span.Range {
	var list []span.Range
	for _, r := range set {
		for start := (r.Start + 7) &^ 7; start < r.End; start += bufferBytes {
			list = append(list, span.Range{Start: start, End: min(start+bufferBytes, r.End)})
		}
	}
	return list
}

// inParallel runs count tasks on as many cores as they can use, and returns the first error. Each worker calls start
// once to get its task function, which can therefore keep state between tasks.
func (p *Process) inParallel(count int, start func(*readBuffer) func(task int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	work := func() {
		buffer := buffers.Get().(*readBuffer)
		defer buffers.Put(buffer)
		run := start(buffer)
		for task := int(next.Add(1)) - 1; task < count && failure.Load() == nil; task = int(next.Add(1)) - 1 {
			if err := run(task); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
			if p.Progress != nil {
				p.Progress(task+1, count)
			}
		}
	}
	var group sync.WaitGroup
	for range min(runtime.NumCPU(), count) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// readRoots passes every word of the roots to a visitor, one piece at a time. Each worker calls start once to get its
// own visitor. isDone, if set, can end the reading early.
func (p *Process) readRoots(start func() func(words []uint64, address uint64), isDone func() bool) error {
	// A task has many pieces, so that a small process needs no second thread.
	const taskBytes = 1 << 20
	var tasks [][]span.Range
	room := uint64(0)
	for _, piece := range pieces(p.Roots) {
		if span.Len(piece) > room {
			tasks = append(tasks, nil)
			room = taskBytes
		}
		tasks[len(tasks)-1] = append(tasks[len(tasks)-1], piece)
		room -= span.Len(piece)
	}
	return p.inParallel(len(tasks), func(buffer *readBuffer) func(int) error {
		visit := start()
		return func(task int) error {
			for _, piece := range tasks[task] {
				if isDone != nil && isDone() {
					return nil
				}
				words, err := buffer.read(p.Memory, piece)
				if err != nil {
					return err
				}
				visit(words, piece.Start)
			}
			return nil
		}
	})
}

// slopAt returns the slop of the block at an address. Only libc's own blocks have a header that gives their size.
func (p *Process) slopAt(address uint64) libc.Slop {
	if p.Slop == libc.ChunkSlop && p.OtherHeaps.Contains(address) {
		return libc.SizeClassSlop
	}
	return p.Slop
}
