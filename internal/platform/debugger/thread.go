package debugger

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

// ErrCannotStep means that a step could take for ever, or would end in a signal handler.
var ErrCannotStep = errors.New("the thread is at a system call or a signal")

// A Thread is one thread of the process.
type Thread struct {
	ID int

	session *Session
	// state is as of the last stop.
	state *arch.Stopped
	// signal is to be delivered when the thread goes on.
	signal unix.Signal
	// watches are in its debug registers. They catch up with the session's whenever the thread goes on.
	watches arch.Watches

	stopped      bool
	interrupted  bool // It has been asked to stop.
	groupStopped bool // Job control has stopped the process.
	inVfork      bool // It cannot run or stop until its child has called exec.
	exiting      bool
	stepping     bool
	atBreakpoint bool // It has reached a breakpoint, and must not reach it again on its way out.
	// guest is set for a child process that may share the memory, as after vfork. It is traced only so that the
	// breakpoints do not kill it, and its events are not reported.
	guest bool
}

// Stopped reports whether the thread stands still.
func (t *Thread) Stopped() bool { return t.stopped }

// IsExiting reports whether the thread will run no more code.
func (t *Thread) IsExiting() bool { return t.exiting }

// IsAtSyscall reports whether the next instruction of a stopped thread makes a system call.
func (t *Thread) IsAtSyscall() bool {
	return arch.IsSyscallInstruction(t.session.code(t, t.Registers().PC))
}

// Registers returns the general registers as of the thread's last stop.
func (t *Thread) Registers() *arch.Registers { return t.state.Registers() }

// State has the rest of a stopped thread's registers.
func (t *Thread) State() *arch.Stopped { return t.state }

// DiscardSignal keeps the SIGTRAP of a [Trapped] event from the program.
func (t *Thread) DiscardSignal() { t.signal = 0 }

func (t *Thread) resume() {
	if !t.stopped {
		return
	}
	_ = t.setWatches(t.session.wantedWatches(t))
	request := unix.PTRACE_CONT
	if t.groupStopped {
		request = unix.PTRACE_LISTEN
	}
	// It fails only for a thread that has been killed.
	_ = ptrace(request, t.ID, 0, uintptr(t.signal))
	t.stopped, t.signal = false, 0
}

// Step makes a stopped thread run one instruction, and returns the watchpoints that it hit. It resumes no other thread.
func (t *Thread) Step() ([]*Watchpoint, error) {
	s := t.session
	earlier := len(s.events)
	if err := t.step(); err != nil {
		return nil, err
	}
	for i := earlier; i < len(s.events); i++ {
		if event := s.events[i]; event.Thread == t && event.Kind == Stored {
			s.events = append(s.events[:i], s.events[i+1:]...)
			return event.Watchpoints, nil
		}
	}
	return nil, nil
}

func (t *Thread) step() error {
	s, pc := t.session, t.Registers().PC
	if !t.stopped || t.exiting || t.signal != 0 || t.groupStopped || t.IsAtSyscall() {
		return ErrCannotStep
	}
	if b := s.breakpoints[pc]; b != nil {
		b.restore(t.ID, pc)
		defer func() { _ = b.plant(t.ID, pc) }()
	}
	return t.withoutSignals(func() error {
		t.stepping, t.atBreakpoint = true, false
		defer func() { t.stepping = false }()
		// An interruption that was asked for earlier may stop the thread before it has moved.
		for t.stepping {
			if t.signal != 0 || t.groupStopped {
				return ErrCannotStep
			}
			if t.setWatches(s.wantedWatches(t)) != nil || unix.PtraceSingleStep(t.ID) != nil {
				return ErrEnded
			}
			for t.stopped = false; !t.stopped; s.collect() {
				if s.ended || t.exiting {
					return ErrEnded
				}
			}
		}
		return nil
	})
}

// withoutSignals delays the thread's signals during work. It leaves out those that an instruction raises, since the
// kernel drops the program's handler for such a signal if it finds it blocked.
func (t *Thread) withoutSignals(work func() error) error {
	const raised = 1<<(unix.SIGILL-1) | 1<<(unix.SIGTRAP-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1) |
		1<<(unix.SIGSEGV-1) | 1<<(unix.SIGSYS-1)
	var own uint64
	if err := ptraceWith(unix.PTRACE_GETSIGMASK, t.ID, unsafe.Sizeof(own), &own); err != nil {
		return ErrEnded
	}
	blocked := own | ^uint64(raised)
	_ = ptraceWith(unix.PTRACE_SETSIGMASK, t.ID, unsafe.Sizeof(own), &blocked)
	defer func() { _ = ptraceWith(unix.PTRACE_SETSIGMASK, t.ID, unsafe.Sizeof(own), &own) }()
	return work()
}
