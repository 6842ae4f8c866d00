package accesses

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestSharesOfAMemberAGlobalAndABuffer(t *testing.T) {
	for _, build := range []string{
		"gcc -O0", "gcc -O2", "gcc -O2 -DKIND=volatile -no-pie", "gcc -O0 -DSTORES", "gcc -O3 -DSTORES", "clang -O0", "clang -O2",
	} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			program := rig.CompileWith(t, words[0], "accesses/shares.c", append(words[1:], "-g")...)
			result := sampling(t, program, "50").Run(t)
			requireShares(t, result, map[string]float64{"heap struct record.hot": 60, "static table": 30, "stack buffer": 10})
			hottest := result.Report.Accesses.Entries[0]
			require.Equal(t, "main", rig.OwnFunction(hottest.Stack))
			require.EqualValues(t, 8, hottest.Offset)
			if !strings.Contains(build, "STORES") {
				require.Zero(t, hottest.Stores)
			}
		})
	}
}

func TestTheLinkComesFirstInAPointerChase(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := rig.Compile(t, "accesses/chase.c", level)
		for _, walk := range []string{"last", "sum", "counted"} {
			t.Run(level+" "+walk, func(t *testing.T) {
				result := sampling(t, program, walk).Run(t)
				accesses := accessesOf(t, result)
				// Hardware counters sample accesses, not time, so they see as many loads of the value as of the link.
				if accesses.SharesOf == model.OfTime || walk == "last" {
					require.Equal(t, "heap struct node.next", name(accesses.Entries[0]), result.Stderr)
				}
				require.Equal(t, "struct node", accesses.Structs[0].Type)
			})
		}
	}
}

func TestASampleCountsForTheBlockThatWasThereAtTheTime(t *testing.T) {
	result := sampling(t, rig.Compile(t, "accesses/scenes.c", "-O2"), "reuse").Run(t)
	entries := byName(accessesOf(t, result))
	apples, pears := entries["heap struct apple.pips"], entries["heap struct pear.stalks"]
	require.True(t, apples.Loads > 0 && pears.Stores > 0, result.Stderr)
	require.LessOrEqual(t, apples.Stores+pears.Loads, apples.Inferred+pears.Inferred, result.Stderr)
}

func TestThreadsForksAndExecsAreSampled(t *testing.T) {
	program := rig.Compile(t, "accesses/scenes.c", "-O2")
	want := map[string]float64{"static for_threads": 50, "static for_fork": 25, "static for_exec": 25}
	requireShares(t, sampling(t, "sh", "-c", program+" family; true").Run(t), want)
	if syscall.Geteuid() != 0 {
		return
	}
	result := sampling(t, program, "family").Unprivileged().Run(t)
	// Above level 2, Debian's kernel lets only root sample, and the run must then say so.
	level, err := strconv.Atoi(strings.TrimSpace(rig.ReadFile(t, "/proc/sys/kernel/perf_event_paranoid")))
	require.NoError(t, err)
	if level > 2 && result.Report.Accesses.Source == model.SourceNone {
		require.Contains(t, result.Stderr, "kernel.perf_event_paranoid")
	} else {
		requireShares(t, result, want)
	}
}

func TestLargeSitesAreTouchedOrListedAsUntouched(t *testing.T) {
	program := rig.Compile(t, "accesses/scenes.c", "-O2", "-fno-optimize-sibling-calls")
	for _, sample := range []string{"1", "512K"} {
		result := sampling(t, "--sample", sample, program, "large").Run(t)
		accesses := accessesOf(t, result)
		require.Equal(t, "filled", rig.OwnFunction(accesses.Entries[0].Stack), result.Stderr)
		require.Len(t, accesses.Untouched, 1)
		require.Equal(t, "never_used", rig.OwnFunction(accesses.Untouched[0].Stack))
		require.EqualValues(t, 64<<20, accesses.Untouched[0].PeakBytes)
		require.True(t, slices.ContainsFunc(accesses.FirstTouches, func(touch model.FirstTouch) bool { return rig.OwnFunction(touch.Stack) == "filled" }))
	}
}

func TestAForkNamesTheBlocksThatItInherited(t *testing.T) {
	accesses := accessesOf(t, sampling(t, rig.Compile(t, "accesses/scenes.c", "-O2", "-fno-optimize-sibling-calls"), "inherited").Run(t))
	require.Equal(t, "never_used", rig.OwnFunction(accesses.Entries[0].Stack))
	require.Empty(t, accesses.Untouched)
}

func TestAStaleAddressOfTheHooksHidesNoSample(t *testing.T) {
	requireShares(t, sampling(t, rig.Compile(t, "accesses/scenes.c", "-O2"), "stale").Run(t), map[string]float64{"static for_exec": 100})
}

func TestTheExampleAndItsRecording(t *testing.T) {
	program, recording := rig.Compile(t, "../../examples/hot_data.c", "-O2"), filepath.Join(rig.Directory(t), "run.mtrk")
	result := sampling(t, "--record", recording, program).Run(t)
	accesses := accessesOf(t, result)
	require.Equal(t, rig.Command{Argv: []string{program}}.Run(t).Stdout, result.Stdout)
	require.Regexp(t, `^heap struct order\.(next|id)$`, name(accesses.Entries[0]))
	require.Regexp(t, `shares are of (time|accesses)`, result.Stderr)
	require.Regexp(t, `(?s)struct order: 240 B in 4 cache lines.*line 0 +\+0 +8 B +#+ .*next.*line 1-3 +\+104 +120 B +\. +address\n`, result.Stderr)
	require.Regexp(t, `Not seen touched.*\n +300 MiB  main \(hot_data.c:36\)`, result.Stderr)

	again := rig.Command{Report: filepath.Join(rig.Directory(t), "again.json")}
	again.Argv = []string{rig.Product("collect"), "report", recording, "--report", "json=" + again.Report}
	require.Equal(t, accesses, again.Run(t).Report.Accesses)
}
