package perf

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	errLockedMemory = errors.New("the kernel will lock no more memory for samples; " +
		"raise the sysctl kernel.perf_event_mlock_kb, or ulimit -l")
	errSeccomp = errors.New("a seccomp filter forbids perf_event_open; " +
		"allow it in the filter (in Docker, by --cap-add PERFMON)")
)

// restrictions are the settings that can make the kernel refuse.
type restrictions struct {
	paranoid int
	filtered bool
}

func currentRestrictions() restrictions {
	level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	paranoid, _ := strconv.Atoi(strings.TrimSpace(string(level)))
	status, _ := os.ReadFile("/proc/self/status")
	return restrictions{paranoid, strings.Contains(string(status), "\nSeccomp:\t2")}
}

// explain turns the kernel's refusal to open an event on this process into an error that names the setting to change.
func (r restrictions) explain(err error) error {
	const maxParanoid = 2
	denied := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	switch {
	case errors.Is(err, errLockedMemory):
		return err
	case errors.Is(err, unix.EMFILE):
		return errors.New("the collector is out of descriptors; raise its ulimit -n")
	case r.paranoid > maxParanoid && (errors.Is(err, unix.EACCES) || denied && !r.filtered):
		return fmt.Errorf("the sysctl kernel.perf_event_paranoid is %d; set it to %d or less", r.paranoid, maxParanoid)
	case r.filtered && (denied || errors.Is(err, unix.ENOSYS)):
		return fmt.Errorf("%w, and keep kernel.perf_event_paranoid at %d or less", errSeccomp, maxParanoid)
	case denied:
		return fmt.Errorf("perf_event_open: %w; see kernel.perf_event_paranoid, and the rules of SELinux or AppArmor",
			err)
	}
	return fmt.Errorf("perf_event_open: %w; it takes a kernel with CONFIG_PERF_EVENTS", err)
}

// isFatal reports whether a seccomp filter kills the caller of perf_event_open, as systemd's filters do. It finds out
// by letting a child process make the call.
func isFatal() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, before := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	pid, failure := forkCaller()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	if failure != 0 {
		return false
	}
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(int(pid), &status, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return err == nil && status.Signaled()
		}
	}
}

// forkCaller starts a child that calls perf_event_open and exits, with no core dump and no SIGCHLD. The child has no Go
// runtime, so this function must not grow its stack.
//
//go:nosplit
//go:norace
func forkCaller() (uintptr, syscall.Errno) {
	pid, _, failure := syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0)
	if pid == 0 && failure == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return pid, failure
}
