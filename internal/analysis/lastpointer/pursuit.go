package lastpointer

import (
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// A pursuit is what the parts of a trail share: the block, the present wait, and the way to one another.
type pursuit struct {
	*process
	subject subject
	hint    Hint
	wait    wait
	// err is what has ended the trail early.
	err error

	// These know one kind of holder each.
	stored      storedWords
	variables   variables
	temporaries temporaries
	stepper     stepper

	finder    finder
	ownership ownership
	notes     notes
	budget    budget
}

func newPursuit(in *process) *pursuit {
	p := &pursuit{process: in, wait: wait{traps: traps{session: in.session}}}
	p.stored, p.variables, p.temporaries, p.stepper = storedWords{p}, variables{p}, temporaries{p}, stepper{pursuit: p}
	p.finder, p.ownership = finder{pursuit: p}, ownership{pursuit: p}
	p.notes, p.budget = notes{inspector: in.frames}, budget{pursuit: p}
	return p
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

// watch sets the wait's watchpoint on a word, which may be unaligned.
func (p *pursuit) watch(address uint64) {
	const changingByte = 2
	p.wait.watchpoint, p.err = p.session.Watch((address+changingByte)&^(arch.WordSize-1), arch.WordSize)
}

// awaitAccess waits until a word is read or written.
func (p *pursuit) awaitAccess(address uint64) {
	p.wait.watchpoint, p.err = p.session.WatchAccess(address&^(arch.WordSize-1), arch.WordSize)
	p.run(func(*stop) bool {
		p.stepper.flight.isMidCall = true
		return true
	})
}

// run starts a wait during which the program runs freely, and so may copy the pointer to anywhere.
func (p *pursuit) run(isOver func(*stop) bool) {
	p.wait.isOver, p.finder.isAlone, p.ownership.leaving, p.stepper.flight.steps = isOver, false, nil, 0
}

// runIn waits until a frame of a thread's stack reaches one of some instructions.
func (p *pursuit) runIn(thread *debugger.Thread, frame int, addresses ...uint64) {
	call := &activation{thread, p.unwind(thread)[frame]}
	p.wait.call = call
	p.wait.breakAt(addresses...)
	p.run(func(s *stop) bool { return p.wait.isReached(s) && p.isIn(s, call) })
}

// returnTo waits until a frame of a thread's stack runs again.
func (p *pursuit) returnTo(thread *debugger.Thread, frame int) {
	p.runIn(thread, frame, p.unwind(thread)[frame].PC)
}

func (p *pursuit) endWait() {
	p.wait.clear()
	p.wait = wait{traps: p.wait.traps}
}

// stop removes all the trail's traps.
func (p *pursuit) stop() {
	p.endWait()
	p.ownership.dropOwner()
}
