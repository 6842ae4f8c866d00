package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// These probes ask the kernel directly. If they relied on memtrack, a bug in it could turn a failure into a skip.
var (
	ptraceChild     = sync.OnceValue(func() error { return probePtrace(false) })
	ptraceUnrelated = sync.OnceValue(func() error { return probePtrace(true) })
)

// Root skips the test unless it runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "root")
	}
}

// PtraceChild skips the test unless a process may trace its descendants, as `collect run` does.
func PtraceChild(t testing.TB) {
	t.Helper()
	if err := ptraceChild(); err != nil {
		Missing(t, "the right to ptrace a child: "+err.Error())
	}
}

// PtraceUnrelated skips the test unless a process may trace one that is not its descendant, as `collect listen` and
// the library's own collector do.
func PtraceUnrelated(t testing.TB) {
	t.Helper()
	if err := ptraceUnrelated(); err != nil {
		Missing(t, "root or kernel.yama.ptrace_scope 0, to ptrace an unrelated process: "+err.Error())
	}
}

// PerfEvents skips the test unless a process may sample itself with perf_event_open.
func PerfEvents(t testing.TB) {
	t.Helper()
	event := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv}
	descriptor, err := unix.PerfEventOpen(&event, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		Missing(t, "the right to call perf_event_open: "+err.Error())
	}
	_ = unix.Close(descriptor)
}

// probePtrace attaches to a new process, which lives until its pipe is closed.
func probePtrace(unrelated bool) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = reader.Close(), writer.Close() }()
	if unrelated {
		return seizeOrphan(reader)
	}
	child := exec.Command("cat")
	child.Stdin = reader
	if err := child.Start(); err != nil {
		return err
	}
	go func() { _ = child.Wait() }()
	return seize(child.Process.Pid)
}

// seizeOrphan attaches to the background job of a shell that has exited, which is no descendant of this process.
func seizeOrphan(input *os.File) error {
	shell := exec.Command("sh", "-c", "cat <&3 >/dev/null 2>&1 & echo $!")
	shell.ExtraFiles = []*os.File{input}
	output, err := shell.Output()
	if err != nil {
		return err
	}
	var pid int
	if _, err := fmt.Sscan(string(output), &pid); err != nil {
		return err
	}
	return seize(pid)
}

// seize attaches to a process from a thread that then ends, which makes the kernel detach again.
func seize(pid int) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- unix.PtraceSeize(pid)
	}()
	return <-result
}
