// Package debugger runs a process under ptrace, with watchpoints, breakpoints and single steps.
//
// The process behaves as it would alone, only later: it gets its signals, its system calls are not cut short, and its
// children run free of breakpoints. An event stops only the thread that caused it. A stopped thread stays stopped until
// the next [Session.Wait].
package debugger

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// ErrEnded means that the process has exited, has been killed, or has become another program.
var ErrEnded = errors.New("the process has ended")

// A RefusedError says that the system does not allow ptrace or watchpoints.
type RefusedError struct {
	What  string
	Cause error
}

func (e *RefusedError) Error() string { return fmt.Sprintf("%s was refused (%v)", e.What, e.Cause) }
func (e *RefusedError) Unwrap() error { return e.Cause }

const traceOptions = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
	unix.PTRACE_O_TRACEVFORKDONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT

// A Session is the control over one process. Only the goroutine that [Run] gives it to may use it or its threads.
type Session struct {
	pid     int
	threads map[int]*Thread
	// newborn has the first stops of tasks whose parents have not reported them yet.
	newborn map[int]unix.WaitStatus
	// events have happened, and wait to be returned. Their threads are stopped.
	events      []Event
	breakpoints map[uint64]*breakpoint
	watchpoints [arch.Watchpoints]*Watchpoint
	ended       bool
}

// Run attaches to every thread of a process, stops them, and calls debug. Then it undoes all changes to the process and
// lets it go on. It leaves the exit status for the process's parent.
//
// Nothing but the process can end a [Session.Wait], so a caller that runs out of patience kills the process.
func Run(pid int, debug func(*Session) error) error {
	result, tracer := make(chan error), 0
	go onChildlessThread(func() {
		tracer = unix.Gettid()
		s := &Session{
			pid: pid, threads: map[int]*Thread{}, newborn: map[int]unix.WaitStatus{},
			breakpoints: map[uint64]*breakpoint{},
		}
		err := s.attach()
		if err == nil {
			err = debug(s)
		}
		s.detach()
		result <- err
	})
	err := <-result
	// Until that thread has ended, a parent that waits for the process could be told of a stop instead of its exit.
	for unix.Tgkill(unix.Getpid(), tracer, 0) == nil {
		time.Sleep(50 * time.Microsecond)
	}
	return err
}

// onChildlessThread runs work on a thread of its own, since the kernel takes requests only from the thread that
// attached. The thread has no children, so that it waits for nothing but its tracees. It ends with the work, which
// releases the tracees that have died.
func onChildlessThread(work func()) {
	runtime.LockOSThread()
	// The main thread cannot end, and it inherits the children of the threads that do.
	if _, err := peek(unix.WNOHANG); errors.Is(err, unix.ECHILD) && unix.Gettid() != unix.Getpid() {
		work()
		return
	}
	// While this goroutine holds the unfit thread, the next one must get another.
	defer runtime.UnlockOSThread()
	done := make(chan struct{})
	go func() {
		defer close(done)
		onChildlessThread(work)
	}()
	<-done
}

// attach goes on until it finds no new thread, since a thread that is not yet attached may start another.
func (s *Session) attach() error {
	for found := true; found; {
		found = false
		for _, tid := range proc.Threads(s.pid) {
			stat := proc.ReadStat(tid)
			if s.threads[tid] != nil || stat.Ended() || stat.KernelOnly {
				continue
			}
			err := ptrace(unix.PTRACE_SEIZE, tid, 0, traceOptions)
			if err != nil && proc.HasMemory(tid) {
				return &RefusedError{"ptrace", err}
			} else if err != nil {
				continue
			}
			s.threads[tid], found = &Thread{ID: tid, session: s}, true
		}
		if err := s.StopAll(); err != nil {
			return err
		}
	}
	if len(s.threads) == 0 {
		return ErrEnded
	}
	return nil
}

// Threads returns the threads that can still run the program's code, by rising id.
func (s *Session) Threads() []*Thread {
	threads := slices.SortedFunc(maps.Values(s.threads), func(a, b *Thread) int { return a.ID - b.ID })
	return slices.DeleteFunc(threads, func(t *Thread) bool { return t.guest || t.exiting && !t.stopped })
}

// StopAll stops every thread. One that has an event at that moment keeps it for a later [Session.Wait].
func (s *Session) StopAll() error {
	return s.stop(func(t *Thread) bool { return !t.guest && !t.inVfork })
}

func (s *Session) stop(chosen func(*Thread) bool) error {
	running := func(t *Thread) bool { return !t.stopped && !t.exiting && chosen(t) }
	for {
		awaited := false
		for _, t := range s.threads {
			if running(t) && !t.interrupted {
				t.interrupted = unix.PtraceInterrupt(t.ID) == nil
			}
			awaited = awaited || running(t) && t.interrupted
		}
		if s.ended {
			return ErrEnded
		} else if !awaited {
			return nil
		}
		s.collect()
	}
}

// Wait lets the process run until its next event. If one has already happened, it returns that and resumes nothing.
// When there will be no more, it returns [ErrEnded].
func (s *Session) Wait() (Event, error) {
	for !s.ended {
		if event, ok := s.Pending(); ok {
			return event, nil
		}
		s.stepOverBreakpoints()
		if len(s.events) > 0 || s.ended {
			continue
		}
		for _, t := range s.threads {
			t.resume()
		}
		s.collect()
	}
	return Event{}, ErrEnded
}

// detach frees guests first, because the thread that called vfork cannot stop until its child has gone on.
func (s *Session) detach() {
	// An ended process is left to the end of this thread. But its children live on, and must be clean.
	for _, t := range s.threads {
		if s.ended && !t.guest {
			delete(s.threads, t.ID)
		}
	}
	s.ended = false
	s.watchpoints = [arch.Watchpoints]*Watchpoint{}
	for _, chosen := range []func(*Thread) bool{
		func(t *Thread) bool { return !t.inVfork },
		func(*Thread) bool { return true },
	} {
		_ = s.stop(chosen)
		for _, t := range s.threads {
			if t.stopped {
				s.release(t)
			}
		}
	}
	for tid := range s.newborn {
		s.release(&Thread{ID: tid, session: s})
	}
}

// release cleans a stopped task of breakpoints and watchpoints, and lets it go.
func (s *Session) release(t *Thread) {
	for address, b := range s.breakpoints {
		// A process of its own has a copy of the code, with the breakpoints of the moment when it was forked.
		if b.users > 0 || t.guest || s.threads[t.ID] == nil {
			b.restore(t.ID, address)
		}
	}
	_ = t.setWatches(arch.Watches{})
	_ = ptrace(unix.PTRACE_DETACH, t.ID, 0, uintptr(t.signal))
	delete(s.threads, t.ID)
}
