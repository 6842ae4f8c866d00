package testenv

import (
	"encoding/binary"
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var watchpoints = sync.OnceValue(probeWatchpoints)

// Watchpoints skips the test unless a process may trace its descendants and give them hardware watchpoints.
func Watchpoints(t testing.TB) {
	t.Helper()
	PtraceChild(t)
	if err := watchpoints(); err != nil {
		Missing(t, "hardware watchpoints: "+err.Error())
	}
}

// probeWatchpoints writes a debug register of a child that is stopped at its exec, and reads it back.
func probeWatchpoints() error {
	const firstDebugRegister, address = 848, 0x10000
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child := exec.Command("true")
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := child.Start(); err != nil {
		return err
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	pid, word := child.Process.Pid, binary.NativeEndian.AppendUint64(nil, address)
	_, stopErr := unix.Wait4(pid, nil, 0, nil)
	_, writeErr := unix.PtracePokeUser(pid, firstDebugRegister, word)
	_, readErr := unix.PtracePeekUser(pid, firstDebugRegister, word)
	err := errors.Join(stopErr, writeErr, readErr)
	if err == nil && binary.NativeEndian.Uint64(word) != address {
		return errors.New("the debug registers keep no value")
	}
	return err
}
