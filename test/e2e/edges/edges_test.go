// Package edges tests the exact checks at a block's edges: libc's functions, and hardware watchpoints.
package edges

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func guarded(t *testing.T, arguments ...string) rig.Command {
	t.Helper()
	return rig.Collect(t, append([]string{"--fail-on", "bad-access"}, arguments...)...)
}

func badAccesses(result rig.Result) []model.Defect {
	return slices.DeleteFunc(result.Report.Defects, func(d model.Defect) bool { return d.Access == "" })
}

func byFunction(d *model.Defect) any { return d.Stack[0].Function }
func bySize(d *model.Defect) any     { return d.AccessBytes }

// expectPrinted checks that the findings are those that the program has printed. Each has its line in the function
// `caller`, a detail, the access and the kind.
func expectPrinted(t *testing.T, result rig.Result, caller string, detail func(*model.Defect) any) {
	t.Helper()
	require.NotEmpty(t, result.Stdout, result.Stderr)
	require.Equal(t, 23, result.Status, result.Stderr)
	var found []string
	for _, d := range badAccesses(result) {
		at := slices.IndexFunc(d.Stack, func(f model.Frame) bool { return f.Function == caller })
		require.GreaterOrEqual(t, at, 0, result.Stderr)
		require.True(t, slices.ContainsFunc(d.Stack, func(f model.Frame) bool { return f.Function == "main" }))
		require.NotEmpty(t, d.AllocatedStack)
		found = append(found, fmt.Sprintf("%d %v %s %s\n", d.Stack[at].Line, detail(&d), d.Access, d.Kind))
	}
	require.ElementsMatch(t, slices.Collect(strings.Lines(result.Stdout)), found)
}

func TestLibcCallsAreCheckedToTheByte(t *testing.T) {
	program := rig.Compile(t, "edges/calls.c", "-O0", "-fno-builtin", "-U_FORTIFY_SOURCE", "-w")
	for _, heap := range []string{"13", "16", "208", "13 crowded", "208 crowded"} {
		t.Run(heap, func(t *testing.T) {
			t.Parallel()
			run := func(mode string) rig.Result {
				return guarded(t, append([]string{program, mode}, strings.Fields(heap)...)...).Run(t)
			}
			require.Empty(t, badAccesses(run("sound")))
			expectPrinted(t, run("unsound"), "unsound", byFunction)
		})
	}
}

func TestEveryBindingReachesTheChecks(t *testing.T) {
	plugin := rig.Compile(t, "edges/plugin.c", "-shared", "-fPIC", "-fno-builtin")
	for _, flags := range []string{"-fPIE -pie -Wl,-z,lazy", "-fPIE -pie -fno-plt -Wl,-z,now", "-fno-PIE -no-pie"} {
		t.Run(flags, func(t *testing.T) {
			program := rig.Compile(t, "edges/binding.c", append(strings.Fields(flags), "-fno-builtin", "-ldl")...)
			expectPrinted(t, guarded(t, program, plugin).Run(t), "main", byFunction)
		})
	}
	t.Run("behind another preload", func(t *testing.T) {
		wrapper := rig.Compile(t, "edges/plugin.c", "-shared", "-fPIC", "-fno-builtin", "-DWRAPS", "-ldl")
		program := rig.Compile(t, "edges/binding.c", "-fno-builtin", "-ldl")
		expectPrinted(t, guarded(t, "env", "LD_PRELOAD="+wrapper, program, plugin).Run(t), "main", byFunction)
	})
}

func watched(t *testing.T, flags ...string) string {
	t.Helper()
	testenv.PerfWatchpoints(t)
	return rig.Compile(t, "edges/watched.c", append(flags, "-fno-builtin", "-w")...)
}

func TestWatchpointsCatchTheProgramsOwnInstructions(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			expectPrinted(t, guarded(t, watched(t, level), "unsound").Run(t), "unsound", bySize)
		})
	}
}

func TestWatchpointsAllowAlignedLoadsAndLibcsOwnReads(t *testing.T) {
	require.Empty(t, badAccesses(guarded(t, watched(t), "sound").Succeed(t)))
}

func TestWatchpointsHideNoLeak(t *testing.T) {
	require.Len(t, guarded(t, watched(t), "leak").Run(t).Report.Leaks, 1)
}

func TestAProgramDoesNotNoticeWatchpoints(t *testing.T) {
	expectPrinted(t, guarded(t, watched(t), "unnoticed").Unprivileged().Run(t), "unnoticed", bySize)
	guarded(t, watched(t), "no-descriptors").Succeed(t)
}

func TestWatchpointsAreLeftOutWhereTheyCouldHarm(t *testing.T) {
	program := watched(t)
	count := func(t *testing.T, arguments ...string) string {
		t.Helper()
		return strings.TrimSpace(guarded(t, arguments...).Succeed(t).Stdout)
	}
	require.Equal(t, "2", count(t, program, "count"))
	require.Equal(t, "0", count(t, program, "filtered"))
	require.Equal(t, "0", count(t, "sh", "-c", "ulimit -l 64; exec $0 count", program))
	require.Equal(t, "0", count(t, "--sample", "2", program, "count"))
	t.Run("under a debugger", func(t *testing.T) {
		testenv.PtraceChild(t)
		require.Equal(t, "0", count(t, testenv.Program(t, "strace"), "-o", "/dev/null", program, "count"))
	})
}
