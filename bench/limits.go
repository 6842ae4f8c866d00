package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

// measureLimits prints the figures that do not come from a comparison with peers.
func (s setup) measureLimits() error {
	if err := s.compile("idle"); err != nil {
		return err
	}
	exact := func(argv ...string) cost { return measure(slices.Concat(s.exact(), argv), true) }
	// A virtual machine is slow to give out memory for the first time, so one run is not enough.
	wall := func(prefix, argv []string) float64 {
		return measure(slices.Concat(prefix, argv), false).least(measure(slices.Concat(prefix, argv), false)).wall
	}
	const blocks, threads = 10_000_000, 200
	bigheap := func(count int) []string { return []string{s.product("bigheap"), strconv.Itoa(count)} }
	var idle [2][2]idleness
	for i, prefix := range [][]string{nil, s.exact()} {
		for j, count := range []int{0, threads} {
			result, err := s.measureIdleness(prefix, count)
			if err != nil {
				return err
			}
			idle[i][j] = result
		}
	}
	alone, threaded := idle[1][0].resident-idle[0][0].resident, idle[1][1].resident-idle[0][1].resident
	table{
		{"exact mode", "figure"},
		{"collector's peak memory for each of bigheap's blocks, all included", fmt.Sprintf("%.1f B", exact(bigheap(blocks)...).first/blocks)},
		{"collector's peak memory after 10 and 100 million allocations of churn", fmt.Sprintf("%s and %s MiB",
			mebibytes(exact(s.product("churn"), "10000000").first), mebibytes(exact(s.product("churn"), "100000000").first))},
		{"resident memory added to a single-threaded program while it allocates", fmt.Sprintf("%.0f KiB", (idle[1][0].busy-idle[0][0].busy)/1024)},
		{"resident memory added for each idle thread that was once busy", fmt.Sprintf("%.0f KiB", (threaded-alone)/threads/1024)},
		{"collector's CPU time in a second of 200 idle threads", fmt.Sprintf("%.2f ms", idle[1][1].cpu/1e6)},
		{"wall time at 10 times bigheap's blocks, over bigheap's", ratio(wall(s.exact(), bigheap(10*blocks)), wall(s.exact(), bigheap(blocks)))},
		{"the same, natively", ratio(wall(nil, bigheap(10*blocks)), wall(nil, bigheap(blocks)))},
		{"wall time of 2,000 processes, over 200's", ratio(wall(s.exact(), manyProcesses(2000)), wall(s.exact(), manyProcesses(200)))},
	}.print("Memory, idleness and scaling")
	return nil
}

type idleness struct {
	// busy is the program's resident bytes as its threads finish allocating, and resident those of two seconds later.
	busy, resident float64
	// cpu is the first process's nanoseconds in the second of those seconds.
	cpu float64
}

func (s setup) measureIdleness(prefix []string, threads int) (result idleness, err error) {
	argv := slices.Concat(prefix, []string{s.product("idle"), strconv.Itoa(threads)})
	command := exec.Command(argv[0], argv[1:]...)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return result, err
	}
	var pid int
	if _, err := fmt.Fscan(bufio.NewReader(output), &pid); err != nil {
		return result, fmt.Errorf("the idle workload: %w", err)
	}
	result.busy = statusField(pid, "VmRSS")
	time.Sleep(time.Second)
	before := cpuNanoseconds(command.Process.Pid)
	time.Sleep(time.Second)
	result.resident, result.cpu = statusField(pid, "VmRSS"), cpuNanoseconds(command.Process.Pid)-before
	_ = input.Close()
	return result, command.Wait()
}
