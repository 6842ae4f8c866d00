package lastpointer

import (
	"errors"
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/funcname"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
)

// These errors end a trail, and are the reasons that it gives.
var (
	errHidden  = errors.New("the program keeps its pointer in a form that memtrack does not recognise")
	errNoStack = errors.New("the stack of its allocation could not be unwound")
)

// A trail follows one block from holder to holder.
type trail struct {
	*process
	subject subject
	hint    Hint
	// loss is where the pointer was last seen to go. It is the answer unless another holder turns up.
	loss *model.Loss
	// isStartGone is set if loss is the end of a stored pointer to the block's start. A variable that is left pointing into
	// the block, such as a cursor, is then no reason to prefer a later place.
	isStartGone bool
	wait        wait
	owner       *owner
	// leaving is the call whose variables have just gone out of scope, although they may still show.
	leaving *owner
	// isAlone is set while it is certain that no block or global holds the pointer, other than those in copies.
	isAlone bool
	copies  copies
	// mapped is the memory outside blocks in which the latest search has found holders.
	mapped span.Set
	flight flight
	budget budget
	// resizing is the return of the realloc that resizer has called on the block.
	resizing traps
	resizer  *debugger.Thread
	// err is what has ended the trail early.
	err error
}

// A wait is what a trail does until it looks for a holder again.
type wait struct {
	traps
	// isOver is asked at each stop that concerns the wait.
	isOver func(*stop) bool
	// step is the thread that is to run one instruction.
	step *debugger.Thread
	// held is the word in a block, a global or a mapping that holds the pointer.
	held *word
	// slot is the word of a stack that is watched, or 0.
	slot uint64
	// call is the one in which the wait ends, unless a jump abandons it.
	call *activation
}

func newTrail(p *process, s *stop) *trail {
	t := &trail{process: p, isAlone: true, resizing: traps{session: p.session}, wait: wait{traps: traps{session: p.session}}}
	if hint := p.host.Hint(s.trap.Slot); hint != nil {
		t.hint = *hint
	}
	block, _ := p.host.Block(s.trap.Range.Start)
	block.Address = s.trap.Range.Start
	t.subject = newSubject(block, t.hint.cycle)
	t.loss = t.hint.placed
	if t.loss == nil {
		t.awaitBirth(s.thread)
	}
	return t
}

// isFreedAt reports whether the trail's block is gone. A realloc may fail and leave it, so the trail waits for the result.
func (t *trail) isFreedAt(s *stop) bool {
	switch {
	case s.trap.releases(t.subject.block.Address) && s.trap.Kind == Resizing:
		stack := t.unwind(s.thread)
		t.resizing.breakAt(stack[min(outermostHook(stack)+1, len(stack)-1)].PC)
		t.resizer = s.thread
	case s.thread == t.resizer && t.resizing.isReached(s):
		t.resizing.clear()
		block, _ := t.host.Block(t.subject.block.Address)
		return block.Ordinal != t.subject.block.Ordinal
	default:
		return s.trap.releases(t.subject.block.Address)
	}
	return false
}

// dependsOnFrame reports whether a longjmp or a throw could end what the trail waits for. t may be nil.
func (t *trail) dependsOnFrame() bool { return t != nil && (t.owner != nil || t.wait.call != nil) }

// see shows the trail a stop, which may be another trail's.
func (t *trail) see(s *stop) {
	w := &t.wait
	hasJumped := s.jumped && w.call != nil && w.call.thread == s.thread
	isWaits := hasJumped || w.isReached(s) || w.isHit(s) || w.step == s.thread || w.held != nil && s.trap.Kind != 0
	isOwners := t.owner != nil && t.owner.concerns(s)
	if !isWaits && !isOwners {
		return
	}
	t.budget.stops++
	isOver := isWaits && w.isOver(s) || hasJumped && w.held == nil
	if isOwners && t.owner != nil && t.checkOwner(s) {
		isOver = isOver || w.held == nil
	}
	switch {
	case t.checkBudget(s):
	case isOver:
		t.choose(s.thread)
	case t.isIntrusion(s):
		t.avoid(s)
	}
}

// choose finds the next thing to wait for. It tries the cheap ways first, and the holders that last longest.
func (t *trail) choose(thread *debugger.Thread) {
	t.endWait()
	t.resumeOwner()
	t.err = t.session.StopAll()
	// The thread may have come to one of the owner's breakpoints while those were away.
	if t.err == nil && t.owner != nil && t.owner.thread == thread && !thread.IsExiting() {
		t.checkDeparture(thread.Registers())
	}
	for t.err == nil && t.wait.isOver == nil {
		switch {
		case t.finishCall(thread), t.holdCopy(), t.holdVariable(thread), t.fly(thread):
		case !t.isAlone:
			t.search(thread)
		case t.holdElsewhere(thread):
		default:
			t.rest()
		}
	}
	if t.err != nil {
		t.stop()
	}
}

// holdElsewhere looks for a variable in the other threads, and then for a temporary in any.
func (t *trail) holdElsewhere(first *debugger.Thread) bool {
	threads := t.threadsWithPointer(first)
	for _, thread := range threads {
		if thread != first && (t.holdVariable(thread) || t.fly(thread)) {
			return true
		}
	}
	for _, thread := range threads {
		if t.holdTemporary(thread) {
			return true
		}
	}
	return t.holdInRuntime() || t.leaveRuntime(first)
}

// run starts a wait during which the program runs freely, and so may copy the pointer to anywhere.
func (t *trail) run(isOver func(*stop) bool) {
	t.wait.isOver, t.isAlone, t.leaving, t.flight.steps = isOver, false, nil, 0
}

// runIn waits until a frame of a thread's stack reaches one of some instructions.
func (t *trail) runIn(thread *debugger.Thread, frame int, addresses ...uint64) {
	call := &activation{thread, t.unwind(thread)[frame]}
	t.wait.call = call
	t.wait.breakAt(addresses...)
	t.run(func(s *stop) bool { return t.wait.isReached(s) && t.isIn(s, call) })
}

// returnTo waits until a frame of a thread's stack runs again.
func (t *trail) returnTo(thread *debugger.Thread, frame int) {
	t.runIn(thread, frame, t.unwind(thread)[frame].PC)
}

func (t *trail) endWait() {
	t.wait.clear()
	t.wait = wait{traps: t.wait.traps}
}

// stop removes all the trail's traps.
func (t *trail) stop() {
	t.endWait()
	t.dropOwner()
}

// note makes a place the answer, for the time being.
func (t *trail) note(how model.How, holder string, stack []model.Frame) {
	t.loss, t.isStartGone = &model.Loss{How: how, Holder: holder, Stack: stack}, false
}

// noteAt is [trail.note] for a stack as it is now.
func (t *trail) noteAt(how model.How, holder string, stack frames.Stack) {
	functions := t.frames.Symbolize(stack)
	if len(functions) > 0 && functions[0].Line == 0 && !isRuntime(stack[0].Module) {
		t.frames.Code(&stack[0]).GuessLine(&functions[0])
	}
	// Once inlined, all that is left of a std::unique_ptr's release is the store that empties it.
	if how == model.Overwritten && slices.ContainsFunc(functions, isSmartRelease) {
		how, holder = model.Discarded, "release()"
	}
	t.note(how, holder, functions)
}

func isSmartRelease(f model.Frame) bool {
	return strings.Contains(f.File, "/include/c++/") && funcname.Plain(f.Function) == "release"
}

// result concludes the trail at the process's last stop.
func (t *trail) result(last *stop) Result {
	r := Result{Block: t.subject.block.Address}
	refused, isRefused := errors.AsType[*debugger.RefusedError](t.err)
	switch {
	case isRefused:
		r.Loss = unexplained(refused.Error())
	case errors.Is(t.err, errHidden), errors.Is(t.err, errNoStack):
		r.Loss = unexplained(t.err.Error())
	case errors.Is(t.err, errTooBusy), t.budget.isSkipping(t):
		r.Loss, r.Again = t.giveUp()
	case t.err != nil || last.trap.Kind != Ending:
		r.Loss = unexplained("the program ended while the pointer was being followed")
	case t.wait.held != nil:
		r.Loss, r.Again = t.heldToTheEnd()
	case t.owner != nil && t.owner.thread == last.thread:
		t.noteAt(model.OutOfScope, t.owner.name, t.unwind(last.thread))
		r.Loss = t.loss
	case t.owner != nil:
		r.Loss = unexplained("its last pointer was a variable of a thread that was still running at the exit")
	case t.loss == nil:
		r.Loss = unexplained("no pointer to it ever left the library that allocated it")
	default:
		r.Loss = t.loss
	}
	t.symbols.Rules.MarkOwn(r.Loss.Stack, false)
	return r
}

// heldToTheEnd is for a holder that never ended. If the block is lost all the same, so is the block that holds it.
func (t *trail) heldToTheEnd() (*model.Loss, *Hint) {
	loss := unexplained("it is lost together with a block that points to it")
	s, err := t.snapshot()
	if err != nil || t.wait.held.block.Size == 0 {
		return unexplained("a pointer to it was still there at the exit"), nil
	}
	again := t.hint
	again.cycle = t.subject.findCycle(s.Blocks, s.Memory)
	if !again.cycle[t.subject.nameOf(t.wait.held.block)] {
		return loss, nil
	}
	return loss, &again
}
