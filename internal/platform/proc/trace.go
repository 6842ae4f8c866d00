package proc

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// stopTimeout is how long a thread may take to stop. One in an uninterruptible wait cannot stop until the wait ends.
const stopTimeout = 2 * time.Second

// unrestartedSyscalls fail with EINTR when ptrace interrupts them, whereas the kernel restarts other calls by itself.
// None has had any effect by then, so each is safe to repeat, though its timeout starts afresh.
var unrestartedSyscalls = []uint64{
	arch.SysEpollWait, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_RT_SIGTIMEDWAIT,
	unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_IO_GETEVENTS, unix.SYS_IO_URING_ENTER,
	// These fail only on a socket that has a timeout.
	unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_SENDFILE, unix.SYS_SPLICE,
	unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
	unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
}

// HideInterruption makes a stopped thread repeat its system call, if the stop would make that call fail.
func HideInterruption(s *arch.Stopped) {
	if number, ok := s.InterruptedSyscall(); ok && slices.Contains(unrestartedSyscalls, number) {
		s.RestartSyscall()
	}
}

// A Thread is a stopped thread, as a scan sees it.
type Thread struct {
	ThreadPointer uint64
	// StackPointer is the lowest address of the stack that is in use.
	StackPointer uint64
	// WholeStack is set if frames below StackPointer may be live too.
	WholeStack bool
	Registers  []uint64
	// Dead, unless it is empty, has frames among the live ones that hold nothing of the program's.
	Dead span.Range
}

// A Tracer stops threads with ptrace, for a process that cannot be asked to stop its own.
type Tracer struct {
	// requests all run on one thread, since the kernel accepts them only from the thread that attached.
	requests chan func()
	attached []int
}

// NewTracer returns a tracer that holds no threads. The caller must call Release.
func NewTracer() *Tracer {
	t := &Tracer{requests: make(chan func())}
	go func() {
		// The thread is never unlocked, so it exits with the goroutine. Its exit releases the tracees that
		// PTRACE_DETACH cannot: those that have ended or never stopped.
		runtime.LockOSThread()
		for request := range t.requests {
			request()
		}
	}()
	return t
}

func (t *Tracer) do(request func()) {
	done := make(chan struct{})
	t.requests <- func() {
		defer close(done)
		request()
	}
	<-done
}

// Stop holds a thread until Release. It returns nil for one that has ended.
func (t *Tracer) Stop(tid int) (thread *Thread, err error) {
	t.do(func() { thread, err = t.stop(tid) })
	if err != nil && ReadStat(tid).Ended() {
		return nil, nil
	}
	return thread, err
}

// stop polls for the stop, because waitpid could consume the exit status of a child that its parent is waiting for.
func (t *Tracer) stop(tid int) (*Thread, error) {
	if err := unix.PtraceSeize(tid); err != nil {
		return nil, fmt.Errorf("ptrace: %w", err)
	}
	t.attached = append(t.attached, tid)
	err := unix.PtraceInterrupt(tid)
	for deadline := time.Now().Add(stopTimeout); err == nil; time.Sleep(100 * time.Microsecond) {
		if s, err := arch.ReadStopped(tid); err == nil {
			HideInterruption(s)
			lowest := s.StackPointer() - arch.RedZone
			return &Thread{ThreadPointer: s.ThreadPointer(), StackPointer: lowest, Registers: s.Words()}, nil
		}
		if ReadStat(tid).Ended() || time.Now().After(deadline) {
			err = unix.ETIMEDOUT
		}
	}
	return nil, fmt.Errorf("stop thread %d: %w", tid, err)
}

// Release resumes every thread, and delivers any signal that the thread was about to get.
func (t *Tracer) Release() {
	t.do(func() {
		for _, tid := range t.attached {
			var info unix.Siginfo
			_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
				uintptr(unsafe.Pointer(&info)), 0, 0)
			if errno != 0 || info.Code>>8 == unix.PTRACE_EVENT_STOP {
				info.Signo = 0
			}
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(info.Signo), 0, 0)
		}
	})
	close(t.requests)
}
