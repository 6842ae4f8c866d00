package api

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestAServerGrowsAtOneLineHeldByItsGlobal(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := example(t, "growing_server.c", level)
		rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
			for failOn, status := range map[string]int{"": 0, "growth": 23} {
				result := way(t, program).With("MEMTRACK_FAIL_ON=" + failOn).Run(t)
				result.Expect(t, status)
				require.Len(t, result.Report.Growth, 1)
				growth := result.Report.Growth[0]
				frame := culprit(growth.Stack)
				require.Equal(t, "request 10000 64 remember_visit:17",
					fmt.Sprintf("%s %d %v %s:%d", growth.Loop, growth.Iterations, growth.BytesPerIteration, frame.Function, frame.Line))
				require.NotEmpty(t, growth.HeldBy)
				require.Equal(t, "history", growth.HeldBy[0].Symbol)
				require.Contains(t, result.Stderr, `grows by 64 B an iteration of "request"`)
				ends := result.Report.Processes[0].Loops[0].Live
				require.Equal(t, model.IterationEnd{Iteration: 10000, Bytes: 64*10000 + 200*1000}, ends[len(ends)-1])
			}
		})
	}
}

func TestOnlyWhatKeepsGrowingFailsARun(t *testing.T) {
	program := compile(t, "api/loops.cc")
	for scene, want := range map[string][]string{
		"list": {"list append 1000"}, "threads": {"threads append 24"}, "two loops": {"guilty append 40"}, "vector": {"vector note_latency"},
		"many stacks": {"parser append 56"}, "exec": {"list append 1000"}, "kept by the outer loop": {"row append 8", "row append 8"},
		"early cache": nil, "late cache": nil, "freed by the outer loop": nil,
	} {
		t.Run(scene, func(t *testing.T) {
			t.Parallel()
			result := rig.Collect(t, "--fail-on", "growth", program, scene).Run(t)
			var got []string
			for _, growth := range result.Report.Growth {
				line := growth.Loop + " " + rig.Unqualified(culprit(growth.Stack).Function)
				if scene != "vector" {
					line += fmt.Sprint(" ", growth.BytesPerIteration)
				}
				got = append(got, line)
			}
			require.Equal(t, want, got, result.Stderr)
			result.Expect(t, 23*min(1, len(want)))
		})
	}
}

// useOneCore holds the processes that the test starts from now on to one core.
func useOneCore(t *testing.T) {
	runtime.LockOSThread() // The thread then ends with the test.
	var allowed, one unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	one.Set(core)
	require.NoError(t, unix.SchedSetaffinity(0, &one))
}

// On one core the collector falls behind, and the program has to leave out many of its marks.
func TestGrowthIsEstimatedInASampledRun(t *testing.T) {
	program := compile(t, "api/loops.cc")
	check := func() {
		result := rig.Collect(t, "--sample", "128K", "--seed", "1", "--fail-on", "growth", program, "long").Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		require.InEpsilon(t, 1000, result.Report.Growth[0].BytesPerIteration, 0.08)
	}
	check()
	useOneCore(t)
	check()
}

func TestGrowthCannotPassUnchecked(t *testing.T) {
	for _, argv := range [][]string{{compile(t, "api/loops.cc"), "short"}, {compile(t, "api/budget.c")}} {
		result := rig.Collect(t, append([]string{"--fail-on", "growth"}, argv...)...).Run(t)
		require.Equal(t, 125, result.Status)
		require.Contains(t, result.Stderr, "--fail-on growth checked nothing")
	}
}

func TestGrowthReachesCIFormatsAndCanBeSuppressed(t *testing.T) {
	program := example(t, "growing_server.c")
	for _, format := range []string{"sarif", "junit", "github", "gitlab"} {
		require.Contains(t, rig.Collect(t, "--fail-on", "growth", "--report", format, program).Run(t).Stdout, "What remember_visit allocates grows by 64 B")
	}
	command := rig.Collect(t, "--fail-on", "growth", "--suppressions", "/dev/stdin", program)
	command.Stdin = "leak:remember_visit\n"
	result := command.Run(t)
	result.Expect(t, 0)
	require.NotEmpty(t, result.Report.Growth[0].SuppressedBy)
}
