// Package pointers tests what the scan takes for a pointer, where a program of test/c/leaks cannot do that alone.
package pointers

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const lost = "definite 1004 1 in lose"

var leaksOfRunning = []string{"possible 1001 1 in for_tagged", "possible 1002 1 in for_unaligned", lost}

func TestRandomHeapsAreJudgedToTheByte(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "pointers/random.c")
	for seed := range 4 {
		result := rig.Collect(t, program, strconv.Itoa(seed+1)).Run(t)
		result.Expect(t, 23, strings.Split(strings.TrimSpace(result.Stdout), "\n")...)
	}
}

// These allocators put no header between blocks, so the end of one could be the start of the next.
func TestAnEmptyArrayDoesNotKeepItsNeighbour(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "leaks/cxx_empty_array.cc")
	for provider, file := range map[string]string{
		"libjemalloc2": "libjemalloc.so.2", "libtcmalloc-minimal4": "libtcmalloc_minimal.so.4", "libmimalloc2.0": "libmimalloc.so.2",
	} {
		t.Run(provider, func(t *testing.T) {
			library := testenv.File(t, provider, "/usr/lib/x86_64-linux-gnu/"+file, "/usr/lib64/"+file, "/usr/lib/"+file)
			command := rig.Alone(t, program, "no ends").With("LD_PRELOAD=" + rig.Library() + ":" + library)
			command.Run(t).Expect(t, 23, "definite 512 64 in lose_neighbour")
		})
	}
}

func TestChainsNameDisguisedPointersAndTheKernel(t *testing.T) {
	t.Parallel()
	result := rig.Collect(t, "--show", "all", rig.Compile(t, "pointers/running.c")).Run(t)
	result.Expect(t, 23, leaksOfRunning...)
	chains := map[string]string{}
	for _, leak := range result.Report.Leaks {
		chains[rig.OwnFunction(leak.Stack)] = words.ChainLine(leak.HeldBy)
	}
	require.Regexp(t, `^global tagged -> \[tagged or unaligned\] for_tagged `, chains["for_tagged"])
	require.Regexp(t, `^global record -> main \S+ \.value -> \[tagged or unaligned\] for_unaligned `, chains["for_unaligned"])
	require.Regexp(t, `^the kernel -> for_epoll `, chains["for_epoll"])
}

func TestASnapshotTakesASecondLook(t *testing.T) {
	t.Parallel()
	testenv.PtraceChild(t)
	program := rig.Compile(t, "pointers/running.c")
	unfreed := []string{"unfreed 1001 1 in for_tagged", "unfreed 1002 1 in for_unaligned", "unfreed 1003 1 in for_epoll"}
	for _, sample := range []string{"1", "16"} {
		running := rig.Collect(t, "--sample", sample, "--seed", "1", program, "wait").Start(t)
		pid, path := strconv.Itoa(stage.AwaitPID(t, running, "pid")), rig.Directory(t)+"/snapshot.json"
		snapshot := rig.Subcommand("snapshot", pid, "--report", "json="+path)
		snapshot.Report = path
		result := snapshot.Run(t)
		if sample == "1" {
			result.Expect(t, 23, leaksOfRunning...)
		} else {
			require.Subset(t, result.Leaks(t), append(unfreed, lost))
		}
	}
}

func TestASampledRunTakesASecondLook(t *testing.T) {
	t.Parallel()
	result := rig.Collect(t, "--sample", "16", "--seed", "1", rig.Compile(t, "pointers/running.c")).Run(t)
	kinds := map[string]model.Kind{}
	for _, leak := range result.Report.Leaks {
		kinds[rig.OwnFunction(leak.Stack)] = leak.Kind
	}
	delete(kinds, "main")
	require.Equal(t, map[string]model.Kind{
		"for_tagged": model.Unfreed, "for_unaligned": model.Unfreed, "for_epoll": model.Unfreed, "lose": model.Definite,
	}, kinds)
}

func TestAProcessThatIsNotDumpableReadsItsOwnEpollSets(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "pointers/running.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		way(t, program, "hide").Unprivileged().Run(t).Expect(t, 23, leaksOfRunning...)
	})
}

func TestRequestsOfAnIOUring(t *testing.T) {
	t.Parallel()
	testenv.File(t, "liburing-dev", "/usr/include/liburing.h")
	program := rig.Compile(t, "pointers/ring.c", "-Wl,--no-as-needed", "-luring")
	if (rig.Command{Argv: []string{program, "unsubmitted"}}).Run(t).Status == 77 {
		testenv.Missing(t, "the right to use io_uring")
	}
	const reaped = "definite 70 1 in lose_reaped"
	for _, state := range []string{"unsubmitted", "in flight", "unreaped"} {
		t.Run(state, func(t *testing.T) {
			for _, argv := range [][]string{{program, state}, {program, state, "in a used ring"}} {
				result := rig.Collect(t, argv...).Run(t)
				result.Expect(t, 23, reaped)
				require.Empty(t, result.Report.Warnings)
			}
		})
	}
	t.Run("as many lost blocks as hidden requests", func(t *testing.T) {
		result := rig.Collect(t, program, "overwritten").Run(t)
		result.Expect(t, 0, "possible 222 6 in hand_over")
		require.Equal(t, model.Incomplete, result.Report.Verdict)
		require.Contains(t, result.Stderr, "up to 3 of its lost or possibly lost blocks may be in use")
	})
	t.Run("more lost blocks than hidden requests", func(t *testing.T) {
		result := rig.Collect(t, program, "overwritten, and a leak").Run(t)
		require.Equal(t, 23, result.Status)
		require.Contains(t, result.Leaks(t), reaped)
		require.Contains(t, result.Stderr, "up to 3 of its lost or possibly lost blocks may be in use")
	})
}

func TestDeadFramesOfBoostFibersAreNoRoots(t *testing.T) {
	t.Parallel()
	testenv.File(t, "libboost-context-dev", "/usr/include/boost/context/fiber.hpp")
	for _, level := range []string{"-O0", "-O2"} {
		program := rig.Compile(t, "pointers/fibers.cc", level, "-Wl,--no-as-needed", "-lboost_context")
		rig.Collect(t, program).Run(t).Expect(t, 23, "definite 126 3 in lose")
	}
}
