package proc

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var misses atomic.Uint64

// Misses counts the times that a thread existed but its files in /proc could not be read, as when descriptors have run
// out. If the count rises during a call of Threads, that list may be too short.
func Misses() uint64 { return misses.Load() }

// spareDescriptors are left for scans, symbols and reports.
const spareDescriptors = 24

// IsShortOfDescriptors reports whether this process is so near its limit that it should not keep so many more open. The
// kernel hands out the lowest free number, so it goes by the newest descriptor, or opens one if that is None.
func IsShortOfDescriptors(newest, more int) bool {
	if newest == None {
		var err error
		newest, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
		if err != nil {
			return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
		}
		_ = unix.Close(newest)
	}
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(newest+more+spareDescriptors) >= limit.Cur
}

// readEntry reads a thread's file in /proc, which must be one that is never empty. If the file exists but yields no
// text, that counts as a miss.
func readEntry(listed int, name string) (text []byte, exists bool) {
	if text := readFile(path(listed, name)); len(text) > 0 {
		return text, true
	}
	if listed != unknown && unix.Access(path(listed, name), unix.F_OK) != nil {
		return nil, false
	}
	misses.Add(1)
	return nil, true
}

func numbersAfter(text []byte, label string) (numbers []int) {
	_, line, _ := bytes.Cut(text, []byte("\n"+label))
	line, _, _ = bytes.Cut(line, []byte("\n"))
	for field := range strings.FieldsSeq(string(line)) {
		number, _ := strconv.Atoi(field)
		numbers = append(numbers, number)
	}
	return numbers
}

// depth is how many PID namespaces this process lies below the one that /proc shows. It is positive after `unshare
// --pid` with no new mount, and -1 if /proc does not list this process at all.
var depth = sync.OnceValue(func() int {
	text := readFile("/proc/self/status")
	if len(text) == 0 {
		return -1
	}
	return max(len(numbersAfter(text, "NSpid:"))-1, 0)
})

// unknown stands for a thread that may be in /proc, under a number that cannot be found out.
const unknown = -1

// Listed converts a thread id in this process's PID namespace to the number under which /proc lists the thread. The
// result is not positive if there is no such number.
func Listed(tid int) int {
	if depth() == 0 {
		return tid
	}
	if depth() < 0 || tid <= 0 {
		return 0
	}
	// Before Linux 6.9 only a main thread can have a pidfd.
	const anyThread = unix.O_EXCL
	pidfd, err := unix.PidfdOpen(tid, anyThread)
	if errors.Is(err, unix.EINVAL) {
		pidfd, err = unix.PidfdOpen(tid, 0)
	}
	if errors.Is(err, unix.ESRCH) {
		return 0
	}
	if err == nil {
		defer func() { _ = unix.Close(pidfd) }()
		if numbers := numbersAfter(readFile("/proc/self/fdinfo/"+strconv.Itoa(pidfd)), "Pid:"); len(numbers) > 0 {
			return max(numbers[0], 0)
		}
	}
	return unknown
}

// idsOf returns a listed thread's id in each PID namespace, from that of /proc inwards.
func idsOf(listed int) []int {
	text, _ := readEntry(listed, "status")
	return numbersAfter(text, "NSpid:")
}

// local is the inverse of Listed.
func local(listed int) int {
	if depth() <= 0 {
		return listed
	}
	if ids := idsOf(listed); depth() < len(ids) {
		return ids[depth()]
	}
	return 0
}

// InnerID returns the id by which a thread knows itself, in its own PID namespace, or 0.
func InnerID(tid int) int { return innermost(Listed(tid)) }

func innermost(listed int) int {
	if ids := idsOf(listed); len(ids) > 0 {
		return ids[len(ids)-1]
	}
	return 0
}
