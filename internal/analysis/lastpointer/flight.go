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

// A stepper takes the pointer through registers, returns and calls of the runtime.
type stepper struct {
	*pursuit
	flight flight
}

// A flight is the pointer's way through the registers, from one holder to the next.
type flight struct {
	thread *debugger.Thread
	// steps counts those since the program last ran freely, and vectorSteps those since a general register had the
	// pointer.
	steps, vectorSteps int
	wakes              int
	// isMidCall is set if the thread has just touched a holder, perhaps in the middle of memmove or realloc.
	isMidCall bool
	// hasSpilled is set if the last step has put the pointer on the stack, at spill.
	hasSpilled bool
	spill      uint64
	// receiver is the CFA of the frame to which the pointer was last returned.
	receiver uint64
}

// isArgument reports whether a word is the one that was last spilled, and lies where a frame keeps a callee's
// arguments.
func (f *flight) isArgument(address uint64, frame *frames.Frame) bool {
	const maxArguments = 8 * arch.WordSize
	return address == f.spill && address-frame.SP < maxArguments
}

// awaitBirth waits for the hook to return the block.
func (st *stepper) awaitBirth(thread *debugger.Thread) {
	if !st.leaveHook(thread) {
		st.err = errNoStack
		return
	}
	// realloc may have left the block where it was, and posix_memalign stores it.
	hasReturned := st.wait.isOver
	st.wait.isOver = func(s *stop) bool {
		isOver := hasReturned(s)
		st.finder.isAlone = isOver && s.registers.General[arch.ResultRegister] == st.subject.block.Address
		return isOver
	}
}

// finishCall lets a thread finish the runtime's function in which it has touched a holder. Until then, the bytes that
// it copies may be in neither the old place nor the new one.
func (st *stepper) finishCall(thread *debugger.Thread) bool {
	isMidCall := st.flight.isMidCall
	st.flight.isMidCall = false
	if !isMidCall || thread.IsExiting() {
		return false
	}
	if st.leaveHook(thread) {
		return true
	}
	stack := st.unwind(thread)
	if !isRuntime(stack[0].Module) || len(stack) == 1 {
		return false
	}
	st.returnFrom(thread, 0)
	return true
}

// leaveHook waits for the return of the hook that a thread is in. It reports false if there is none.
func (st *stepper) leaveHook(thread *debugger.Thread) bool {
	hook := outermostHook(st.unwind(thread))
	if hook >= 0 {
		st.returnFrom(thread, hook)
	}
	return hook >= 0
}

// returnFrom waits until a frame returns, and looks at its result.
func (st *stepper) returnFrom(thread *debugger.Thread, frame int) {
	call := st.unwind(thread)[frame : frame+2]
	st.returnTo(thread, frame+1)
	hasReturned := st.wait.isOver
	st.wait.isOver = func(s *stop) bool {
		isOver := hasReturned(s)
		if isOver {
			st.seeResult(s, call)
		}
		return isOver
	}
}

// leaveRuntime waits for the end of the runtime's function that a thread is in, which may have the pointer.
func (st *stepper) leaveRuntime(thread *debugger.Thread) bool {
	if thread.IsExiting() || !st.finder.inRegisters(thread) && len(st.finder.stackCopies(thread)) == 0 {
		return false
	}
	stack := st.unwind(thread)
	switch caller := programFrame(stack); {
	case caller > 0 && st.isStartingThread(thread):
		st.stored.awaitThreadStart(thread.Registers().Argument(startFunctionArgument))
	case caller > 0:
		st.returnFrom(thread, caller-1)
	case caller < 0 && thread.State().ThreadPointer() != st.facts.Layout.MainThreadPointer:
		// The thread's start function has returned the pointer, and its record is about to get it.
		st.wait.call = &activation{thread, stack[0]}
		st.run(func(*stop) bool { return false })
	default:
		return false
	}
	return true
}

// seeResult notes a call that has just returned the pointer, in case the caller does nothing with it. call has the
// frames of the callee and the caller.
func (st *stepper) seeResult(s *stop, call frames.Stack) {
	callee := &call[0]
	if st.finder.copies.isResizing {
		st.finder.copies.moveTo(s.registers.General[arch.ResultRegister])
	}
	// Nothing says which of the runtime's functions have a result, so one of those only passes on an earlier result.
	isFresh := st.notes.loss == nil || st.notes.loss.How == model.Discarded
	isResult := func(register int) bool {
		switch {
		case !st.subject.has(s.registers.General[register]):
			return false
		case isRuntime(callee.Module):
			return isFresh && register == arch.ResultRegister
		}
		code := st.frames.Code(callee)
		passesOn := isFresh && register == arch.ResultRegister && callee.CFA == st.flight.receiver
		return code.Returns(register) || passesOn && !code.HasVariables()
	}
	stack := st.unwind(s.thread)
	if len(call) > 1 && !isRuntime(stack[0].Module) &&
		(isResult(arch.ResultRegister) || isResult(arch.SecondResultRegister)) {
		st.notes.noteAt(model.Discarded, st.resultOf(call), stack.Stored())
		st.flight.receiver = call[1].CFA
	}
}

// resultOf names a call's result after the function that the caller called, which may have ended with a tail call.
func (st *stepper) resultOf(call frames.Stack) string {
	functions := st.frames.Symbolize(call)
	if called := len(functions) - len(st.frames.Symbolize(call[1:])) - 1; called >= 0 {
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

// fly steps a thread for as long as the pointer is in a register that its code may use.
func (st *stepper) fly(thread *debugger.Thread) bool {
	if thread.IsExiting() {
		return false
	}
	f, flight := &st.unwind(thread)[0], &st.flight
	if isRuntime(f.Module) || flight.steps >= maxSteps {
		return false
	}
	if st.temporaries.liveRegister(st.unwind(thread), 0) >= 0 {
		for register, r := range f.Registers {
			isCursor := st.notes.isStartGone && !st.subject.isStart(r.Value)
			if st.subject.has(r.Value) && !isCursor && st.frames.IsLive(f, register) {
				st.temporaries.standsForVariable(thread, &frames.Local{Register: register})
			}
		}
		st.temporaries.adoptKept(thread)
		flight.vectorSteps = 0
		st.step(thread)
		return true
	}
	// Optimised code copies and swaps pointers in pairs. Nothing says how long a vector register is in use.
	vectors := thread.State().Words()[arch.GeneralRegisters-1:]
	if flight.vectorSteps >= vectorSteps || !slices.ContainsFunc(vectors, st.subject.has) {
		return false
	}
	flight.vectorSteps++
	st.step(thread)
	return true
}

// step has a thread run one instruction, and sees what that does with the pointer.
func (st *stepper) step(thread *debugger.Thread) {
	stack := st.unwind(thread)
	f := stack[0]
	store := st.frames.Code(&f).NextStore(thread.Registers(), thread.State().ThreadPointer())
	var before []word
	if !st.usedStack(thread).Contains(store.Start) && !st.finder.isAlone {
		before = st.finder.wordsIn(store)
	}
	st.flight.thread, st.flight.hasSpilled = thread, false
	st.wait.step, st.wait.call = thread, &activation{thread, f}
	st.wait.isOver = func(s *stop) bool {
		switch {
		case s.stuck:
			st.awaitStep(thread)
			return false
		case !s.stepped:
			return false
		case st.frames.Code(&f).IsReturning():
			st.seeResult(s, stack[:min(len(stack), 2)])
		}
		st.flight.steps++
		st.ownership.forgetLeaving(s.thread)
		st.seeStep(s, store, before)
		return true
	}
}

// awaitStep lets a thread get past a system call or a signal's handler.
func (st *stepper) awaitStep(thread *debugger.Thread) {
	next := thread.Registers().PC
	if thread.IsAtSyscall() {
		next += arch.SyscallLength
	}
	st.endWait()
	st.runIn(thread, 0, next)
}

// seeStep looks at the memory that a step has written. before are the holders that were there.
func (st *stepper) seeStep(s *stop, store span.Range, before []word) {
	for _, w := range before {
		if !st.subject.has(st.word(w.address)) {
			stack := st.unwind(s.thread).Stored()
			st.ownership.dropOwner()
			st.notes.noteAt(model.Overwritten, st.stored.name(s.thread, stack, &w), stack)
			st.notes.isStartGone = st.subject.isStart(w.value)
		}
	}
	for _, address := range st.finder.addressesIn(store) {
		w, isKnown := st.finder.classify(address)
		switch {
		case st.usedStack(s.thread).Contains(address):
			st.flight.hasSpilled, st.flight.spill = true, address
			st.ownership.revive(address)
			if l, use := st.frames.Word(st.unwind(s.thread), address); use == frames.Undescribed {
				st.temporaries.standsForVariable(s.thread, &l)
			}
		case isKnown:
			st.finder.copies.add(w)
		case w.block.Size == 0:
			st.finder.isAlone = false
		}
	}
}
