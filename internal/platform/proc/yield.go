package proc

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Yield lowers the priority of the calling goroutine for the rest of its life, so that the program and the draining of
// its rings come first. Only a privileged thread could raise it again, so the thread stays locked and ends with the
// goroutine.
func Yield() {
	const lower = 10
	runtime.LockOSThread()
	// The system call returns 20 minus the nice value.
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err == nil && unix.Gettid() != unix.Getpid() {
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 20-raw+lower)
	}
}
