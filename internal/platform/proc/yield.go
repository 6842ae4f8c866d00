package proc

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Yield gives the rest of the calling goroutine a lower priority than the program's and the draining of its rings. That
// cannot be undone without privileges, so the thread ends with the goroutine.
func Yield() {
	const lower = 10
	runtime.LockOSThread()
	// The kernel's answer is 20 less the nice value.
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err == nil && unix.Gettid() != unix.Getpid() {
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 20-raw+lower)
	}
}
