package proc

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	redZone = 128
	// stopPatience is how long a thread may take to stop, as one in an uninterruptible wait does.
	stopPatience = 2 * time.Second
)

// A Thread is a stopped thread, as a scan sees it.
type Thread struct {
	ThreadPointer uint64
	// StackPointer is the lowest address of the stack that is in use.
	StackPointer uint64
	// WholeStack is set if frames below that may be live after all.
	WholeStack bool
	Registers  []uint64
}

// A Tracer stops threads with ptrace, for a process that cannot be asked to stop its own.
type Tracer struct {
	// The kernel takes requests only from the thread that attached, so they all run on one.
	requests chan func()
	attached []int
}

// NewTracer returns a tracer that holds no threads. The caller must call Release.
func NewTracer() *Tracer {
	t := &Tracer{requests: make(chan func())}
	go func() {
		// Never unlocked: the end of the thread lets go of any tracee that has ended or never stopped.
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

// stop polls for the stop rather than waiting for it, because a wait could take the exit of a child from its parent.
func (t *Tracer) stop(tid int) (*Thread, error) {
	if err := unix.PtraceSeize(tid); err != nil {
		return nil, fmt.Errorf("ptrace: %w", err)
	}
	t.attached = append(t.attached, tid)
	err := unix.PtraceInterrupt(tid)
	for deadline := time.Now().Add(stopPatience); err == nil; time.Sleep(100 * time.Microsecond) {
		var r unix.PtraceRegs
		if unix.PtraceGetRegs(tid, &r) == nil {
			restartInterruptedCall(tid, &r)
			return describe(tid, &r), nil
		}
		if ReadStat(tid).Ended() || time.Now().After(deadline) {
			err = unix.ETIMEDOUT
		}
	}
	return nil, fmt.Errorf("stop thread %d: %w", tid, err)
}

func describe(tid int, r *unix.PtraceRegs) *Thread {
	thread := &Thread{ThreadPointer: r.Fs_base, StackPointer: r.Rsp - redZone, Registers: []uint64{
		r.Rax, r.Rbx, r.Rcx, r.Rdx, r.Rsi, r.Rdi, r.Rbp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
	}}
	// Compilers keep nothing in vector registers across a system call that may block.
	if int64(r.Orig_rax) >= 0 {
		return thread
	}
	vectors := make([]uint64, 2048)
	area := unix.Iovec{Base: (*byte)(unsafe.Pointer(&vectors[0])), Len: uint64(8 * len(vectors))}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), unix.NT_X86_XSTATE, uintptr(unsafe.Pointer(&area)), 0, 0)
	if errno == 0 {
		thread.Registers = slices.Concat(thread.Registers, vectors[:area.Len/8])
	}
	return thread
}

// Release lets every thread go on, with any signal that it was about to get.
func (t *Tracer) Release() {
	t.do(func() {
		for _, tid := range t.attached {
			var info unix.Siginfo
			_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
			if errno != 0 || info.Code>>8 == unix.PTRACE_EVENT_STOP {
				info.Signo = 0
			}
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(info.Signo), 0, 0)
		}
	})
	close(t.requests)
}
