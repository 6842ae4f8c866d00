package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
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
