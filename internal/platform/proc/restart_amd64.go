package proc

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// restartInterruptedCall has a stopped thread make its system call again when it goes on, unless a signal handler runs
// first. The kernel does so by itself for most calls, but ends these with EINTR. None of them has had any effect by
// then, though its timeout starts afresh.
func restartInterruptedCall(tid int, r *unix.PtraceRegs) {
	// This is the kernel's own ERESTARTNOHAND, which no program ever sees.
	const restartUnlessHandled = 514
	if int64(r.Rax) != -int64(unix.EINTR) {
		return
	}
	switch r.Orig_rax {
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
		unix.SYS_IO_GETEVENTS, unix.SYS_IO_URING_ENTER,
		// These are interrupted on a socket that has a timeout.
		unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_SENDFILE, unix.SYS_SPLICE,
		unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		result := int64(-restartUnlessHandled)
		_, _ = unix.PtracePokeUser(tid, unsafe.Offsetof(r.Rax), binary.NativeEndian.AppendUint64(nil, uint64(result)))
	}
}
