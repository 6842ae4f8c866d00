package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
)

func childrenOf(pid int) (children []int) {
	for _, tid := range proc.Threads(pid) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, tid))
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

// memoryOfTree sums the proportional set sizes of a process and its descendants, so a page that they share counts once.
func memoryOfTree(pid int) (bytes float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, line, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(line, &bytes)
	bytes *= 1024
	for _, child := range childrenOf(pid) {
		if !borrowsMemory(child, pid) {
			bytes += memoryOfTree(child)
		}
	}
	return bytes
}

// borrowsMemory reports whether a child of vfork is still in its parent's address space.
func borrowsMemory(child, parent int) bool {
	const addressSpace = 1 // KCMP_VM
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(child), uintptr(parent), addressSpace, 0, 0, 0)
	return errno == 0 && order == 0
}

// cpuSeconds returns how long a process has run, without its children.
func cpuSeconds(pid int) float64 {
	// This is the clock that clock_getcpuclockid would return.
	const scheduled = 2
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|scheduled), &now)
	return time.Duration(now.Nano()).Seconds()
}

// findInTree returns the process that runs a program, among a process and its descendants, or 0.
func findInTree(pid int, program string) int {
	if proc.FileAt(proc.Executable(pid)).Is(proc.FileAt(program)) {
		return pid
	}
	for _, child := range childrenOf(pid) {
		if found := findInTree(child, program); found != 0 {
			return found
		}
	}
	return 0
}
