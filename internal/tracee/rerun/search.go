package rerun

import (
	"slices"
	"sync"

	"memtrack/internal/analysis/lastpointer"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A Wanted is a block that a rerun is to follow. The first block that fits is taken. If that one is freed, the next
// blocks of its stack are taken in turn.
type Wanted struct {
	Key ProcessKey
	// InAnyProcess lets any process of the key's executable stand for it.
	InAnyProcess bool
	Origin       Origin
	// Thread, unless it is 0, is the number of the block's thread. Ordinal is the lowest that will do.
	Thread  int
	Ordinal uint64
	// IsExact asks for that very ordinal. The blocks that are taken in turn are then those of other threads.
	IsExact bool
	// Skip is how many blocks that fit are to be passed over.
	Skip int64
	// Turns is how many blocks may be taken in one slot.
	Turns int
	// Spreads lets the block have the slots that no other needs, so that several candidates are followed at once.
	Spreads bool
	// Size, unless it is nil, is the only size that will do.
	Size *uint64
	// Counts asks for [Outcome.Nth], which slows the collector.
	Counts bool
	// Hint is the [Outcome.Again] of an earlier rerun, or nil.
	Hint *lastpointer.Hint

	// Outcome may be read once the rerun has ended.
	Outcome Outcome
}

func (w *Wanted) mayBeIn(key ProcessKey) bool {
	return w.Key == key || w.InAnyProcess && w.Key.Executable == key.Executable
}

// HasRoomBeside reports whether one rerun can follow this block and the others, with a slot for each in any process.
func (w *Wanted) HasRoomBeside(others []*Wanted) bool {
	for _, other := range append(slices.Clip(others), w) {
		if !w.mayBeIn(other.Key) {
			continue
		}
		rivals := slices.DeleteFunc(slices.Clone(others), func(rival *Wanted) bool { return !rival.mayBeIn(other.Key) })
		if len(rivals) >= wire.WantedBlocks {
			return false
		}
	}
	return true
}

// An Outcome is what a rerun has found out about a wanted block.
type Outcome struct {
	// Met is set if the process was run, and Offered if it allocated a block that fitted.
	Met, Offered bool
	// Scanned is set if the process got as far as its last scan.
	Scanned bool
	// Failure says why the process could not be followed.
	Failure error
	// Loss is set only if the block that was followed was lost in the end. Again is as in
	// [lastpointer.Result].
	Loss  *model.Loss
	Again *lastpointer.Hint
	// Places has the loss in each slot and process that placed one.
	Places []*model.Loss
	// Doubt is the debugger's reason for having no answer, if it gave one.
	Doubt string
	// Lost is the earliest block of that origin that the process did lose, or nil. Nth says how many blocks with that
	// signature came before it.
	Lost *LostBlock
	Nth  int64
}

// A Search is the blocks that one rerun is to follow. It is safe for concurrent use.
type Search struct {
	Wanted []*Wanted
	// Follow attaches to a process, and follows blocks until the process ends.
	Follow func(pid int, host lastpointer.Host) ([wire.WantedBlocks]lastpointer.Result, error)
	// IsLate reports whether to stop taking blocks in turn, so that the rerun can still end in time.
	IsLate func() bool

	mu sync.Mutex // Guards the outcomes.
}

// Concerns reports whether a process that is in its handshake, or one of its forks, may have a wanted block.
func (s *Search) Concerns(pid int) bool {
	executable := proc.Executable(pid)
	// Under `ld.so PROGRAM` the kernel names the loader, and for some processes it names nothing.
	return executable == "" || libc.IsLoader(executable) ||
		slices.ContainsFunc(s.Wanted, func(w *Wanted) bool { return w.Key.Executable == executable })
}

// WantedIn returns the block to follow in each slot of a process.
func (s *Search) WantedIn(key ProcessKey) (wanted []*Wanted) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.Wanted {
		if w.mayBeIn(key) && len(wanted) < wire.WantedBlocks {
			w.Outcome.Met = true
			wanted = append(wanted, w)
		}
	}
	spreading := slices.DeleteFunc(slices.Clone(wanted), func(w *Wanted) bool { return !w.Spreads })
	for i := 0; len(spreading) > 0 && len(wanted) < wire.WantedBlocks; i++ {
		wanted = append(wanted, spreading[i%len(spreading)])
	}
	return wanted
}

// Report takes the outcome in one slot of one process. Of several, the one that got furthest counts.
func (s *Search) Report(w *Wanted, outcome Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome.Met = true
	places := w.Outcome.Places
	if outcome.Loss.IsPlaced() {
		places = append(places, outcome.Loss)
	}
	if outcome.progress() > w.Outcome.progress() {
		w.Outcome = outcome
	}
	w.Outcome.Places = places
}

func (o *Outcome) progress() int {
	steps := []bool{o.Loss.IsPlaced(), o.Loss != nil, o.Failure != nil, o.Lost != nil, o.Offered, o.Scanned, true}
	return len(steps) - slices.Index(steps, true)
}
