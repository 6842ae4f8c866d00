package supervise

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -rdynamic
#include <stdlib.h>
#include "spawn.h"
*/
import "C"

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/tracee/rerun"
)

// cStrings returns a null-terminated array, and the function that frees it.
func cStrings(list ...string) (array **C.char, free func()) {
	array = (**C.char)(C.calloc(C.size_t(len(list)+1), C.size_t(unsafe.Sizeof(uintptr(0)))))
	texts := unsafe.Slice(array, len(list))
	for i, text := range list {
		texts[i] = C.CString(text)
	}
	return array, func() {
		for _, text := range texts {
			C.free(unsafe.Pointer(text))
		}
		C.free(unsafe.Pointer(array))
	}
}

func spawn(path string, argv, environment []string) (pid int, err error) {
	return start(path, argv, environment, nil)
}

// spawnApart starts a rerun. If it has an invocation, the program gets the state that it had then.
func spawnApart(path string, argv, environment []string, p *rerun.Program) (pid int, err error) {
	var redirections []C.struct_redirection
	above := slices.Max(slices.Collect(maps.Keys(p.Files))) + 1
	for number, file := range p.Files {
		from := -1
		if file != nil {
			from, err = unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, above)
			if err != nil {
				return 0, err
			}
			defer func() { _ = unix.Close(from) }()
		}
		redirections = append(redirections, C.struct_redirection{from: C.int(from), to: C.int(number)})
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&redirections[0])
	apart := &C.struct_apart{redirections: &redirections[0], redirection_count: C.size_t(len(redirections))}
	if p.MayFail {
		apart.dumps_no_core = 1
	}
	if v := p.Invocation; v != nil {
		apart.directory, apart.umask = C.CString(v.Directory.Path), C.uint(v.Umask)
		defer C.free(unsafe.Pointer(apart.directory))
		for i, limit := range v.Limits {
			apart.limits[i].rlim_cur, apart.limits[i].rlim_max = C.rlim_t(limit.Cur), C.rlim_t(limit.Max)
		}
	}
	return start(path, argv, environment, apart)
}

func start(path string, argv, environment []string, apart *C.struct_apart) (pid int, err error) {
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	paths, freePaths := cStrings(path)
	defer freePaths()
	arguments, freeArguments := cStrings(argv...)
	defer freeArguments()
	variables, freeVariables := cStrings(environment...)
	defer freeVariables()
	result := int(C.spawn_program(*paths, arguments, variables, apart))
	if result < 0 {
		return 0, syscall.Errno(-result)
	}
	return result, nil
}

// An arrival is a signal that this process has received.
type arrival struct {
	signal syscall.Signal
	// fromKernel is set if no process sent it, as for Ctrl-C, whose signal goes to the whole foreground process group.
	fromKernel bool
}

// catchSignals delivers the signals that a wrapper passes on.
func catchSignals() (<-chan arrival, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, err
	}
	for _, signal := range []syscall.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH,
	} {
		C.relay_signal(C.int(signal), C.int(pipe[1]))
	}
	arrivals := make(chan arrival)
	go func() {
		reader := os.NewFile(uintptr(pipe[0]), "signals")
		for message := make([]byte, 1); ; {
			if _, err := reader.Read(message); err != nil {
				return
			}
			arrivals <- arrival{syscall.Signal(message[0] &^ C.FROM_KERNEL), message[0]&C.FROM_KERNEL != 0}
		}
	}()
	return arrivals, nil
}

// interrupts reports whether the signal is one by which a user ends a run.
func (a arrival) interrupts() bool {
	return (a.signal == unix.SIGINT || a.signal == unix.SIGTERM) && C.was_ignored(C.int(a.signal)) == 0
}

// endsReruns reports whether the signal would end a plain program, and is meant to.
func (a arrival) endsReruns() bool {
	return a.interrupts() || (a.signal == unix.SIGHUP || a.signal == unix.SIGQUIT) && C.was_ignored(C.int(a.signal)) == 0
}

// announceStopsIn has a word of shared memory say when job control has stopped this process.
func announceStopsIn(word *uint32) { C.announce_stops_in((*C.unsigned)(word)) }

// DieOf ends this process by the signal that ended the program, so that its parent sees the same.
func DieOf(signal syscall.Signal) { C.die_of(C.int(signal)) }
