// Package exhaustion ends this process with one line and status 125 when the Go runtime can get no more memory or no
// more threads. The runtime itself would print every goroutine's stack, as it still does for any other fatal error.
//
// No ordinary Go code can run at that point. So a thread that runs only C is kept in reserve, and does the rest.
package exhaustion

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -Wl,--wrap=pthread_create
#include <stdlib.h>
#include "exhaustion.h"
*/
import "C"

import (
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	_ "memtrack/internal/platform/sleep" // For monitor.c.
)

// runtimeWrite takes the place of the runtime's write system call. The runtime promises to keep this variable.
//
//go:linkname runtimeWrite runtime.overrideWrite
var runtimeWrite func(fd uintptr, data unsafe.Pointer, size int32) int32

// fatalPrefix is written by itself, before the text that says what the error is. heldPrefix is set between the two.
const fatalPrefix = "fatal error: "

var heldPrefix atomic.Bool

// Guard is the first thing that a main function calls. then is nil, or a C function for exhaustion_state.then.
func Guard(then unsafe.Pointer) {
	C.exhaustion_state.then = (*[0]byte)(then)
	C.exhaustion_guard()
	runtimeWrite = write
}

// NoteRoot names the one program that this process has been started for.
func NoteRoot(pid int) { atomic.StoreInt32((*int32)(&C.exhaustion_state.root), int32(pid)) }

// NoteSocket names a file to remove, in place of any earlier one.
func NoteSocket(path string) {
	place := (*unsafe.Pointer)(unsafe.Pointer(&C.exhaustion_state.socket))
	C.free(atomic.SwapPointer(place, unsafe.Pointer(C.CString(path))))
}

// NoteHeartbeat names the word that tells programs to go on by themselves, in one of the two forms of the heartbeat
// page. The word must be outside Go's heap.
func NoteHeartbeat(form int, closed *uint32) { C.exhaustion_state.closed[form] = (*C.uint32_t)(closed) }

// write runs inside the runtime, perhaps with its locks held. It must not allocate or block.
//
//go:nosplit
//go:norace
func write(fd uintptr, data unsafe.Pointer, size int32) int32 {
	if fd == uintptr(syscall.Stderr) && holdsBack(unsafe.String((*byte)(data), size)) {
		return size
	}
	written, _, errno := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(data), uintptr(size))
	if errno != 0 {
		return -int32(errno)
	}
	return int32(written)
}

// holdsBack looks at a piece of the runtime's output. It does not return if memory has run out.
func holdsBack(text string) bool {
	if text == fatalPrefix {
		heldPrefix.Store(true)
		return true
	}
	isFatal := heldPrefix.Swap(false)
	if (isFatal || strings.HasPrefix(text, "runtime: ")) && isAboutMemory(text) {
		handOver()
	}
	// The garbage collector uses some of its own memory without checking that it got any.
	if (isFatal || strings.HasPrefix(text, "SIGSEGV: ")) && !hasMemoryToSpare() {
		handOver()
	}
	if isFatal {
		_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, uintptr(syscall.Stderr),
			uintptr(unsafe.Pointer(unsafe.StringData(fatalPrefix))), uintptr(len(fatalPrefix)))
	}
	return false
}

func isAboutMemory(text string) bool {
	return strings.Contains(text, "out of memory") || strings.Contains(text, "cannot allocate memory") ||
		strings.Contains(text, "C malloc failed")
}

// hasMemoryToSpare reports whether the heap could take one more step of growth.
func hasMemoryToSpare() bool {
	const step = 4 << 20
	start, _, errno := syscall.RawSyscall6(syscall.SYS_MMAP, 0, step, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANONYMOUS, ^uintptr(0), 0)
	if errno == 0 {
		_, _, _ = syscall.RawSyscall(syscall.SYS_MUNMAP, start, step, 0)
	}
	return errno != syscall.ENOMEM
}

// handOver wakes the thread in reserve, and sleeps until that has ended the process.
func handOver() {
	const futexWait, futexWake = 0, 1
	cause := (*uint32)(&C.exhaustion_state.cause)
	atomic.StoreUint32(cause, C.EXHAUSTION_MEMORY)
	_, _, _ = syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(cause)), futexWake, 1)
	for {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(cause)), futexWait,
			C.EXHAUSTION_MEMORY, 0, 0, 0)
	}
}
