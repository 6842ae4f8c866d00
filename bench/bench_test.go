package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func tiny() options {
	return options{build: filepath.Dir(rig.Product("collect")), runs: 1, cores: 1, shrink: 1000}
}

func prepared(t *testing.T) *bench {
	testenv.Slow(t)
	b := &bench{options: tiny(), scratch: t.TempDir()}
	require.NoError(t, b.prepare("workloads"))
	return b
}

func TestOurOwnWorkloadsRunUnderMemtrack(t *testing.T) {
	testenv.Slow(t)
	o := tiny()
	o.parts, o.tools = "time,memory,scaling,blocks,recordings", "exact,sampled"
	o.workloads = "server,churn-2-threads,200-processes"
	var out strings.Builder
	require.NoError(t, run(o, "workloads", &out))
	require.NotContains(t, out.String(), "failed")
	require.Equal(t, 5, strings.Count(out.String(), "\n## "))
	require.Regexp(t, `\| server \| [\d.]+ / [\d.]+ s( \| [\d.]+ / [\d.]+){2} \|\n`, out.String())
}

func TestAnUnknownNameIsRefusedWithTheKnownOnes(t *testing.T) {
	_, err := choose(parts, "time,speed")
	require.ErrorContains(t, err, `"speed" is unknown or not installed; choose from time,memory,`)
}

func TestEveryTestOfTheSuiteIsSeen(t *testing.T) {
	testenv.Program(t, "ctest")
	testenv.Program(t, "g++")
	b := prepared(t)
	b.programs.shrink = 8
	suite, err := b.programs.suite()
	require.NoError(t, err)
	programs := map[string]int{}
	b.measureWith(b.exact(), suite, hooks{after: func(j *job) error {
		run, err := j.report()
		require.NoError(t, err)
		for _, p := range run.Processes {
			if p.Scanned && p.Allocations >= 200 {
				programs[filepath.Base(p.Exe)]++
			}
		}
		return nil
	}})
	require.Equal(t, map[string]int{"ctest": 1, "test_tree0": 10, "test_index0": 10, "test_tree1": 3, "test_index1": 2}, programs)
}

func TestWhatCounts(t *testing.T) {
	b := prepared(t)
	t.Run("a tool that does not follow children gets no cell for a workload that has some", func(t *testing.T) {
		b.chosenWorkloads = []workload{b.programs.churn(1, 1), processes(2)}
		result := b.tabulate([]tool{native, heaptrack("file")}, func(tool, workload) string { return "1" })
		require.Equal(t, table{{"workload", "native", "heaptrack"}, {"churn", "1", "1"}, {"200-processes", "1", unseen}}, result)
	})
	t.Run("a run fails if memtrack has not scanned every program", func(t *testing.T) {
		w := processes(2)
		require.False(t, math.IsNaN(b.measure(b.exact(), w).cpu))
		w.children = 10
		require.True(t, math.IsNaN(b.measure(b.exact(), w).cpu))
	})
	t.Run("a run fails with its client", func(t *testing.T) {
		w := workload{argv: []string{"true"}, client: []string{"false"}}
		require.Equal(t, "failed", ratio(b.cpuRatio(native, w)))
	})
	t.Run("the stacks are distinct", func(t *testing.T) {
		leaks := 0
		b.measureWith(b.exact(), b.programs.own("stacks", "lose", 100), hooks{after: func(j *job) error {
			run, err := j.report()
			require.NoError(t, err)
			leaks = len(run.Leaks)
			return nil
		}})
		require.Equal(t, 100, leaks)
	})
}

func TestATaskStartsItsProgramsOnOneCore(t *testing.T) {
	var output []byte
	require.NoError(t, onCores(1, []func(){func() {
		output, _ = exec.Command("grep", "Cpus_allowed_list", "/proc/self/status").Output()
	}}))
	require.Regexp(t, `:\s+\d+\n$`, string(output))
}

func TestSharedMemoryCountsOnce(t *testing.T) {
	testenv.File(t, "the kernel", "/proc/self/smaps_rollup")
	testenv.File(t, "the kernel", fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	program := filepath.Join(t.TempDir(), "shared")
	output, err := exec.Command("gcc", "testdata/shared.c", "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", output)
	command := exec.Command(program)
	input, _ := command.StdinPipe()
	ready, _ := command.StdoutPipe()
	require.NoError(t, command.Start())
	defer func() { _, _ = input.Close(), command.Wait() }()
	_, err = ready.Read(make([]byte, 1))
	require.NoError(t, err)
	require.InDelta(t, 32+16, memoryOfTree(command.Process.Pid)/(1<<20), 3)
}

func TestAMedianOfAFailedRunIsAFailure(t *testing.T) {
	require.Equal(t, "2.00", ratio(median([]float64{9, 1, 2})))
	require.Equal(t, "2.50", ratio(median([]float64{9, 1, 2, 3})))
	require.Equal(t, "failed", ratio(median([]float64{9, math.NaN(), 2})))
}
