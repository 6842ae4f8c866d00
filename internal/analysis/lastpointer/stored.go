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
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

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

// watch sets the wait's watchpoint on a word, which may be unaligned.
func (t *trail) watch(address uint64) {
	const changingByte = 2
	t.wait.watchpoint, t.err = t.session.Watch((address+changingByte)&^(arch.WordSize-1), arch.WordSize)
}

// hold waits for a word to be written over, or for its memory to go.
func (t *trail) hold(w word) {
	t.dropOwner()
	t.loss, t.flight, t.copies.last = nil, flight{}, w
	t.wait.held = &w
	t.watch(w.address)
	life := t.lifeOf(&w)
	t.run(func(s *stop) bool {
		switch {
		case t.wait.isHit(s):
			return t.seeStore(s, &w, life)
		case s.trap.Kind != 0:
			return t.seeRelease(s, &w)
		case life == nil || s.thread != life.thread:
		case s.thread.IsExiting():
			t.endThreadLife(life)
			return true
		case life.departure != nil:
			life.hasReturned = life.departure.Visit(s.registers) || life.hasReturned
		}
		return false
	})
}

func (t *trail) seeStore(s *stop, w *word, life *threadLife) (isOver bool) {
	if t.subject.has(t.word(w.address)) {
		return false
	}
	// Naming the place costs more than a look at the words nearby, to which a container moves its elements.
	if t.hasCopyNearby() {
		return true
	}
	stack := t.stackAt(s)
	switch {
	case life != nil && programFrame(stack) < 0:
		t.endThreadLife(life)
	case t.isStale(w, stack):
		t.loss = unexplained("its last copy lay in a coroutine's stack or in saved registers, where it may have been stale")
	default:
		t.noteAt(model.Overwritten, t.name(s.thread, stack, w), stack)
		t.isStartGone = t.subject.isStart(w.value)
	}
	t.flight.isMidCall = true
	return true
}

// isStale reports whether a store shows that a word was no variable of the program's.
func (t *trail) isStale(w *word, stack frames.Stack) bool {
	if w.block.Size > 0 {
		if block, _ := t.host.Block(w.address); block.Ordinal != w.block.Ordinal {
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
	function := t.frames.Symbolize(stack[:1])
	return slices.ContainsFunc(function, func(f model.Frame) bool {
		return strings.Contains(f.Function, "setjmp") || strings.HasSuffix(f.Function, "context")
	})
}

// seeRelease notes the call that may take a word's memory away. If realloc moves the word, it is found again afterwards.
func (t *trail) seeRelease(s *stop, w *word) (isOver bool) {
	isUnmapped := s.trap.Kind == Unmapping && span.Pages(s.trap.Range).Contains(w.address)
	if !isUnmapped && !s.trap.releases(w.block.Address) {
		return false
	}
	stack := t.unwind(s.thread)
	t.noteAt(model.HolderFreed, t.name(s.thread, stack, w), stack)
	t.mapped = nil
	t.isStartGone = t.subject.isStart(w.value)
	t.copies.isResizing, t.flight.isMidCall = s.trap.Kind == Resizing, true
	return true
}

// name spells a word as the source would.
func (t *trail) name(thread *debugger.Thread, stack frames.Stack, w *word) string {
	var block frames.Block
	switch {
	case w.block.Size > 0:
		block.Range = extentOf(w.block)
		if t.symbols.Sites.Contains(w.block.Site) || t.refresh() {
			block.Type = place.NewResolver(t.layout, t.symbols).BlockType(w.block)
		}
	case t.layout.Module(w.address) == nil:
		block.Range = w.region
		t.addThread(thread)
	}
	return t.frames.Name(stack, w.address, block)
}

func (t *trail) refresh() bool {
	_, err := t.snapshot()
	return err == nil
}

// addThread lets the layout name a thread's thread-local variables.
func (p *process) addThread(thread *debugger.Thread) {
	state := thread.State()
	p.layout.AddThread(place.Thread{
		ID: thread.ID, StackPointer: state.StackPointer(), ThreadPointer: state.ThreadPointer(),
	}, p.memory)
}
