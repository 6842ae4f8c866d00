// Package sleep makes the system calls in which a thread is expected to sleep.
//
// In an ordinary system call a goroutine keeps its P. The runtime's monitor thread then polls, at first every 20 µs,
// until it takes the P back some 10 ms later. That costs many times as much as the work of most wake-ups.
package sleep

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
import "C"

import (
	"math"
	"sync"
	"syscall"
	"time"
	_ "unsafe" // For go:linkname.
)

// The runtime promises to keep these two functions.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// keepPollerBusy sets a timer that a thread will wait for in the runtime's poller. While none waits there, the runtime
// wakes one to look whenever the last P is given up.
var keepPollerBusy = sync.OnceFunc(func() { time.AfterFunc(math.MaxInt64, func() {}) })

// Syscall is [syscall.Syscall6], but it gives the caller's P up at once.
//
//go:uintptrescapes
func Syscall(number, a1, a2, a3, a4, a5 uintptr) (uintptr, syscall.Errno) {
	keepPollerBusy()
	return withoutP(number, a1, a2, a3, a4, a5)
}

// withoutP must not grow its stack, or call the race detector, between the two calls into the runtime.
//
//go:nosplit
//go:norace
//go:noinline
func withoutP(number, a1, a2, a3, a4, a5 uintptr) (uintptr, syscall.Errno) {
	entersyscallblock()
	result, _, errno := syscall.RawSyscall6(number, a1, a2, a3, a4, a5, 0)
	exitsyscall()
	return result, errno
}
