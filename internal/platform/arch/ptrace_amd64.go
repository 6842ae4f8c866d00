package arch

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SysEpollWait is the system call behind epoll_wait. Newer processors have only epoll_pwait.
const SysEpollWait = unix.SYS_EPOLL_WAIT

// A Stopped is a thread in a ptrace stop. Only the thread that attached to it may call its methods.
type Stopped struct {
	tid int
	r   unix.PtraceRegs
}

// ReadStopped reads a traced thread's registers. It fails until the thread has stopped.
func ReadStopped(tid int) (*Stopped, error) {
	s := &Stopped{tid: tid}
	return s, unix.PtraceGetRegs(tid, &s.r)
}

// ThreadPointer returns the base of the thread's TLS.
func (s *Stopped) ThreadPointer() uint64 { return s.r.Fs_base }

// StackPointer returns the register's value, which leaves out the [RedZone].
func (s *Stopped) StackPointer() uint64 { return s.r.Rsp }

// Words returns the contents of every other register that may hold a pointer.
func (s *Stopped) Words() []uint64 {
	r := &s.r
	words := []uint64{
		r.Rax, r.Rbx, r.Rcx, r.Rdx, r.Rsi, r.Rdi, r.Rbp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
	}
	// Compilers keep nothing in vector registers across a system call that may block.
	if inSyscall := int64(r.Orig_rax) >= 0; inSyscall {
		return words
	}
	vectors := make([]uint64, 2048)
	area := unix.Iovec{Base: (*byte)(unsafe.Pointer(&vectors[0])), Len: uint64(WordSize * len(vectors))}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(s.tid), unix.NT_X86_XSTATE,
		uintptr(unsafe.Pointer(&area)), 0, 0)
	if errno != 0 {
		return words
	}
	return append(words, vectors[:area.Len/WordSize]...)
}

// InterruptedSyscall returns the number of the system call that is about to fail with EINTR, if there is one.
func (s *Stopped) InterruptedSyscall() (number uint64, ok bool) {
	return s.r.Orig_rax, int64(s.r.Rax) == -int64(unix.EINTR)
}

// RestartSyscall makes the thread repeat its interrupted system call on resuming, unless a signal handler runs first.
func (s *Stopped) RestartSyscall() {
	result := int64(-514) // ERESTARTNOHAND, which the kernel acts on and no program ever sees.
	_, _ = unix.PtracePokeUser(s.tid, unsafe.Offsetof(s.r.Rax), binary.NativeEndian.AppendUint64(nil, uint64(result)))
}
