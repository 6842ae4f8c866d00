package lastpointer

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
)

// storedWords waits for the end of holders outside the stacks.
type storedWords struct{ *pursuit }

// A word is a copy of the pointer in a block, a global, a thread-local variable or a mapping.
type word struct {
	address, value uint64
	// block holds the word, or is the zero Block.
	block heap.Block
	// region is the memory around the word that is the program's in the same way.
	region span.Range
}

// releasedBy returns the address by which the library knows the release of the word's memory.
func (w *word) releasedBy() uint64 { return cmp.Or(w.block.Address, w.address) }

// hold waits for a word to be written over, or for its memory to go.
func (sw *storedWords) hold(w word) {
	sw.ownership.dropOwner()
	sw.ownership.leftovers, sw.ownership.deadSlot = nil, 0
	sw.notes.loss, sw.stepper.flight, sw.finder.copies.last = nil, flight{}, w
	sw.wait.held = &w
	sw.watch(w.address)
	life := sw.lifeOf(&w)
	sw.run(func(s *stop) bool {
		switch {
		case sw.wait.isHit(s):
			return sw.seeStore(s, &w, life)
		case s.trap.Kind != 0:
			return sw.seeRelease(s, &w)
		case life == nil || s.thread != life.thread:
		case s.thread.IsExiting():
			sw.endThreadLife(life)
			return true
		case life.departure != nil:
			life.hasReturned = life.departure.Visit(s.registers) || life.hasReturned
		}
		return false
	})
}

func (sw *storedWords) seeStore(s *stop, w *word, life *threadLife) (isOver bool) {
	if sw.subject.has(sw.word(w.address)) {
		return false
	}
	// Naming the place costs more than a look at the words nearby, to which a container moves its elements.
	if sw.finder.hasCopyNearby() {
		sw.notes.lastStore = store{w.address, s.registers.PC}
		return true
	}
	stack := sw.stackAt(s)
	switch {
	case life != nil && programFrame(stack) < 0:
		sw.endThreadLife(life)
	case sw.isStale(w, stack):
		sw.notes.loss = model.UnexplainedLoss(
			"its last copy may have been a stale one, in a coroutine's stack or saved registers")
	default:
		holder := sw.notes.nameOverwritten(stack, w.address, func(address uint64) string {
			return sw.name(s.thread, stack, &word{address: address, block: w.block, region: w.region})
		})
		sw.notes.noteAt(model.Overwritten, holder, stack)
		sw.notes.isStartGone = sw.subject.isStart(w.value)
	}
	sw.stepper.flight.isMidCall = true
	return true
}

// isStale reports whether a store shows that a word was no variable of the program's.
func (sw *storedWords) isStale(w *word, stack frames.Stack) bool {
	if w.block.Size > 0 {
		if block, _ := sw.host.Block(w.address); block.Ordinal != w.block.Ordinal {
			return true
		}
	}
	const belowStack = 1024
	if stack.Holding(w.address) >= 0 || stack[0].SP-w.address < belowStack && w.region.Contains(stack[0].SP) {
		return true
	}
	if !isRuntime(stack[0].Module) {
		return false
	}
	function := sw.frames.Symbolize(stack[:1])
	return slices.ContainsFunc(function, func(f model.Frame) bool {
		return strings.Contains(f.Function, "setjmp") || strings.HasSuffix(f.Function, "context")
	})
}

// seeRelease notes the call that may take a word's memory away. If realloc moves the word, it is found again
// afterwards.
func (sw *storedWords) seeRelease(s *stop, w *word) (isOver bool) {
	isUnmapped := s.trap.Kind == Unmapping && span.Pages(s.trap.Range).Contains(w.address)
	if !isUnmapped && !s.trap.releases(w.block.Address) {
		return false
	}
	stack := sw.unwind(s.thread)
	sw.notes.noteAt(model.HolderFreed, sw.name(s.thread, stack, w), stack)
	if !sw.subject.has(sw.word(w.address)) {
		sw.notes.loss = model.UnexplainedLoss(
			"its last pointer was written over by a system call, which no watchpoint sees")
	}
	sw.finder.mapped = nil
	sw.notes.isStartGone = sw.subject.isStart(w.value)
	sw.finder.copies.isResizing, sw.stepper.flight.isMidCall = s.trap.Kind == Resizing, true
	return true
}

// name spells a word as the source would.
func (sw *storedWords) name(thread *debugger.Thread, stack frames.Stack, w *word) string {
	var block frames.Block
	switch {
	case w.block.Size > 0:
		block.Range = extentOf(w.block)
		if sw.symbols.Sites.Contains(w.block.Site) || sw.refresh() {
			block.Type = place.NewResolver(sw.layout, sw.symbols).BlockType(w.block)
		}
	case sw.layout.Module(w.address) == nil:
		block.Range = w.region
		sw.addThread(thread)
	}
	return sw.frames.Name(stack, w.address, block)
}

func (sw *storedWords) refresh() bool {
	_, err := sw.snapshot()
	return err == nil
}

// addThread lets the layout name a thread's thread-local variables.
func (p *process) addThread(thread *debugger.Thread) {
	state := thread.State()
	p.layout.AddThread(place.Thread{
		ID: thread.ID, StackPointer: state.StackPointer(), ThreadPointer: state.ThreadPointer(),
	}, p.memory)
}

// holdCopy takes a holder that needs no search.
func (sw *storedWords) holdCopy() bool {
	if !sw.finder.hasCopyNearby() {
		return false
	}
	w := sw.finder.copies.words[0]
	sw.finder.copies.words = sw.finder.copies.words[1:]
	sw.hold(w)
	return true
}

// holdInRuntime waits for the C library to use a copy that it keeps: the argument or the result of a thread, or a word
// of its own data.
func (sw *storedWords) holdInRuntime() bool {
	for len(sw.finder.copies.inRuntime) > 0 {
		w := sw.finder.copies.inRuntime[0]
		sw.finder.copies.inRuntime = sw.finder.copies.inRuntime[1:]
		switch function, isArgument := sw.finder.startFunctionOf(&w); {
		case function != 0 && sw.frames.IsInstruction(function):
			sw.awaitThreadStart(function)
			return true
		case !isArgument && sw.subject.isStart(w.value):
			sw.awaitAccess(w.address)
			return true
		}
	}
	return false
}
