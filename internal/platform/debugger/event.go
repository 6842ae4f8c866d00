package debugger

import (
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// A Kind says why a thread has stopped.
type Kind int

// The kinds of event.
const (
	// Stored is for a store to watched memory. The thread stands after the instruction that made it.
	Stored Kind = iota + 1
	// Reached is for a breakpoint. The thread stands before that instruction.
	Reached
	// Trapped is for a break instruction that is part of the code. The thread stands after it, and gets its SIGTRAP
	// unless [Thread.DiscardSignal] is called.
	Trapped
	// ThreadExits is for a thread that ends while the process goes on. It runs no more code.
	ThreadExits
)

// An Event is something that a thread has done.
type Event struct {
	Kind   Kind
	Thread *Thread
	// Watchpoints are those that a Stored event has hit.
	Watchpoints []*Watchpoint
}

// Pending returns an event that has already happened, if there is one, and resumes nothing. It passes over the events
// of breakpoints and watchpoints that have been removed since.
func (s *Session) Pending() (Event, bool) {
	for len(s.events) > 0 {
		event := s.events[0]
		s.events = s.events[1:]
		t := event.Thread
		event.Watchpoints = slices.DeleteFunc(event.Watchpoints, func(w *Watchpoint) bool { return !s.watches(w) })
		switch {
		case !t.stopped, t.guest:
		case event.Kind == Stored && len(event.Watchpoints) == 0:
		case event.Kind == Reached && !s.breaksAt(t.Registers().PC):
		default:
			return event, true
		}
	}
	return Event{}, false
}

// collect waits for one task to stop or to die, and takes note of it.
func (s *Session) collect() {
	info, err := peek(0)
	tid := int(info.pid)
	switch {
	case err != nil:
		s.ended = true
	case info.code == codeTrapped:
		if status, ok := takeStop(tid); ok {
			s.noteStop(tid, status)
		}
	case tid == s.pid:
		s.ended = true
	default:
		// A tracer's wait hands a dead process over to its real parent.
		_, _ = unix.Wait4(tid, nil, unix.WALL|unix.WNOTHREAD|unix.WNOHANG, nil)
		if t := s.threads[tid]; t != nil {
			t.stopped, t.exiting = false, true
		}
		delete(s.threads, tid)
		delete(s.newborn, tid)
	}
}

func (s *Session) noteStop(tid int, status unix.WaitStatus) {
	t, event := s.threads[tid], int(status>>16)
	if t == nil {
		s.newborn[tid] = status
		s.adopt(tid)
		return
	}
	state, err := arch.ReadStopped(tid)
	if err != nil {
		// It has been killed since, and will be heard of again.
		return
	}
	t.state, t.stopped, t.interrupted, t.inVfork, t.groupStopped, t.signal = state, true, false, false, false, 0
	switch event {
	case 0:
		s.noteSignal(t, status.StopSignal())
	case unix.PTRACE_EVENT_STOP:
		s.noteInterruption(t, status.StopSignal())
	case unix.PTRACE_EVENT_CLONE, unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK:
		s.noteBirth(t, event)
	case unix.PTRACE_EVENT_EXIT:
		s.noteExit(t)
	case unix.PTRACE_EVENT_EXEC:
		s.ended = s.ended || !t.guest
		_ = unix.PtraceDetach(tid)
		delete(s.threads, tid)
	}
}

func (s *Session) noteInterruption(t *Thread, signal unix.Signal) {
	t.groupStopped = signal != unix.SIGTRAP
	if t.groupStopped {
		return
	}
	proc.HideInterruption(t.state)
	if hasPendingTrap(t.ID) {
		// It takes that signal before it runs any code, and so stops again at once.
		t.stopped, t.interrupted = false, true
		_ = unix.PtraceCont(t.ID, 0)
	}
}

func (s *Session) noteSignal(t *Thread, signal unix.Signal) {
	var info siginfo
	if signal != unix.SIGTRAP || ptraceWith(unix.PTRACE_GETSIGINFO, t.ID, 0, &info) != nil {
		// A traced thread is woken even by a signal that it ignores.
		proc.HideInterruption(t.state)
		t.signal = signal
		return
	}
	switch address := arch.BreakAddress(t.Registers().PC); {
	case info.code == codeKernel && s.breakpoints[address] != nil:
		_ = t.state.SetPC(address)
		t.atBreakpoint = true
		s.events = append(s.events, Event{Kind: Reached, Thread: t})
	case info.code == codeKernel:
		t.signal = signal
		s.events = append(s.events, Event{Kind: Trapped, Thread: t})
	case info.code == codeWatch, info.code == codeStep && t.stepping:
		t.stepping = false
		if hit := s.hitWatchpoints(t); len(hit) > 0 {
			s.events = append(s.events, Event{Kind: Stored, Thread: t, Watchpoints: hit})
		}
	default:
		t.signal = signal
	}
}

// noteBirth deals with a new thread or process, which the kernel has attached already.
func (s *Session) noteBirth(parent *Thread, event int) {
	parent.inVfork = event == unix.PTRACE_EVENT_VFORK
	message, err := unix.PtraceGetEventMsg(parent.ID)
	if err != nil {
		return
	}
	tid := int(message)
	if s.threads[tid] != nil {
		return
	}
	for s.newborn[tid] == 0 && s.threads[tid] == nil && !s.ended && !proc.ReadStat(tid).Ended() {
		s.collect()
	}
	status, isProcess := s.newborn[tid]
	if !isProcess {
		return
	}
	delete(s.newborn, tid)
	child := &Thread{ID: tid, session: s, guest: true}
	if event == unix.PTRACE_EVENT_FORK {
		s.release(child)
		return
	}
	s.threads[tid] = child
	s.noteStop(tid, status)
}

// adopt makes a newborn task one of the threads, if it belongs to the process.
func (s *Session) adopt(tid int) {
	if unix.Tgkill(s.pid, tid, 0) != nil {
		return
	}
	status := s.newborn[tid]
	delete(s.newborn, tid)
	s.threads[tid] = &Thread{ID: tid, session: s}
	s.noteStop(tid, status)
}

// noteExit tells a thread's own exit from the end of all threads, which an exec causes too.
func (s *Session) noteExit(t *Thread) {
	t.exiting, t.atBreakpoint = true, false
	number, _ := t.state.Syscall()
	switch {
	case t.guest:
	case number == unix.SYS_EXIT:
		s.events = append(s.events, Event{Kind: ThreadExits, Thread: t})
	default:
		s.ended = true
	}
}
