// Package sampling tests that a sampled run can be trusted. The seeds are fixed, so the statistics do not vary.
package sampling

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestEstimatesAreUnbiasedAndTheirIntervalsCover(t *testing.T) {
	const trials = 200
	program := rig.Compile(t, "sampling/trials.c")
	for _, workload := range []string{"tiny", "mixed", "periodic", "huge", "realloc", "threads"} {
		t.Run(workload, func(t *testing.T) {
			t.Parallel()
			truth := rig.Collect(t, program, workload, "1").Run(t).Report.Processes[1]
			children := rig.Collect(t, "--show", "none", "--sample", "1K", program, workload, strconv.Itoa(trials)).
				With("MEMTRACK_SEED=7").Run(t).Report.Processes[1:]
			require.Len(t, children, trials)
			for name, read := range map[string]func(model.Process, model.ProcessIntervals) (uint64, model.Interval){
				"allocated bytes": func(p model.Process, i model.ProcessIntervals) (uint64, model.Interval) {
					return p.AllocatedBytes, i.AllocatedBytes
				},
				"live bytes": func(p model.Process, i model.ProcessIntervals) (uint64, model.Interval) {
					return p.LiveBytes, i.LiveBytes
				},
				"allocations": func(p model.Process, i model.ProcessIntervals) (uint64, model.Interval) {
					return p.Allocations, i.Allocations
				},
				"frees": func(p model.Process, i model.ProcessIntervals) (uint64, model.Interval) { return p.Frees, i.Frees },
				"live blocks": func(p model.Process, i model.ProcessIntervals) (uint64, model.Interval) {
					return p.LiveBlocks, i.LiveBlocks
				},
			} {
				want, _ := read(truth, model.ProcessIntervals{})
				var sum, squares, covered float64
				for _, child := range children {
					require.Zero(t, child.DroppedEvents)
					got, interval := read(child, *child.Intervals)
					miss := float64(got) - float64(want)
					sum, squares = sum+miss, squares+miss*miss
					if interval.Low <= want && want <= interval.High {
						covered++
					}
				}
				variance := squares/trials - sum*sum/trials/trials
				require.Positive(t, variance, "%s: every child drew the same samples", name)
				require.InDelta(t, 0, sum/trials, 4*math.Sqrt(variance/trials), name)
				require.GreaterOrEqual(t, covered/trials, 0.9, name)
			}
		})
	}
}

func TestASeedRepeatsARun(t *testing.T) {
	program := rig.Compile(t, "sampling/service.c")
	allocated := func(seed string) uint64 {
		return rig.Alone(t, program).With("MEMTRACK_SAMPLE=4K", "MEMTRACK_SEED="+seed).Run(t).Report.Processes[0].AllocatedBytes
	}
	require.Equal(t, allocated("1"), allocated("1"))
	require.NotEqual(t, allocated("1"), allocated("2"))
}

func TestRealLeaksAreDefiniteAndTheRestUnfreed(t *testing.T) {
	program := rig.Compile(t, "sampling/service.c")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, program).With("MEMTRACK_SAMPLE=64K", "MEMTRACK_SEED=1").Run(t)
		require.Equal(t, [2]any{0, model.Clean}, [2]any{result.Status, result.Report.Verdict})
		var lost model.Leak
		for _, leak := range result.Report.Leaks {
			if leak.Kind != model.Unfreed {
				require.Equal(t, "definite in lose", string(leak.Kind)+" in "+leak.Stack[1].Function)
				lost = leak
			}
		}
		require.NotNil(t, lost.BytesInterval, "nothing was found")
		require.LessOrEqual(t, lost.BytesInterval.Low, uint64(20_000_000))
		require.GreaterOrEqual(t, lost.BytesInterval.High, uint64(20_000_000))
		require.Zero(t, lost.FirstAllocation%3, "lose makes every third allocation")
		require.Equal(t, 23, way(t, program).With("MEMTRACK_SAMPLE=64K", "MEMTRACK_FAIL_ON=definite").Run(t).Status)
	})
}

// startOverrun stops the collector, and returns once the program has overrun its ring. The collector is still stopped.
func startOverrun(t *testing.T, flags ...string) (collect *rig.Process, touch func(string)) {
	command := rig.Collect(t, append(flags, "--sample", "16", rig.Compile(t, "sampling/unheard.c"))...)
	command.Dir = rig.Directory(t)
	touch = func(name string) { require.NoError(t, os.WriteFile(filepath.Join(command.Dir, name), nil, 0o600)) }
	collect = command.Start(t)
	collect.Stdout.Await(t, "ready")
	collect.Signal(t, syscall.SIGSTOP)
	touch("go")
	collect.Stdout.Await(t, "done")
	return collect, touch
}

func TestAFullRingCostsSamplesButNoWaitAndLeavesNoPhantom(t *testing.T) {
	collect, touch := startOverrun(t)
	collect.Signal(t, syscall.SIGCONT)
	touch("end")
	result := collect.Wait(t)
	process := result.Report.Processes[0]
	require.True(t, process.Scanned, result.Stderr)
	require.Positive(t, process.DroppedEvents)
	require.Contains(t, result.Stderr, "dropped")
	require.Equal(t, []string{"unfreed 4096 1 in say_and_await"}, result.Leaks(t), "only stdout's buffer is left")
}

func TestTheExitWaitsOnlyAsLongAsItIsTold(t *testing.T) {
	command := rig.Collect(t, "--sample", "16", "--exit-timeout", "1ms", "sh", "-c",
		`"$0" & until [ -e end ]; do :; done; wait; echo gone`, rig.Compile(t, "sampling/unheard.c"))
	command.Dir = rig.Directory(t)
	collect := command.Start(t)
	collect.Stdout.Await(t, "ready")
	collect.Signal(t, syscall.SIGSTOP)
	for _, name := range []string{"go", "end"} {
		require.NoError(t, os.WriteFile(filepath.Join(command.Dir, name), nil, 0o600))
	}
	collect.Stdout.Await(t, "gone")
	collect.Signal(t, syscall.SIGCONT)
	result := collect.Wait(t)
	require.Zero(t, result.Status)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
	require.Contains(t, result.Stderr, "--exit-timeout")
	require.NotContains(t, result.Stderr, "stopped answering")
}
