package proc

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

// A Stat is the part of /proc/PID/stat that the collector uses.
type Stat struct {
	State  byte
	Parent int
	// KernelOnly is set for a thread that never runs the program's code, such as one of io_uring's.
	KernelOnly bool
	// ExitStatus is valid for a zombie.
	ExitStatus unix.WaitStatus
}

// Ended reports whether the thread will never run again.
func (s Stat) Ended() bool { return s.State == 'Z' || s.State == 'X' }

// ReadStat describes a thread. One that is gone counts as ended.
func ReadStat(tid int) Stat {
	// The fields are numbered as in proc(5). They start with the third, after the name.
	const state, parent, flags, exitStatus, first = 3, 4, 9, 52, 3
	const ioWorker, userWorker = 0x10, 0x4000
	text, exists := readEntry(Listed(tid), "stat")
	if exists && len(text) == 0 {
		return Stat{State: '?'}
	}
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= exitStatus-first {
		return Stat{State: 'X'}
	}
	number := func(field int) int {
		value, _ := strconv.Atoi(fields[field-first])
		return value
	}
	return Stat{
		State: fields[state-first][0], Parent: local(number(parent)), KernelOnly: number(flags)&(ioWorker|userWorker) != 0,
		ExitStatus: unix.WaitStatus(number(exitStatus)),
	}
}

// ThreadCount returns how many threads a process has, or 0 if it cannot be seen.
func ThreadCount(pid int) int {
	var directory unix.Stat_t
	if pid <= 0 || unix.Stat(path(Listed(pid), "task"), &directory) != nil {
		return 0
	}
	return int(directory.Nlink) - 2
}

// Threads lists the ids of a process's threads.
func Threads(pid int) (tids []int) {
	listed := numbersIn(path(Listed(pid), "task"))
	if len(listed) == 0 && ThreadCount(pid) > 0 {
		misses.Add(1)
	}
	for _, id := range listed {
		if tid := local(id); tid != 0 {
			tids = append(tids, tid)
		}
	}
	return tids
}

func numbersIn(directory string) []int {
	file, err := os.Open(directory)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	names, _ := file.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// FindByMapping returns the pid of the process that calls itself innerPID and maps that offset of a file, or 0.
func FindByMapping(innerPID int, inode, offset uint64) int {
	for _, pid := range slices.Backward(numbersIn("/proc")) {
		if innermost(pid) != innerPID {
			continue
		}
		mappings, _ := ParseMaps(readFile(path(pid, "maps")))
		if slices.ContainsFunc(mappings, func(m Mapping) bool {
			return m.Shared && m.Inode == inode && offset-m.Offset < m.End-m.Start
		}) {
			return local(pid)
		}
	}
	return 0
}

// CanSee reports whether this process may read the mappings of another. It is also true if the other has ended.
func CanSee(pid int) bool { return len(readFile(path(Listed(pid), "maps"))) > 0 || !Alive(pid) }

// HasMemory reports whether a thread still has its address space. An exiting thread loses that some time before it
// becomes a zombie.
func HasMemory(tid int) bool {
	text, exists := readEntry(Listed(tid), "status")
	return exists && len(text) == 0 || bytes.Contains(text, []byte("\nVmSize:"))
}

// Executable returns the real path of a process's program, or "".
func Executable(pid int) string {
	target, _ := os.Readlink(path(Listed(pid), "exe"))
	return TrimDeleted(target)
}

// ResidentSize returns the bytes that a process has in memory, or 0 if that cannot be read.
func ResidentSize(pid int) uint64 {
	fields := strings.Fields(string(readFile(path(Listed(pid), "statm"))))
	if len(fields) < 2 {
		return 0
	}
	pages, _ := strconv.ParseUint(fields[1], 10, 64)
	return pages * arch.PageSize
}

// Totals are the kernel's own figures for a process, in bytes.
type Totals struct{ Mapped, Resident uint64 }

// ReadTotals returns the VmSize and VmRSS of a thread's process, if /proc shows them.
func ReadTotals(tid int) (totals Totals, known bool) {
	text := readFile(path(Listed(tid), "status"))
	mapped, resident := numbersAfter(text, "VmSize:"), numbersAfter(text, "VmRSS:")
	if len(mapped) == 0 || len(resident) == 0 {
		return totals, false
	}
	return Totals{uint64(mapped[0]) << 10, uint64(resident[0]) << 10}, true
}

// Yield lowers the priority of the calling goroutine for the rest of its life, so that the program and the draining of
// its rings come first. Only a privileged thread could raise it again, so the thread stays locked and ends with the
// goroutine.
func Yield() {
	const lower = 10
	runtime.LockOSThread()
	// The system call returns 20 minus the nice value.
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err == nil && unix.Gettid() != unix.Getpid() {
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 20-raw+lower)
	}
}
