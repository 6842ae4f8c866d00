package lastpointer

import (
	"errors"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
)

// These errors end a trail, and are the reasons that it gives.
var (
	errHidden  = errors.New("the program keeps its pointer in a form that memtrack does not recognise")
	errNoStack = errors.New("the stack of its allocation could not be unwound")
)

// A trail follows one block from holder to holder. It decides which kind of holder to try next, and gives the result.
type trail struct {
	*pursuit
	// resizing is the return of the realloc that resizer has called on the block.
	resizing traps
	resizer  *debugger.Thread
}

func newTrail(p *process, s *stop) *trail {
	t := &trail{pursuit: newPursuit(p), resizing: traps{session: p.session}}
	if hint := p.host.Hint(s.trap.Slot); hint != nil {
		t.hint = *hint
	}
	block, _ := p.host.Block(s.trap.Range.Start)
	block.Address = s.trap.Range.Start
	t.subject = newSubject(block, t.hint.cycle)
	t.notes.loss = t.hint.placed
	if t.notes.loss == nil {
		t.stepper.awaitBirth(s.thread)
	}
	return t
}

// isFreedAt reports whether the trail's block is gone. A realloc may fail and leave it, so the trail waits for the
// result.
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
func (t *trail) dependsOnFrame() bool {
	return t != nil && (t.ownership.owner != nil || t.wait.call != nil)
}

// see shows the trail a stop, which may be another trail's.
func (t *trail) see(s *stop) {
	w := &t.wait
	hasJumped := s.jumped && w.call != nil && w.call.thread == s.thread
	isWaits := hasJumped || w.isReached(s) || w.isHit(s) || w.step == s.thread || w.held != nil && s.trap.Kind != 0
	isOwners := t.ownership.owner != nil && t.ownership.owner.concerns(s)
	if !isWaits && !isOwners {
		return
	}
	t.budget.stops++
	isOver := isWaits && w.isOver(s) || hasJumped && w.held == nil
	if isOwners && t.ownership.owner != nil && t.ownership.checkOwner(s) {
		isOver = isOver || w.held == nil
	}
	// The word of an owner has gone to another variable.
	isOver = isOver || w.slot != 0 && w.isHit(s) && !t.subject.has(t.word(w.slot))
	switch {
	case t.budget.checkBudget(s):
	case isOver:
		t.choose(s.thread)
	case t.budget.isIntrusion(s):
		t.budget.avoid(s)
	}
}

// choose finds the next thing to wait for. It tries the cheap ways first, and the holders that last longest.
func (t *trail) choose(thread *debugger.Thread) {
	t.endWait()
	t.budget.resumeOwner()
	t.err = t.session.StopAll()
	// The thread may have come to one of the owner's breakpoints while those were away.
	if t.err == nil && t.ownership.owner != nil && t.ownership.owner.thread == thread && !thread.IsExiting() {
		t.ownership.checkDeparture(thread.Registers())
	}
	for t.err == nil && t.wait.isOver == nil {
		switch {
		case t.stepper.finishCall(thread), t.stored.holdCopy(), t.variables.holdVariable(thread), t.stepper.fly(thread):
		case !t.finder.isAlone:
			t.finder.search(thread)
		case t.holdElsewhere(thread):
		default:
			t.rest()
		}
	}
	if t.err == nil {
		t.watchOwner()
	}
	if t.err != nil {
		t.stop()
	}
}

// watchOwner uses a watchpoint that the wait leaves free for an owner that is out of scope, but still has the pointer.
func (t *trail) watchOwner() {
	o := t.ownership.owner
	if o != nil && o.slot != 0 && t.wait.watchpoint == nil && t.subject.has(t.word(o.slot)) {
		t.wait.slot = o.slot
		t.watch(o.slot)
	}
}

// holdElsewhere looks for a variable in the other threads, and then for a temporary in any.
func (t *trail) holdElsewhere(first *debugger.Thread) bool {
	threads := t.finder.threadsWithPointer(first)
	// No variable of this thread has the pointer, so none that later covers one of its present copies has been given it.
	if loss := t.notes.loss; loss != nil && loss.How == model.OutOfScope && !first.IsExiting() {
		t.ownership.leftovers = slices.Concat(t.ownership.leftovers, t.finder.stackCopies(first))
		slices.Sort(t.ownership.leftovers)
		t.ownership.leftovers = slices.Compact(t.ownership.leftovers)
	}
	for _, thread := range threads {
		if thread != first && (t.variables.holdVariable(thread) || t.stepper.fly(thread)) {
			return true
		}
	}
	for _, thread := range threads {
		if t.temporaries.holdTemporary(thread) {
			return true
		}
	}
	return t.stored.holdInRuntime() || t.stepper.leaveRuntime(first)
}

// result concludes the trail at the process's last stop.
func (t *trail) result(last *stop) Result {
	r := Result{Block: t.subject.block.Address}
	refused, isRefused := errors.AsType[*debugger.RefusedError](t.err)
	switch {
	case isRefused:
		r.Loss = model.UnexplainedLoss(refused.Error())
	case errors.Is(t.err, errHidden), errors.Is(t.err, errNoStack):
		r.Loss = model.UnexplainedLoss(t.err.Error())
	case errors.Is(t.err, errTooBusy), t.budget.isSkipping():
		r.Loss, r.Again = t.budget.giveUp()
	case t.err != nil || last.trap.Kind != Ending:
		r.Loss = model.UnexplainedLoss("the program ended while the pointer was being followed")
	case t.wait.held != nil:
		r.Loss, r.Again = t.heldToTheEnd()
	case t.ownership.owner != nil && t.ownership.owner.thread == last.thread:
		t.notes.noteAt(model.OutOfScope, t.ownership.owner.name, t.unwind(last.thread))
		r.Loss = t.notes.loss
		r.Loss.IsInScope = true
	case t.ownership.owner != nil:
		r.Loss = model.UnexplainedLoss("its last pointer was a variable of a thread that was still running at the exit")
	case t.notes.loss == nil:
		r.Loss = model.UnexplainedLoss("no pointer to it ever left the library that allocated it")
		r.Loss.NeverLeft = true
	default:
		r.Loss = t.notes.loss
	}
	t.symbols.Rules.MarkOwn(r.Loss.Stack, false)
	return r
}

// heldToTheEnd is for a holder that never ended. If the block is lost all the same, so is the block that holds it.
func (t *trail) heldToTheEnd() (*model.Loss, *Hint) {
	loss := model.UnexplainedLoss("it is lost together with a block that points to it")
	s, err := t.snapshot()
	if err != nil || t.wait.held.block.Size == 0 {
		return model.UnexplainedLoss("a pointer to it was still there at the exit"), nil
	}
	again := t.hint
	again.cycle = t.subject.findCycle(s.Blocks, s.Memory)
	if !again.cycle[t.subject.nameOf(t.wait.held.block)] {
		return loss, nil
	}
	return loss, &again
}

// rest is for a pointer that is nowhere to be found. It may yet be in a form that no search knows, or in a pipe. Any
// use of the block would show that.
func (t *trail) rest() {
	if o := t.ownership.owner; o != nil && o.slot != 0 && t.subject.has(t.word(o.slot)) && t.index(&o.activation) >= 0 {
		t.variables.holdSlot(o.thread, t.index(&o.activation), o.slot, nil)
		return
	}
	const maxReturns = 3
	t.wait.watchpoint, t.err = t.session.WatchAccess(t.subject.block.Address, 1)
	t.run(func(s *stop) bool {
		// The C library's string functions read past the end of a neighbour.
		if isRuntime(t.layout.Module(s.registers.PC)) && !slices.ContainsFunc(s.registers.General[:], t.subject.has) {
			t.wait.clear()
			return false
		}
		t.notes.loss = model.UnexplainedLoss(errHidden.Error())
		t.stepper.flight.isMidCall = true
		t.ownership.leftovers = nil
		t.budget.returns++
		if t.budget.returns > maxReturns {
			t.err = errHidden
		}
		return true
	})
}
