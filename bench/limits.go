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
	const blocks, threads = 10_000_000, 200
	// idle is indexed by whether memtrack runs, and then by whether the program has threads.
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
	bigheap := func(count int) []string { return []string{s.product("bigheap"), strconv.Itoa(count)} }
	collectorPeak := func(argv ...string) float64 { return measure(slices.Concat(s.exact(), argv), true).first }
	churnPeak := func(allocations string) string { return mebibytes(collectorPeak(s.product("churn"), allocations)) }
	table{
		{"exact mode", "figure"},
		{"collector's peak memory for each of bigheap's blocks, all included",
			fmt.Sprintf("%.1f B", collectorPeak(bigheap(blocks)...)/blocks)},
		{"collector's peak memory after 10 and 100 million allocations of churn",
			fmt.Sprintf("%s and %s MiB", churnPeak("10000000"), churnPeak("100000000"))},
		{"resident memory added to a single-threaded program while it allocates",
			fmt.Sprintf("%.0f KiB", (idle[1][0].busy-idle[0][0].busy)/1024)},
		{"resident memory added for each idle thread that was once busy",
			fmt.Sprintf("%.0f KiB", (threaded-alone)/threads/1024)},
		{"collector's CPU time in a second of 200 idle threads", fmt.Sprintf("%.2f ms", idle[1][1].cpu/1e6)},
		{"wall time at 10 times bigheap's blocks, over bigheap's", scaling(s.exact(), bigheap(10*blocks), bigheap(blocks))},
		{"the same, natively", scaling(nil, bigheap(10*blocks), bigheap(blocks))},
		{"wall time of 2,000 processes, over 200's", scaling(s.exact(), manyProcesses(2000), manyProcesses(200))},
	}.print("Memory, idleness and scaling")
	return nil
}

// scaling returns the wall time of a large workload over that of a small one, both under the same tool.
func scaling(tool, large, small []string) string {
	// A virtual machine is slow to hand out memory for the first time, so each workload runs twice.
	wall := func(workload []string) float64 {
		argv := slices.Concat(tool, workload)
		return measure(argv, false).min(measure(argv, false)).wall
	}
	return ratio(wall(large), wall(small))
}

type idleness struct {
	// busy is the program's resident bytes as its threads finish allocating, and resident is the same two seconds later.
	busy, resident float64
	// cpu is the nanoseconds that the first process ran during the last of those two seconds.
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
	result.resident = statusField(pid, "VmRSS")
	result.cpu = cpuNanoseconds(command.Process.Pid) - before
	_ = input.Close()
	return result, command.Wait()
}
