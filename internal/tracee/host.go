package tracee

import (
	"cmp"
	"slices"
	"sync/atomic"

	"memtrack/internal/analysis"
	"memtrack/internal/analysis/lastpointer"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A host is a follower as its debugger sees it. It implements [lastpointer.Host].
type host struct {
	follower *follower
	// hasSnapshot is the debugger's side of follower.isLent.
	hasSnapshot bool
}

// shared returns the process's control words. They stay mapped, because the tracee waits for its debugger.
func (h *host) shared() *wire.Rerun { return &h.follower.analyzer.process.control.Rerun }

func (h *host) TrapAddress() uint64 { return h.shared().Trap }

func (h *host) Ready() { h.follower.analyzer.process.signal(&h.follower.ready) }

func (h *host) Hint(slot int) *lastpointer.Hint { return h.follower.wanted[slot].Hint }

func (h *host) Block(address uint64) (block heap.Block, isLive bool) {
	h.follower.ask(func() { block, isLive = h.follower.analyzer.ledger.BlockHolding(address) })
	return block, isLive
}

func (h *host) Trap(kind, disguised, detail uint64) lastpointer.Trap {
	address := ^disguised
	sized := func(size uint64) span.Range { return span.Range{Start: address, End: address + size} }
	switch {
	case kind == wire.TrapAllocated && detail < uint64(len(h.follower.wanted)):
		block, _ := h.Block(address)
		return lastpointer.Trap{Kind: lastpointer.Allocated, Slot: int(detail), Range: sized(block.Size)}
	case kind == wire.TrapReleasing:
		return lastpointer.Trap{Kind: lastpointer.Releasing, Range: sized(0)}
	case kind == wire.TrapResizing:
		return lastpointer.Trap{Kind: lastpointer.Resizing, Range: sized(0)}
	case kind == wire.TrapUnmapping:
		return lastpointer.Trap{Kind: lastpointer.Unmapping, Range: sized(detail)}
	}
	return lastpointer.Trap{Kind: lastpointer.Ending}
}

func (h *host) Watch(addresses []uint64) {
	watched := &h.shared().Watched
	for i := range watched {
		var disguised uint64
		if i < len(addresses) {
			disguised = ^addresses[i]
		}
		atomic.StoreUint64(&watched[i], disguised)
	}
}

func (h *host) Next(slot int) {
	f, shared := h.follower, &h.shared().Wanted[slot]
	if f.turns[slot].Load() >= int64(f.wanted[slot].Turns) || f.search.IsLate() {
		return
	}
	if !f.wanted[slot].IsExact {
		shared.Thread, shared.FirstOrdinal = 0, 0
	}
	atomic.StoreUint32(&shared.IsOpen, 1)
}

func (h *host) Snapshot(threads []proc.Thread) (s *analysis.Snapshot, symbols *analysis.Symbolizer, err error) {
	f := h.follower
	f.ask(func() {
		a, p := f.analyzer, f.analyzer.process
		// The first thread may have ended, and a fork has sent no files.
		tid := p.pid
		if !proc.HasMemory(tid) {
			tid = cmp.Or(slices.DeleteFunc(proc.Threads(p.pid), func(tid int) bool { return !proc.HasMemory(tid) })...)
		}
		p.files.OpenMissing(proc.Listed(tid))
		memory := &proc.Memory{Files: p.files, TID: tid}
		memory.Mappings, err = p.files.Mappings()
		if err == nil && (len(memory.Mappings) == 0 || a.rings.fault != "") {
			err = debugger.ErrEnded
		}
		if err != nil {
			return
		}
		if f.symbols != nil {
			f.symbols.Release()
		}
		f.symbols = a.symbolizer(nil, true)
		s, symbols = a.snapshot(memory, threads), f.symbols
		s.Viewer = proc.Viewer{TID: memory.TID}
		f.isLent = true
	})
	h.hasSnapshot = h.hasSnapshot || err == nil
	return s, symbols, err
}

func (h *host) Resume() {
	if h.hasSnapshot {
		h.hasSnapshot = false
		h.follower.ask(func() { h.follower.isLent = false })
	}
}
