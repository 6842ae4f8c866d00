// Package young tests the table in which a busy process keeps its new blocks. Package corpus does so too.
package young

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/recording"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// figures lists all that a run has counted, in an order that does not depend on the run.
func figures(run *model.Run) (lines []string) {
	for i, p := range run.Processes {
		lines = append(lines, fmt.Sprintln(i, "totals", p.Allocations, p.Frees, p.AllocatedBytes, p.PeakBytes, p.LiveBytes),
			fmt.Sprintln(i, "actors", p.Actors), fmt.Sprintln(i, "loops", p.Loops), fmt.Sprintln(i, "sizes", p.Profile.Sizes))
		for _, s := range p.Profile.Sites {
			lines = append(lines, fmt.Sprintln(i, "site", s.Fingerprint, p.Profile.Actors[s.Actor].Name,
				s.Allocated, s.Live, s.Temporary, s.Peak, s.OwnPeak))
		}
	}
	for _, l := range run.Leaks {
		lines = append(lines, fmt.Sprintln(l.Process, l.Kind, l.Fingerprint, l.Bytes, l.Blocks, l.FirstThread, l.FirstAllocation))
	}
	slices.Sort(lines)
	return append(lines, run.Warnings...)
}

// With --record-events no block is young, so the collector counts each event by itself.
func TestEveryFigureIsTheSameAsFromRecords(t *testing.T) {
	for name, arguments := range map[string]string{
		"a small heap":                    "1 3000 600000 exit",
		"a heap that overflows the table": "1 500000 1500000 exit",
		"threads in turn":                 "3 3000 600000 exit",
		"threads in turn, without actors": "3 3000 600000 no-actors",
		"a killed process":                "1 3000 600000 kill",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := rig.Compile(t, "young/history.c")
			record := func(want string, flags ...string) []string {
				path := filepath.Join(rig.Directory(t), "run.mtr")
				flags = append(flags, "--record", path, "--show", "all", program)
				result := rig.Collect(t, append(flags, strings.Fields(arguments)...)...).Run(t)
				require.Equal(t, want, result.Stdout, result.Stderr)
				require.NotEmpty(t, result.Report.Leaks)
				saved, err := recording.Read(strings.NewReader(rig.ReadFile(t, path)))
				require.NoError(t, err)
				saved.Run.Leaks, saved.Run.Warnings = result.Report.Leaks, nil
				return figures(saved.Run)
			}
			require.Equal(t, record("records\n", "--record-events"), record("young\n"))
		})
	}
}

func TestContendingThreadsKeepExactCountsAndAPeakWithinTheBound(t *testing.T) {
	const threads, forks, pile = 6, 4, 2_000_000
	result := rig.Collect(t, rig.Compile(t, "young/relay.c")).Run(t)
	result.Expect(t, 23, fmt.Sprintf("definite %d %d in lose_one", 100*forks, forks))
	require.Empty(t, result.Report.Warnings)
	root := result.Report.Processes[0]
	// libc keeps one block for each thread.
	require.EqualValues(t, threads*(600_000+pile/200+1), root.Allocations)
	require.LessOrEqual(t, root.LiveBlocks, uint64(threads))
	require.InDelta(t, threads*pile, root.PeakBytes, 1<<20)
}

// Such a copy would hide the block's leak once a later frame lies over it.
func TestMallocLeavesNoCopyOfABlocksAddressOnTheStack(t *testing.T) {
	result := rig.Collect(t, rig.Compile(t, "young/residue.c")).Run(t)
	result.Expect(t, 0)
	require.Equal(t, "0 young\n", result.Stdout)
}

func runCase(t *testing.T, name string) rig.Result {
	t.Parallel()
	return rig.Collect(t, rig.Compile(t, "young/table.c"), name).Run(t)
}

func TestAnOrdinalMayHaveMoreBitsThanACell(t *testing.T) {
	testenv.Slow(t)
	result := runCase(t, "old")
	require.Equal(t, "young\n", result.Stdout)
	result.Expect(t, 23, "definite 33 1 in lose")
	require.EqualValues(t, 60_000+100_000+40_000_000+1, result.Report.Leaks[0].FirstAllocation)
}

func TestAProcessThatTheTableCouldHarmGoesWithout(t *testing.T) {
	for _, name := range []string{"limited", "sandboxed"} {
		t.Run(name, func(t *testing.T) {
			result := runCase(t, name)
			require.Equal(t, "records\n", result.Stdout)
			result.Expect(t, 23, "definite 33 1 in lose")
		})
	}
}

func TestAWildWriteToTheTableIsAnError(t *testing.T) {
	for _, name := range []string{"zeroed", "garbled"} {
		t.Run(name, func(t *testing.T) {
			result := runCase(t, name)
			require.Equal(t, "young\n", result.Stdout)
			result.Expect(t, 125)
			require.Contains(t, result.Stderr, "wrote over memtrack's memory")
		})
	}
}

func TestAnIdleProcessGivesTheTablesMemoryBack(t *testing.T) {
	result := runCase(t, "idle")
	require.Equal(t, "resident\nyoung\n", result.Stdout)
	result.Expect(t, 23, "definite 33 1 in lose")
}
