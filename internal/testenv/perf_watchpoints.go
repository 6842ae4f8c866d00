package testenv

import (
	"testing"

	"golang.org/x/sys/unix"
)

// PerfWatchpoints skips the test unless the library would set hardware watchpoints in a program that it starts.
func PerfWatchpoints(t testing.TB) {
	t.Helper()
	const readsAndWrites, address, minLockedBytes = 3, 0x10000, 8 << 20
	event := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_BREAKPOINT, Size: unix.PERF_ATTR_SIZE_VER1, Bp_type: readsAndWrites, Ext1: address, Ext2: 1,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	descriptor, err := unix.PerfEventOpen(&event, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		Missing(t, "watchpoints through perf_event_open: "+err.Error())
	}
	_ = unix.Close(descriptor)
	var locked unix.Rlimit
	filter, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &locked) != nil || locked.Cur < minLockedBytes || filter != 0 {
		Missing(t, "ulimit -l 8192, and no seccomp filter")
	}
}
