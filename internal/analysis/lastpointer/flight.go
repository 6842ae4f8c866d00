package lastpointer

import (
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/funcname"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/libc"
)

const (
	// maxSteps is how many instructions are stepped in a row. A register that lasts longer gets breakpoints.
	maxSteps = 100
	// vectorSteps is how long a pointer is waited for once only a vector register has it.
	vectorSteps = 24
	// maxWakes is how often a trail looks at each use of a temporary, before it waits only for its end.
	maxWakes = 32
)

// A flight is the pointer's way through the registers, from one holder to the next.
type flight struct {
	thread *debugger.Thread
	// steps counts those since the program last ran freely, and vectorSteps those since a general register had the pointer.
	steps, vectorSteps int
	wakes              int
	// isMidCall is set if the thread has just touched a holder, perhaps in the middle of memmove or realloc.
	isMidCall bool
	// hasSpilled is set if the last step has put the pointer on the stack, at spill.
	hasSpilled bool
	spill      uint64
	// receiver is the frame to which the pointer was last returned, as it was during that call.
	receiver frames.Frame
}

// isArgument reports whether a word is the one that was last spilled, and lies where a frame keeps a callee's arguments.
func (f *flight) isArgument(address uint64, frame *frames.Frame) bool {
	const maxArguments = 8 * arch.WordSize
	return address == f.spill && address-frame.SP < maxArguments
}

// awaitBirth waits for the hook to return the block.
func (t *trail) awaitBirth(thread *debugger.Thread) {
	if !t.leaveHook(thread) {
		t.err = errNoStack
		return
	}
	// realloc may have left the block where it was, and posix_memalign stores it.
	hasReturned := t.wait.isOver
	t.wait.isOver = func(s *stop) bool {
		isOver := hasReturned(s)
		t.isAlone = isOver && s.registers.General[arch.ResultRegister] == t.subject.block.Address
		return isOver
	}
}

// finishCall lets a thread finish the runtime's function in which it has touched a holder. Until then, the bytes that it
// copies may be in neither the old place nor the new one.
func (t *trail) finishCall(thread *debugger.Thread) bool {
	isMidCall := t.flight.isMidCall
	t.flight.isMidCall = false
	if !isMidCall || thread.IsExiting() {
		return false
	}
	if t.leaveHook(thread) {
		return true
	}
	stack := t.unwind(thread)
	if !isRuntime(stack[0].Module) || len(stack) == 1 {
		return false
	}
	t.returnFrom(thread, 0)
	return true
}

// leaveHook waits for the return of the hook that a thread is in. It reports false if there is none.
func (t *trail) leaveHook(thread *debugger.Thread) bool {
	hook := outermostHook(t.unwind(thread))
	if hook >= 0 {
		t.returnFrom(thread, hook)
	}
	return hook >= 0
}

// returnFrom waits until a frame returns, and looks at its result.
func (t *trail) returnFrom(thread *debugger.Thread, frame int) {
	call := t.unwind(thread)[frame : frame+2]
	t.returnTo(thread, frame+1)
	hasReturned := t.wait.isOver
	t.wait.isOver = func(s *stop) bool {
		isOver := hasReturned(s)
		if isOver {
			t.seeResult(s, call)
		}
		return isOver
	}
}

// leaveRuntime waits for the end of the runtime's function that a thread is in, which may have the pointer.
func (t *trail) leaveRuntime(thread *debugger.Thread) bool {
	if thread.IsExiting() || !t.inRegisters(thread) && len(t.stackCopies(thread)) == 0 {
		return false
	}
	stack := t.unwind(thread)
	switch caller := programFrame(stack); {
	case caller > 0 && t.isStartingThread(thread):
		t.awaitThreadStart(thread.Registers().Argument(startFunctionArgument))
	case caller > 0:
		t.returnFrom(thread, caller-1)
	case caller < 0 && thread.State().ThreadPointer() != t.facts.Layout.MainThreadPointer:
		// The thread's start function has returned the pointer, and its record is about to get it.
		t.wait.call = &activation{thread, stack[0]}
		t.run(func(*stop) bool { return false })
	default:
		return false
	}
	return true
}

// seeResult notes a call that has just returned the pointer, in case the caller does nothing with it. call has the
// frames of the callee and the caller.
func (t *trail) seeResult(s *stop, call frames.Stack) {
	callee := &call[0]
	if t.copies.isResizing {
		t.copies.moveTo(s.registers.General[arch.ResultRegister])
	}
	// Nothing says which of the runtime's functions have a result, so one of those only passes on an earlier result.
	isFresh := t.loss == nil || t.loss.How == model.Discarded
	isResult := func(register int) bool {
		switch {
		case !t.subject.has(s.registers.General[register]):
			return false
		case isRuntime(callee.Module):
			return isFresh && register == arch.ResultRegister
		}
		return t.frames.Code(callee).Returns(register)
	}
	stack := t.unwind(s.thread)
	if len(call) > 1 && !isRuntime(stack[0].Module) &&
		(isResult(arch.ResultRegister) || isResult(arch.SecondResultRegister)) {
		t.noteAt(model.Discarded, t.resultOf(call), stack.Stored())
		t.flight.receiver = call[1]
	}
}

// resultOf names a call's result after the function that the caller called, which may have ended with a tail call.
func (t *trail) resultOf(call frames.Stack) string {
	functions := t.frames.Symbolize(call)
	if called := len(functions) - len(t.frames.Symbolize(call[1:])) - 1; called >= 0 {
		return resultName(&functions[called])
	}
	return ""
}

// resultName spells the result of a function as "strdup()", or returns "".
func resultName(f *model.Frame) string {
	name := funcname.Plain(f.Function)
	if libc.IsLibrary(f.Module) {
		name = libc.PublicName(name)
	}
	if name == "" || strings.HasPrefix(name, "operator") {
		return ""
	}
	return name + "()"
}

// liveRegister returns a register in which a frame has the pointer and may use it, or -1.
func (t *trail) liveRegister(stack frames.Stack, frame int) int {
	f := &stack[frame]
	if isRuntime(f.Module) {
		return -1
	}
	for register, r := range f.Registers {
		if register == arch.SP || !t.subject.has(r.Value) {
			continue
		}
		if (r.Known || t.isLeftAlone(stack[:frame], register)) && t.frames.IsLive(f, register) {
			return register
		}
	}
	return -1
}

// isLeftAlone reports whether some callees have no instruction that changes a register. gcc knows that of the functions
// of one file, and then keeps a value there although they need not preserve it.
func (t *trail) isLeftAlone(callees frames.Stack, register int) bool {
	return !slices.ContainsFunc(callees, func(f frames.Frame) bool {
		return isRuntime(f.Module) || t.frames.Code(&f).Writes(register)
	})
}

// fly steps a thread for as long as the pointer is in a register that its code may use.
func (t *trail) fly(thread *debugger.Thread) bool {
	if thread.IsExiting() {
		return false
	}
	f, flight := &t.unwind(thread)[0], &t.flight
	if isRuntime(f.Module) || flight.steps >= maxSteps {
		return false
	}
	register := t.liveRegister(t.unwind(thread), 0)
	if register >= 0 {
		t.standsForVariable(thread, &frames.Local{Register: register})
		t.adoptKept(thread)
		flight.vectorSteps = 0
		t.step(thread)
		return true
	}
	// Optimised code copies and swaps pointers in pairs. Nothing says how long a vector register is in use.
	vectors := thread.State().Words()[arch.GeneralRegisters-1:]
	if flight.vectorSteps >= vectorSteps || !slices.ContainsFunc(vectors, t.subject.has) {
		return false
	}
	flight.vectorSteps++
	t.step(thread)
	return true
}

// step has a thread run one instruction, and sees what that does with the pointer.
func (t *trail) step(thread *debugger.Thread) {
	stack := t.unwind(thread)
	f := stack[0]
	store := t.frames.Code(&f).NextStore(thread.Registers(), thread.State().ThreadPointer())
	var before []word
	if !t.usedStack(thread).Contains(store.Start) && !t.isAlone {
		before = t.wordsIn(store)
	}
	t.flight.thread, t.flight.hasSpilled = thread, false
	t.wait.step, t.wait.call = thread, &activation{thread, f}
	t.wait.isOver = func(s *stop) bool {
		switch {
		case s.stuck:
			t.awaitStep(thread)
			return false
		case !s.stepped:
			return false
		case t.frames.Code(&f).IsReturning():
			t.seeResult(s, stack[:min(len(stack), 2)])
		}
		t.flight.steps++
		t.forgetLeaving(s.thread)
		t.seeStep(s, store, before)
		return true
	}
}

// awaitStep lets a thread get past a system call or a signal's handler.
func (t *trail) awaitStep(thread *debugger.Thread) {
	next := thread.Registers().PC
	if thread.IsAtSyscall() {
		next += arch.SyscallLength
	}
	t.endWait()
	t.runIn(thread, 0, next)
}

// seeStep looks at the memory that a step has written. before are the holders that were there.
func (t *trail) seeStep(s *stop, store span.Range, before []word) {
	for _, w := range before {
		if !t.subject.has(t.word(w.address)) {
			stack := t.unwind(s.thread).Stored()
			t.dropOwner()
			t.noteAt(model.Overwritten, t.name(s.thread, stack, &w), stack)
			t.isStartGone = t.subject.isStart(w.value)
		}
	}
	for _, address := range t.addressesIn(store) {
		w, isKnown := t.classify(address)
		switch {
		case t.usedStack(s.thread).Contains(address):
			t.flight.hasSpilled, t.flight.spill = true, address
			if l, use := t.frames.Word(t.unwind(s.thread), address); use == frames.Undescribed {
				t.standsForVariable(s.thread, &l)
			}
		case isKnown:
			t.copies.add(w)
		case w.block.Size == 0:
			t.isAlone = false
		}
	}
}
