// Package leak decides which live blocks a program can still reach.
//
// The heap belongs to another process and can only be copied, so following pointers through it would cost a system call
// each. Instead it is streamed once, in address order and on every core, into a graph of block numbers, and the
// marking runs on that graph.
package leak

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
)

// A Process is what a scan needs to know.
type Process struct {
	Memory proc.AddressSpace
	Blocks *heap.Index
	Roots  span.Set
	// Registers are roots too. A stack pointer keeps the whole of the block that it is in, as a coroutine's does.
	Registers, StackPointers []uint64
	// Constant holds the read-only parts of modules, where virtual tables are.
	Constant span.Set
	// Exempt reports the sites whose blocks are not this process's to lose: the loader's and the allocator's own.
	// Inherited reports those of blocks that an ancestor answers for. Any pointer into either sort keeps it.
	Exempt, Inherited func(site uint32) bool
	HasIgnored        bool
	Slop              libc.Slop
	// Locate has the scan note where in its block each pointer lies, which takes four bytes for each.
	Locate bool
	// Progress, if set, is told of each step of the work.
	Progress func(done, total int)
}

// chunkBytes is how much one read copies: enough to dwarf the system call, little enough to stay in the cache.
const chunkBytes = 64 << 10

type chunk [chunkBytes / 8]uint64

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// read copies the whole words of a range, of which there are at most a chunk's worth.
func (c *chunk) read(memory proc.Reader, r span.Range) ([]uint64, error) {
	words := c[:(r.End-r.Start)/8]
	if len(words) == 0 {
		return nil, nil
	}
	return words, memory.Read(unsafe.Slice((*byte)(unsafe.Pointer(c)), len(words)*8), r.Start)
}

// pieces cuts a set into aligned ranges that each fit a chunk.
func pieces(set span.Set) []span.Range {
	var list []span.Range
	for _, r := range set {
		for start := (r.Start + 7) &^ 7; start < r.End; start += chunkBytes {
			list = append(list, span.Range{Start: start, End: min(start+chunkBytes, r.End)})
		}
	}
	return list
}

// inParallel runs count tasks on as many cores as they can use, and returns the first error. Each worker gets its task
// function from start, where it can keep buffers.
func (p *Process) inParallel(count int, start func(*chunk) func(task int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	work := func() {
		buffer := chunks.Get().(*chunk)
		defer chunks.Put(buffer)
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

// readRoots gives every word of the roots to the visitors that start makes, a run of words at a time.
func (p *Process) readRoots(start func() func(words []uint64, address uint64)) error {
	// A task has many pieces, so that a small process needs no second thread.
	const taskBytes = 1 << 20
	var tasks [][]span.Range
	room := uint64(0)
	for _, piece := range pieces(p.Roots) {
		if size := piece.End - piece.Start; size > room {
			tasks, room = append(tasks, nil), taskBytes
		}
		tasks[len(tasks)-1] = append(tasks[len(tasks)-1], piece)
		room -= piece.End - piece.Start
	}
	return p.inParallel(len(tasks), func(buffer *chunk) func(int) error {
		visit := start()
		return func(task int) error {
			for _, piece := range tasks[task] {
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
