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
	errLockedMemory = errors.New("the kernel will lock no more memory for samples; raise the sysctl kernel.perf_event_mlock_kb, or ulimit -l")
	errSeccomp      = errors.New("a seccomp filter forbids perf_event_open; allow it in the filter (in Docker, by --cap-add PERFMON)")
)

// restrictions are the settings that can make the kernel refuse.
type restrictions struct {
	paranoia int
	filtered bool
}

func currentRestrictions() restrictions {
	level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	paranoia, _ := strconv.Atoi(strings.TrimSpace(string(level)))
	status, _ := os.ReadFile("/proc/self/status")
	return restrictions{paranoia, strings.Contains(string(status), "\nSeccomp:\t2")}
}

// explain says which setting to change after this process was refused an event on itself.
func (r restrictions) explain(err error) error {
	const maxParanoia = 2
	denied := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	switch {
	case errors.Is(err, errLockedMemory):
		return err
	case errors.Is(err, unix.EMFILE):
		return errors.New("the collector is out of descriptors; raise its ulimit -n")
	case r.paranoia > maxParanoia && (errors.Is(err, unix.EACCES) || denied && !r.filtered):
		return fmt.Errorf("the sysctl kernel.perf_event_paranoid is %d; set it to %d or less", r.paranoia, maxParanoia)
	case r.filtered && (denied || errors.Is(err, unix.ENOSYS)):
		return fmt.Errorf("%w, and keep kernel.perf_event_paranoid at %d or less", errSeccomp, maxParanoia)
	case denied:
		return fmt.Errorf("perf_event_open: %w; see kernel.perf_event_paranoid, and the rules of SELinux or AppArmor", err)
	}
	return fmt.Errorf("perf_event_open: %w; it takes a kernel with CONFIG_PERF_EVENTS", err)
}

// isFatal reports whether a seccomp filter kills whoever calls perf_event_open, as systemd's do. A child finds out.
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

// forkCaller's child has no runtime, so it must not grow its stack. It leaves no core, and sends no signal when it ends.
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
