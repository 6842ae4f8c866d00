// Package lastpointer follows the pointers to a block through a run, and finds where the last of them goes.
//
// A lost block has no pointer in the end, so it is enough to follow one holder at a time. A trail waits for its holder
// to end, notes that place, and looks for another holder. The place that it noted last is the answer.
//
// Memory is full of stale copies, so not every word with the right value is a holder:
//
//   - A word of a live block, a global or a mapping is one. Its end is a store, or the release of its memory.
//   - A variable in scope is one. It is the trail's owner until it is assigned or its function returns, even after
//     optimised code has dropped its value.
//   - A register or a stack word that the code may still read is a temporary. It is followed to see where the pointer
//     goes next, but its own end is never the answer.
package lastpointer

import (
	"errors"
	"slices"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
)

// A stop is a moment at which a thread stands still, with what has brought it there.
type stop struct {
	thread    *debugger.Thread
	registers *arch.Registers
	// hits are the watchpoints of the instruction that has just run.
	hits []*debugger.Watchpoint
	trap Trap
	// stepped is set if the thread has been made to run one instruction, and stuck if that was not possible.
	stepped, stuck bool
	// jumped is set if the thread may have abandoned frames: it has landed after a longjmp or a throw, or is exiting.
	jumped bool
}

// A follower runs the process, and shows each stop to the trails.
type follower struct {
	*process
	trails [Slots]*trail
	counts counts
	// last is the latest stop.
	last stop
	// released is what the library was last told to trap on.
	released []uint64
}

// Follow runs a stopped process until it ends. To cancel it, kill the process.
func Follow(session *debugger.Session, host Host) (results [Slots]Result, err error) {
	p, err := newProcess(session, host)
	if err != nil {
		return results, err
	}
	defer p.layout.Release()
	if err := session.Break(host.TrapAddress()); err != nil {
		return results, err
	}
	host.Ready()
	f := &follower{process: p}
	for err == nil && f.last.trap.Kind != Ending {
		err = f.advance()
	}
	for slot, t := range f.trails {
		if t != nil {
			results[slot] = f.counts.complete(slot, t.result(&f.last))
		}
	}
	if errors.Is(err, debugger.ErrEnded) {
		return results, nil
	}
	return results, err
}

// advance brings the process to its next stop. Events that have already happened come first, since a step would move
// their threads on.
func (f *follower) advance() error {
	event, isPending := f.session.Pending()
	if isPending {
		f.show(f.stopOf(event))
		return nil
	}
	f.jumps.arm(slices.ContainsFunc(f.trails[:], (*trail).dependsOnFrame))
	for _, t := range f.trails {
		if t != nil && t.wait.step != nil {
			return f.step(t.wait.step)
		}
	}
	f.trapReleases()
	f.stacks = nil
	f.host.Resume()
	event, err := f.session.Wait()
	if err == nil {
		f.show(f.stopOf(event))
	}
	return err
}

// step runs one instruction of a thread, while the others stand still.
func (f *follower) step(thread *debugger.Thread) error {
	s := stop{thread: thread, registers: thread.Registers()}
	// A step passes over a breakpoint, so the trails must first see where the thread stands.
	if f.last.thread != thread {
		f.show(s)
		return nil
	}
	hits, err := thread.Step()
	s.stuck = errors.Is(err, debugger.ErrCannotStep)
	if err != nil && !s.stuck {
		return err
	}
	s.registers, s.hits, s.stepped, f.stacks = thread.Registers(), hits, !s.stuck, nil
	f.show(s)
	return nil
}

func (f *follower) stopOf(event debugger.Event) stop {
	r := event.Thread.Registers()
	s := stop{thread: event.Thread, registers: r, hits: event.Watchpoints, jumped: event.Kind == debugger.ThreadExits}
	if event.Kind == debugger.Reached && r.PC == f.host.TrapAddress() {
		s.trap = f.host.Trap(r.Argument(0), r.Argument(1), r.Argument(2))
	}
	return s
}

func (f *follower) show(s stop) {
	s.jumped = f.jumps.see(&s) || s.jumped
	f.last = s
	if s.trap.Kind == Ending {
		return
	}
	for slot, t := range f.trails {
		switch {
		case t == nil:
		case s.trap.Kind == Allocated && s.trap.Slot == slot, t.isFreedAt(&s):
			t.stop()
			t.resizing.clear()
			f.trails[slot] = nil
		default:
			t.see(&s)
		}
		// The block that realloc returns may be the next to follow, so this cannot wait until the call has ended.
		if t != nil && s.trap.releases(t.subject.block.Address) {
			f.host.Next(slot)
		}
	}
	if s.trap.Kind == Allocated {
		f.trails[s.trap.Slot] = newTrail(f.process, &s)
	}
	f.counts.see(&s, &f.trails)
}

// trapReleases has the library trap when a followed block or a holder is released.
func (f *follower) trapReleases() {
	var addresses []uint64
	for _, t := range f.trails {
		if t == nil {
			continue
		}
		addresses = append(addresses, t.subject.block.Address)
		if held := t.wait.held; held != nil {
			addresses = append(addresses, held.releasedBy())
		}
	}
	if !slices.Equal(addresses, f.released) {
		f.released = addresses
		f.host.Watch(addresses)
	}
}
