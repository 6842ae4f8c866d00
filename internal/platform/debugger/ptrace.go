package debugger

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A siginfo is the start of the kernel's siginfo_t, padded to its full size.
type siginfo struct {
	signal, _, code, _ int32
	pid                int32
	_                  [108]byte
}

// The codes of a siginfo that this package tells apart.
const (
	codeTrapped = 4    // CLD_TRAPPED, from waitid.
	codeKernel  = 0x80 // SI_KERNEL, for a break instruction.
	codeStep    = 2    // TRAP_TRACE
	codeWatch   = 4    // TRAP_HWBKPT
)

func ptrace(request, tid int, address, data uintptr) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address, data, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// ptraceWith is ptrace for a request whose data is a pointer.
func ptraceWith[T any](request, tid int, address uintptr, data *T) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address,
		uintptr(unsafe.Pointer(data)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// peek waits until one of this thread's tracees has stopped or died, and leaves its status in place.
func peek(flags int) (info siginfo, err error) {
	for {
		err = unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)),
			flags|unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WALL|unix.WNOTHREAD, nil)
		if !errors.Is(err, unix.EINTR) {
			return info, err
		}
	}
}

// takeStop consumes the status of a tracee's stop. It never consumes that of a death, which is for the parent.
func takeStop(tid int) (status unix.WaitStatus, ok bool) {
	var info struct {
		_      [4]int32
		pid, _ int32
		status int32
		_      [100]byte
	}
	err := unix.Waitid(unix.P_PID, tid, (*unix.Siginfo)(unsafe.Pointer(&info)),
		unix.WSTOPPED|unix.WNOHANG|unix.WALL|unix.WNOTHREAD, nil)
	const stopped = 0x7f
	return unix.WaitStatus(info.status<<8 | stopped), err == nil && info.pid != 0
}

// hasPendingTrap reports whether a thread has run into a breakpoint or a watchpoint, and not yet taken its SIGTRAP.
func hasPendingTrap(tid int) bool {
	var pending [32]siginfo
	request := struct {
		offset       uint64
		flags, count uint32
	}{count: uint32(len(pending))}
	count, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_PEEKSIGINFO, uintptr(tid),
		uintptr(unsafe.Pointer(&request)), uintptr(unsafe.Pointer(&pending)), 0, 0)
	if errno != 0 {
		return false
	}
	for _, info := range pending[:count] {
		// The kernel unblocks SIGTRAP to raise it, whereas one that a program sent may stay blocked for good.
		if unix.Signal(info.signal) == unix.SIGTRAP && info.code > 0 {
			return true
		}
	}
	return false
}
