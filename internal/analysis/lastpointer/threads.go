package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/proc"
)

// A threadLife follows a thread's start function, for the sake of a word that ends with the thread.
type threadLife struct {
	activation
	departure   *frames.Departure
	holder      string
	hasReturned bool
}

// threadOf returns the thread whose thread-local storage or record has a word, or nil. The main thread's last for good.
func (t *trail) threadOf(w *word) *debugger.Thread {
	if t.layout.Module(w.address) != nil || w.block.Size > 0 && !t.isLoaders(w) {
		return nil
	}
	for _, thread := range t.runnable() {
		t.addThread(thread)
	}
	found := place.NewResolver(t.layout, nil).Resolve(place.Query{Address: w.address})
	for _, thread := range t.runnable() {
		isMain := thread.State().ThreadPointer() == t.facts.Layout.MainThreadPointer
		if found.Location == model.TLSMemory && found.Thread == thread.ID && !isMain {
			return thread
		}
	}
	return nil
}

// isLoaders reports whether a word is in a block of the loader's, as the thread-local variables of a plugin are.
func (t *trail) isLoaders(w *word) bool {
	if !t.symbols.Sites.Contains(w.block.Site) {
		return false
	}
	node, _ := t.symbols.Sites.Stack(w.block.Site)
	return t.facts.Layout.Loader.Contains(t.symbols.Stacks.Innermost(node))
}

// lifeOf has the wait end with a word's thread. It returns nil for a word that belongs to none.
func (t *trail) lifeOf(w *word) *threadLife {
	thread := t.threadOf(w)
	if thread == nil {
		return nil
	}
	stack := t.unwind(thread)
	start := len(stack) - 1
	for start >= 0 && (isRuntime(stack[start].Module) || t.frames.Code(&stack[start]).IsFromSystemHeader()) {
		start--
	}
	life := &threadLife{activation{thread, stack[max(start, 0)]}, nil, t.name(thread, stack, w), false}
	if start >= 0 {
		life.departure = t.frames.Departure(stack, start, 0)
	}
	if life.departure != nil {
		t.wait.breakAt(life.departure.Breakpoints()...)
	}
	t.wait.call = &life.activation
	return life
}

// endThreadLife notes the pthread_exit or the return with which a thread has ended.
func (t *trail) endThreadLife(life *threadLife) {
	t.mapped = nil
	switch origin := t.jumps.origin(&life.activation); {
	case life.hasReturned:
		t.note(model.OutOfScope, life.holder, life.departure.Stack())
	case origin != nil && t.jumps.isUnderWay(life.thread):
		t.noteAt(model.OutOfScope, life.holder, origin)
	default:
		t.loss = unexplained("its last pointer was thread-local, and the thread ended without a return")
	}
}

// threadsWithPointer returns a thread that has just stopped, and the others that have the pointer anywhere in their
// registers or frames. That is cheaper to tell than which of their variables has it.
func (t *trail) threadsWithPointer(first *debugger.Thread) (threads []*debugger.Thread) {
	if !first.IsExiting() {
		threads = append(threads, first)
	}
	for _, thread := range t.runnable() {
		if thread != first && (t.inRegisters(thread) || len(t.stackCopies(thread)) > 0) {
			threads = append(threads, thread)
		}
	}
	return threads
}

func (t *trail) inRegisters(thread *debugger.Thread) bool {
	return slices.ContainsFunc(thread.State().Words(), t.subject.has)
}

// stackCopies returns the addresses of a thread's stack that have the pointer, from the outermost frame inward.
func (t *trail) stackCopies(thread *debugger.Thread) (addresses []uint64) {
	used := t.usedStack(thread)
	for i, value := range slices.Backward(proc.Words(t.memory, used.Start, int((used.End-used.Start)/arch.WordSize))) {
		if t.subject.has(value) {
			addresses = append(addresses, used.Start+uint64(i)*arch.WordSize)
		}
	}
	return addresses
}

// The arguments of pthread_create that a new thread gets.
const startFunctionArgument, startValueArgument = 2, 3

// isStartingThread reports whether a thread has just stepped into a call that looks like pthread_create, and hands it the
// pointer. The new thread may have lost that by the time the call returns.
func (t *trail) isStartingThread(thread *debugger.Thread) bool {
	r := thread.Registers()
	function := r.Argument(startFunctionArgument)
	return t.flight.steps > 0 && t.subject.has(r.Argument(startValueArgument)) && t.frames.IsInstruction(function) &&
		!isRuntime(t.layout.Module(function))
}

// awaitThreadStart waits for a new thread to call its start function with the pointer.
func (t *trail) awaitThreadStart(function uint64) {
	t.wait.breakAt(function)
	t.run(func(s *stop) bool { return t.subject.has(s.registers.Argument(0)) })
}

// startFunctionOf returns the start function of a thread that has not called it yet, if a word is its argument.
func (t *trail) startFunctionOf(w *word) (function uint64, isArgument bool) {
	function = t.word(w.address - arch.WordSize)
	if mapping := t.layout.Mapping(function); mapping == nil || !mapping.Executable {
		return 0, false
	}
	for _, thread := range t.runnable() {
		if t.facts.Libc.ThreadRecord(thread.State().ThreadPointer()).Contains(w.address) {
			if programFrame(t.unwind(thread)) >= 0 {
				function = 0
			}
			return function, true
		}
	}
	return 0, false
}
