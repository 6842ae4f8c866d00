package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A cost is all zeros for a command that failed.
type cost struct {
	// wall and cpu are in seconds.
	wall, cpu float64
	// memory is the peak resident bytes of all processes together, and first is that of the first process alone.
	memory, first float64
}

// min returns the shorter times of two runs.
func (c cost) min(other cost) cost {
	if c.wall == 0 || other.wall == 0 {
		return other
	}
	return cost{wall: min(c.wall, other.wall), cpu: min(c.cpu, other.cpu)}
}

func measure(argv []string, watchMemory bool) (c cost) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append(os.Environ(), "PYTHONMALLOC=malloc")
	start := time.Now()
	if command.Start() != nil {
		return cost{}
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for watchMemory && len(ended) == 0 {
		c.memory = max(c.memory, residentInTree(command.Process.Pid))
		c.first = max(c.first, statusField(command.Process.Pid, "VmHWM"))
		time.Sleep(5 * time.Millisecond)
	}
	if <-ended != nil {
		return cost{}
	}
	c.wall = time.Since(start).Seconds()
	c.cpu = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	return c
}

func statusField(pid int, name string) (bytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), name+":")
	_, _ = fmt.Sscan(line, &bytes)
	return bytes * 1024
}

func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

func residentInTree(pid int) float64 {
	bytes := statusField(pid, "VmRSS")
	for _, child := range childrenOf(pid) {
		bytes += residentInTree(child)
	}
	return bytes
}

// cpuNanoseconds returns how long a process's present threads have run.
func cpuNanoseconds(pid int) (total float64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range files {
		var nanoseconds float64
		text, _ := os.ReadFile(file)
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		total += nanoseconds
	}
	return total
}
