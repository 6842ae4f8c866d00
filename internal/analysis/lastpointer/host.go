package lastpointer

import (
	"memtrack/internal/analysis"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// Slots is how many blocks are followed at once. Each takes one hardware watchpoint.
const Slots = arch.Watchpoints

// A Host is the collector's side of the process, and the library in it.
type Host interface {
	// TrapAddress is that of the empty function which the library calls for each [Trap].
	TrapAddress() uint64
	// Ready is called once there is a breakpoint at that address.
	Ready()
	// Trap decodes that function's arguments.
	Trap(first, second, third uint64) Trap
	// Watch replaces the addresses whose release causes a trap. Each is the start of a block, or lies in a mapping.
	Watch(addresses []uint64)
	// Hint returns the [Result.Again] of an earlier run for the leak in a slot, or nil.
	Hint(slot int) *Hint
	// Next says that the slot's block has been freed, so that another of its stack should be taken.
	Next(slot int)
	// Block reads the records so far, and returns the live block that holds an address. It is called often, and threads
	// may be running.
	Block(address uint64) (heap.Block, bool)
	// Snapshot is called with all threads stopped. Its results are valid until one of them runs.
	Snapshot(threads []proc.Thread) (*analysis.Snapshot, *analysis.Symbolizer, error)
	// Resume is called before the process runs on. From a snapshot until then, only these methods read its records.
	Resume()
}

// A TrapKind says why the library has stopped a thread.
type TrapKind int

// The kinds of trap.
const (
	Allocated TrapKind = iota + 1 // A wanted block has been allocated and recorded.
	Releasing                     // A watched block is about to be freed.
	Resizing                      // A watched block is about to be given to realloc.
	Unmapping                     // A range with a watched address is about to be given to munmap or mremap.
	Ending                        // The process is about to exit, or to run another program.
)

// A Trap is something that the library reports.
type Trap struct {
	Kind TrapKind
	// Slot is set for Allocated.
	Slot int
	// Range is the block or the mapping. For Releasing and Resizing, only its Start is needed.
	Range span.Range
}

func (t *Trap) releases(block uint64) bool {
	return (t.Kind == Releasing || t.Kind == Resizing) && t.Range.Start == block
}

// A Result is what became of the last block of a slot.
type Result struct {
	// Block is its address, or 0 if the slot never had one.
	Block uint64
	// Loss holds only if the block turns out to be definitely lost.
	Loss *model.Loss
	// Again is set if one more run, with this hint, may give a better answer. Loss stands if that run gives none.
	Again *Hint
}

// A Hint is what one run has learnt of a leak for the next.
type Hint struct {
	// cycle has the blocks that were lost together with the leak's own, and lead back to it.
	cycle map[blockName]bool
	// isPatient is set if the pointer was lost inside a busy loop, which must therefore not be skipped.
	isPatient bool
	// placed is set if the loss is known, and the run is only for the history of the block's reference count.
	placed *model.Loss
}
