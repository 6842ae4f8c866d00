package lastpointer

import (
	"errors"
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/model"
)

var errTooBusy = errors.New("the trail has run out of its budget")

const (
	// After stopsBeforeSkip stops a trail skips the loop that it is in, and after each stopsBetweenSkips a wider one.
	stopsBeforeSkip, stopsBetweenSkips = 1000, 200
	// A trail ends after maxStops, or after maxPatientStops in a run that has been made for the sake of a busy loop.
	maxStops, maxPatientStops = 10_000, 100_000
	// stopsPerSearch is what a search of all memory costs, apart from its reading.
	stopsPerSearch = 20
	// The searches of a trail may read all memory maxSearches times, or else maxSearched bytes.
	maxSearches, maxSearched = 16, 8 << 30
)

// A budget counts what a trail has cost. It counts no time, so that a run's answer does not depend on the machine's
// load.
type budget struct {
	*pursuit
	stops    int
	searched uint64
	// skips is how many loops have been skipped.
	skips              int
	intrusions, pauses int
	// returns is how often the pointer has come back from nowhere.
	returns int
}

// isSkipping reports whether the pointer has not been seen since a loop was skipped, and so was lost inside that loop.
func (b *budget) isSkipping() bool {
	return b.skips > 0 && b.notes.loss == nil && b.ownership.owner == nil && b.wait.held == nil
}

// checkBudget reports whether it has ended the trail or its wait, because the pointer causes too many stops.
func (b *budget) checkBudget(s *stop) bool {
	limit := maxStops
	if b.hint.isPatient {
		limit = maxPatientStops
	}
	if b.stops > limit || b.searched > max(maxSearched, maxSearches*b.searchSize) {
		b.err = errTooBusy
		b.stop()
		return true
	}
	isBusy := b.stops > stopsBeforeSkip+b.skips*stopsBetweenSkips
	return isBusy && !b.hint.isPatient && !s.thread.IsExiting() && !b.isIntrusion(s) && b.skipLoop(s)
}

// skipLoop lets the program finish a loop unwatched. Most pointers that move a lot, as in a sort or a queue, are still
// there afterwards. One that is not takes another run.
func (b *budget) skipLoop(s *stop) bool {
	stack := b.unwind(s.thread)
	var loops []int
	for i := range stack {
		if isRuntime(stack[i].Module) || b.frames.Code(&stack[i]).LoopExits() == nil {
			continue
		}
		// Of a recursive function, only the outermost call is worth waiting for.
		loops = slices.DeleteFunc(loops, func(inner int) bool { return b.frames.Code(&stack[inner]).IsAlsoOf(&stack[i]) })
		loops = append(loops, i)
	}
	if len(loops) == 0 {
		return false
	}
	b.skipTo(s, stack, loops[min(b.skips, len(loops)-1)])
	return true
}

func (b *budget) skipTo(s *stop, stack frames.Stack, frame int) {
	b.stop()
	b.notes.loss, b.notes.isStartGone = nil, false
	b.skips++
	b.runIn(s.thread, frame, b.frames.Code(&stack[frame]).LoopExits()...)
}

// giveUp is the result of a trail that was too busy. It asks for one more run, with a larger budget.
func (b *budget) giveUp() (*model.Loss, *Hint) {
	loss := model.UnexplainedLoss("its pointer is copied or written too often to follow")
	if b.hint.isPatient {
		return loss, nil
	}
	again := b.hint
	again.isPatient = true
	return loss, &again
}
