// Package api tests memtrack.h, and the checks beside leaks: growth, budgets, invalid frees and breakpoints.
package api

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func compile(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return rig.Compile(t, source, append(flags, "-I", rig.Repository("include"))...)
}

func example(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return compile(t, "../../examples/"+name, flags...)
}

func culprit(stack []model.Frame) model.Frame {
	return stack[slices.IndexFunc(stack, func(frame model.Frame) bool { return frame.Own })]
}

func TestTheHeaderWorksInEveryKindOfBuild(t *testing.T) {
	for _, build := range []string{
		"gcc -std=c99 -pedantic -O0 -fPIE -pie", "gcc -std=c99 -pedantic -O2 -fno-pic -no-pie", "gcc -O2 -flto -D_FILE_OFFSET_BITS=64 -Wl,-z,now -masm=intel",
		"clang -std=c99 -pedantic -O2 -fno-pic -no-pie",
		"g++ -std=c++17 -O2 -Wold-style-cast -Wzero-as-null-pointer-constant", "clang++ -std=c++11 -O0 -no-pie -Wno-deprecated",
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build + " -Wall -Wextra -Wshadow -Wconversion -Werror")
			program := rig.CompileWith(t, words[0], "api/everything.c", append(words[1:], "-I", rig.Repository("include"))...)
			require.Equal(t, "0 0 0 0 1\n", rig.Command{Argv: []string{program}}.Run(t).Stdout)
			rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
				result := way(t, program).Run(t)
				result.Expect(t, 0)
				require.Equal(t, "1 100 0 1 1\n", result.Stdout)
				require.Empty(t, result.Report.Warnings)
			})
		})
	}
}

func TestTheHeaderDoesNothingWhereNothingTracks(t *testing.T) {
	const nothing = "0 0 0 0 1\n"
	require.Equal(t, nothing, rig.Collect(t, compile(t, "api/everything.c", "-DMEMTRACK_DISABLE")).Run(t).Stdout)
	untracked := rig.Alone(t, compile(t, "api/everything.c")).With("MEMTRACK_SOCKET=" + rig.Directory(t) + "/nobody")
	require.Equal(t, nothing, untracked.Run(t).Stdout)
}

func TestActorsHaveTheirOwnBytesWhoeverFrees(t *testing.T) {
	result := rig.Collect(t, compile(t, "api/actors.c")).Run(t)
	result.Expect(t, 0)
	require.Subset(t, result.Report.Processes[0].Actors, []model.Actor{
		{Name: "rank 0", LiveBytes: 10, PeakBytes: 500}, {Name: "rank 3", LiveBytes: 13, PeakBytes: 503}, {Name: "<b>\"\n", LiveBytes: 7, PeakBytes: 7},
	})
	require.Equal(t, []model.Actor{{Name: "<b>\"\n", LiveBytes: 5, PeakBytes: 5}}, result.Report.Processes[1].Actors)
	var sum uint64
	for _, actor := range result.Report.Processes[0].Actors {
		sum += actor.LiveBytes
	}
	require.Equal(t, result.Report.Processes[0].LiveBytes, sum)
	require.Contains(t, result.Stderr, `actor "rank 3": peak 503 B, 13 B left`)
}

func TestTheTenantsExample(t *testing.T) {
	program := example(t, "tenants.c")
	// At this rate, every block of the example is sampled.
	for _, rate := range []string{"1", "16"} {
		result := rig.Collect(t, "--sample", rate, program).Run(t)
		require.Equal(t, "shop holds 4000 bytes\nblog holds 1000 bytes\nshop holds 2500 bytes\n", result.Stdout)
		require.Subset(t, result.Report.Processes[0].Actors, []model.Actor{{Name: "shop", PeakBytes: 4000}, {Name: "blog", PeakBytes: 1000}})
	}
}

func TestTheUnitTestExample(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
			result := way(t, example(t, "unit_test.c", level)).Run(t)
			require.Equal(t, `ok: "hello world", allocations: 1, bytes lost: 0
FAILED: "goodbye world", allocations: 1, bytes lost: 14
ok: "hello again", allocations: 1, bytes lost: 0
`, result.Stdout)
			result.Expect(t, 23, "definite 14 1 in is_greeting")
		})
	}
}
