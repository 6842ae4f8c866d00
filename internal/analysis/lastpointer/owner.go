package lastpointer

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// ownership follows the variable that has the pointer in the source, beside whatever else the trail waits for.
type ownership struct {
	*pursuit
	owner *owner
	// leaving is a call whose variables cannot be owners: it has just ended, or only borrows the block.
	leaving *owner
	// leftovers are the copies that were left on the stack when the last owner ended. A later variable may cover one.
	leftovers []uint64
	// deadSlot is the word of that owner itself. If its call was inlined, the word is still inside a frame.
	deadSlot uint64
	// localEnd is the loss that was noted when a local variable of an inlined call last went out of scope, in the frame
	// at localCFA.
	localEnd *model.Loss
	localCFA uint64
}

// An owner is the outermost variable that has had the pointer, and has neither been assigned nor ended since. Optimised
// code drops a value after its last use, but the source loses it only at the return.
type owner struct {
	activation
	traps
	inlined int
	// name, scope and binding are empty in a function that has no debug information.
	name      string
	scope     span.Set
	binding   *frames.Binding
	departure *frames.Departure
	// slot is the word of the stack in which the variable was last seen, or 0.
	slot                 uint64
	isStart, isParameter bool
	// suspended are the breakpoints that [budget.sitOut] has taken away.
	suspended []uint64
}

func (o *owner) concerns(s *stop) bool {
	return o.isReached(s) || s.thread == o.thread && (s.jumped || s.stepped) || o.slot != 0 && len(s.hits) > 0
}

// outlasts reports whether the owner's call contains, or is, the one at a depth of inlining in a frame.
func (o *owner) outlasts(f *frames.Frame, inlined int) bool {
	return o.frame.CFA > f.CFA || o.frame.CFA == f.CFA && o.inlined <= inlined
}

func (ow *ownership) dropOwner() {
	if ow.owner != nil {
		ow.owner.clear()
	}
	ow.owner = nil
}

// adopt makes a variable the owner, unless there is one further out. It reports false if its call is ending or over.
func (ow *ownership) adopt(thread *debugger.Thread, l *frames.Local) bool {
	stack := ow.unwind(thread)
	f := &stack[l.Frame]
	if o := ow.owner; o != nil && o.thread == thread && o.outlasts(f, l.Inlined) {
		isSameCall := o.frame.CFA == f.CFA && o.inlined == l.Inlined
		// Of two variables of one call, the first is the better name, unless it is known to have been the shorter-lived.
		if isSameCall && l.Name != "" && (l.Name == o.name || !o.scope.Contains(f.Site()) || o.slot != 0) {
			ow.bind(o, stack, l)
		}
		return true
	}
	// Nothing restores a register at the end of an inlined call, so what its variable has left there is no other variable.
	if l.Name == "" && ow.localEnd != nil && ow.localEnd == ow.notes.loss && ow.localCFA == f.CFA {
		return false
	}
	departure := ow.frames.Departure(stack, l.Frame, l.Inlined)
	if departure == nil {
		return true
	}
	ow.dropOwner()
	ow.leftovers, ow.deadSlot = nil, 0
	ow.owner = &owner{
		activation: activation{thread, *f}, traps: traps{session: ow.session}, inlined: l.Inlined, departure: departure,
	}
	ow.owner.breakAt(departure.Breakpoints()...)
	ow.bind(ow.owner, stack, l)
	return !ow.checkDeparture(thread.Registers())
}

func (ow *ownership) bind(o *owner, stack frames.Stack, l *frames.Local) {
	o.name, o.scope, o.slot, o.isStart = l.Name, l.Scope, 0, ow.subject.isStart(l.Value)
	o.isParameter = l.IsParameter
	if l.Register < 0 {
		o.slot = l.Address
	}
	o.binding = ow.frames.Bind(stack, l)
	if o.binding != nil {
		o.breakAt(o.binding.Moves...)
	}
}

// checkOwner reports whether the owner has ended at a stop, and notes how.
func (ow *ownership) checkOwner(s *stop) bool {
	o := ow.owner
	isHit := o.slot != 0 && ow.wait.isHit(s) && ow.wait.slot == o.slot
	if !isHit && s.thread != o.thread {
		return false
	}
	// Destructors may run after a throw has ended the call, and before it is caught.
	if s.jumped || isHit || ow.jumps.isUnderWay(o.thread) {
		if ow.session.StopAll() != nil {
			return false
		}
		i := ow.index(&o.activation)
		if i < 0 || s.jumped && o.scope != nil && ow.isLandingOutOfScope(i) {
			ow.endByJump()
			return true
		}
		if isHit && ow.checkSlot(s, i) {
			return true
		}
	}
	if s.thread != o.thread || s.thread.IsExiting() || !o.isReached(s) && !s.stepped {
		return false
	}
	return ow.checkAssignment(s) || ow.checkDeparture(s.registers)
}

// isLandingOutOfScope reports whether a jump has landed in the owner's own frame, but outside the variable's block.
func (ow *ownership) isLandingOutOfScope(frame int) bool {
	stack := ow.unwind(ow.owner.thread)
	return frame == programFrame(stack) && !ow.owner.scope.Contains(stack[frame].Site()) &&
		ow.wasInScope(ow.jumps.origin(&ow.owner.activation))
}

func (ow *ownership) wasInScope(stack frames.Stack) bool {
	return slices.ContainsFunc(stack, func(f frames.Frame) bool {
		return f.CFA == ow.owner.frame.CFA && ow.owner.scope.Contains(f.Site())
	})
}

func (ow *ownership) endByJump() {
	if origin := ow.jumps.origin(&ow.owner.activation); origin != nil {
		ow.notes.noteJump(ow.owner.name, origin, ow.owner.frame.CFA, ow.owner.inlined)
	} else {
		ow.notes.loss = model.UnexplainedLoss(
			"the function that had its last pointer ended without a return that memtrack could see")
	}
	ow.dropOwner()
}

// checkSlot is for a store to the owner's word of the stack, which by now may belong to another variable.
func (ow *ownership) checkSlot(s *stop, frame int) bool {
	o := ow.owner
	if ow.subject.touches(ow.word(o.slot)) {
		return false
	}
	stack := ow.unwind(o.thread)
	// A location list has the variable in its word up to and including the store that reuses the word.
	isListed := o.binding != nil && len(o.binding.Moves) > 0
	if s.thread == o.thread && !isListed {
		stack = stack.Stored()
	}
	slot := o.slot
	o.slot = 0
	if o.binding != nil {
		value, known := o.binding.Value(&stack[frame])
		// clang calls a variable's destructor after the end of its scope.
		_, use := ow.frames.Word(stack, slot)
		isInDestructor := frame > 0 && use == frames.Unnamed &&
			(isUnoptimised(&stack[frame]) || !isListed && strings.Contains(stack[frame-1].Function(), "::~"))
		if known && ow.subject.touches(value) || !known && !isInDestructor {
			o.scope = nil
			return false
		}
	}
	if s.thread == o.thread {
		o.name = ow.notes.nameOverwritten(stack, slot, func(address uint64) string {
			if address != slot {
				return ow.frames.Name(stack, address, frames.Block{})
			}
			if frame == 0 {
				return o.name
			}
			return cmp.Or(ow.frames.Name(stack, slot, frames.Block{}), o.name)
		})
	}
	ow.endByStore(ow.stackAt(s))
	return true
}

// checkAssignment sees optimised code give the owner another value, in whatever place.
func (ow *ownership) checkAssignment(s *stop) bool {
	o := ow.owner
	if o.binding == nil || len(o.binding.Moves) == 0 {
		return false
	}
	f := ow.frames.Innermost(s.registers)
	if f.CFA != o.frame.CFA {
		return false
	}
	if value, known := o.binding.Value(&f); !known || ow.subject.touches(value) {
		return false
	}
	// If an inlined call's parameter changes by itself, a loop has come round to the next call.
	if o.binding.IsNeverAssigned(&f) {
		if o.inlined > 0 {
			ow.notes.note(model.OutOfScope, o.name, o.departure.Stack())
			ow.dropOwner()
		}
		return o.inlined > 0
	}
	stack := ow.unwind(s.thread)
	if !ow.frames.Code(&f).IsJumpedTo() {
		stack = stack.Stored()
	}
	ow.endByStore(stack)
	ow.notes.loss.Stack = o.binding.PlaceAssignment(&stack[0], ow.notes.loss.Stack)
	return true
}

func (ow *ownership) endByStore(stack frames.Stack) {
	ow.notes.noteAt(model.Overwritten, ow.owner.name, stack)
	ow.notes.isStartGone = ow.owner.isStart
	ow.stepper.flight.isMidCall = true
	ow.dropOwner()
}

func (ow *ownership) checkDeparture(registers *arch.Registers) bool {
	o := ow.owner
	if !o.departure.Visit(registers) {
		return false
	}
	// An inlined call has no instruction that returns, at which its result could be seen.
	if stack := o.departure.Stack(); o.inlined > 0 && len(stack) > 1 && o.departure.Returns(o.name) {
		ow.notes.note(model.Discarded, resultName(&stack[0]), stack[1:])
	} else {
		ow.notes.note(model.OutOfScope, o.name, stack)
		if o.isParameter && len(stack) > 1 {
			ow.notes.loss.Skipped = 1
		}
		if o.inlined > 0 && o.name != "" && !o.isParameter {
			ow.localEnd, ow.localCFA = ow.notes.loss, o.frame.CFA
		}
	}
	ow.dropOwner()
	ow.leaving, ow.leftovers, ow.deadSlot = o, nil, 0
	if o.slot < o.frame.CFA && ow.notes.loss.How == model.OutOfScope {
		ow.deadSlot = o.slot
	}
	if o.inlined == 0 {
		ow.leftovers = ow.finder.addressesIn(span.Range{Start: o.frame.SP - neighbourhood, End: o.frame.CFA})
	}
	return true
}

// hasLeft reports whether a variable belongs to the call that has just ended, or to one that took its place by a tail
// call. In the source, the former outlasts the latter.
func (ow *ownership) hasLeft(thread *debugger.Thread, f *frames.Frame, inlined int) bool {
	return ow.leaving != nil && ow.leaving.thread == thread && ow.leaving.outlasts(f, inlined)
}

// forgetLeaving is for a thread that has run an instruction, which may have taken it out of the call that was ending.
func (ow *ownership) forgetLeaving(thread *debugger.Thread) {
	o := ow.leaving
	if o != nil && o.thread == thread && (o.inlined > 0 || thread.Registers().General[arch.SP] >= o.frame.CFA) {
		ow.leaving = nil
	}
}

// revive is for a word of the stack to which the pointer has just been stored.
func (ow *ownership) revive(address uint64) {
	ow.leftovers = slices.DeleteFunc(ow.leftovers, func(leftover uint64) bool { return leftover == address })
	if address == ow.deadSlot {
		ow.deadSlot = 0
	}
}
