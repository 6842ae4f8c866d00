package lastpointer

import (
	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// A threadLife follows a thread's start function, for the sake of a word that ends with the thread.
type threadLife struct {
	activation
	departure   *frames.Departure
	holder      string
	hasReturned bool
}

// threadOf returns the thread whose thread-local storage or record has a word, or nil. The main thread's last for good.
func (sw *storedWords) threadOf(w *word) *debugger.Thread {
	if sw.layout.Module(w.address) != nil || w.block.Size > 0 && !sw.isLoaders(w) {
		return nil
	}
	for _, thread := range sw.runnable() {
		sw.addThread(thread)
	}
	found := place.NewResolver(sw.layout, nil).Resolve(place.Query{Address: w.address})
	for _, thread := range sw.runnable() {
		isMain := thread.State().ThreadPointer() == sw.facts.Layout.MainThreadPointer
		if found.Location == model.TLSMemory && found.Thread == thread.ID && !isMain {
			return thread
		}
	}
	return nil
}

// isLoaders reports whether a word is in a block of the loader's, as the thread-local variables of a plugin are.
func (sw *storedWords) isLoaders(w *word) bool {
	if !sw.symbols.Sites.Contains(w.block.Site) {
		return false
	}
	node, _ := sw.symbols.Sites.Stack(w.block.Site)
	return sw.facts.Layout.Loader.Contains(sw.symbols.Stacks.Innermost(node))
}

// lifeOf has the wait end with a word's thread. It returns nil for a word that belongs to none.
func (sw *storedWords) lifeOf(w *word) *threadLife {
	thread := sw.threadOf(w)
	if thread == nil {
		return nil
	}
	stack := sw.unwind(thread)
	start := len(stack) - 1
	for start >= 0 && (isRuntime(stack[start].Module) || sw.frames.Code(&stack[start]).IsFromSystemHeader()) {
		start--
	}
	life := &threadLife{activation{thread, stack[max(start, 0)]}, nil, sw.name(thread, stack, w), false}
	if start >= 0 {
		life.departure = sw.frames.Departure(stack, start, 0)
	}
	if life.departure != nil {
		sw.wait.breakAt(life.departure.Breakpoints()...)
	}
	sw.wait.call = &life.activation
	return life
}

// endThreadLife notes the pthread_exit or the return with which a thread has ended.
func (sw *storedWords) endThreadLife(life *threadLife) {
	sw.finder.mapped = nil
	switch origin := sw.jumps.origin(&life.activation); {
	case life.hasReturned:
		sw.notes.note(model.OutOfScope, life.holder, life.departure.Stack())
	case origin != nil && sw.jumps.isUnderWay(life.thread):
		sw.notes.noteAt(model.OutOfScope, life.holder, origin)
	default:
		sw.notes.loss = model.UnexplainedLoss(
			"its last pointer was thread-local, and the thread ended without a return")
	}
}

// The arguments of pthread_create that a new thread gets.
const startFunctionArgument, startValueArgument = 2, 3

// isStartingThread reports whether a thread has just stepped into a call that looks like pthread_create, and hands it
// the pointer. The new thread may have lost that by the time the call returns.
func (st *stepper) isStartingThread(thread *debugger.Thread) bool {
	r := thread.Registers()
	function := r.Argument(startFunctionArgument)
	return st.flight.steps > 0 && st.subject.has(r.Argument(startValueArgument)) && st.frames.IsInstruction(function) &&
		!isRuntime(st.layout.Module(function))
}

// awaitThreadStart waits for a new thread to call its start function with the pointer.
func (sw *storedWords) awaitThreadStart(function uint64) {
	sw.wait.breakAt(function)
	sw.run(func(s *stop) bool { return sw.subject.has(s.registers.Argument(0)) })
}

// startFunctionOf returns the start function of a thread that has not called it yet, if a word is its argument.
func (fi *finder) startFunctionOf(w *word) (function uint64, isArgument bool) {
	function = fi.word(w.address - arch.WordSize)
	if mapping := fi.layout.Mapping(function); mapping == nil || !mapping.Executable {
		return 0, false
	}
	for _, thread := range fi.runnable() {
		if fi.facts.Libc.ThreadRecord(thread.State().ThreadPointer()).Contains(w.address) {
			if programFrame(fi.unwind(thread)) >= 0 {
				function = 0
			}
			return function, true
		}
	}
	return 0, false
}
