// Package tracking tests that stacks, counts and the order of events are right.
package tracking

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestEveryStackIsWholeAndRight(t *testing.T) {
	for _, build := range []string{
		"gcc -O0", "gcc -O2", "gcc -O2 -fno-omit-frame-pointer", "gcc -O2 -mforce-drap -mstackrealign", "clang -O2",
		// Without .eh_frame, these have only .debug_frame, and those only frame pointers.
		"gcc -O2 " + noTables, "clang -O2 " + noTables,
		"gcc -O0 -g0 " + noTables, "gcc -O2 -g0 -fno-omit-frame-pointer " + noTables,
		"clang -O2 -g0 -fno-omit-frame-pointer " + noTables,
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			flags := append([]string{"-g", "-w"}, words[1:]...)
			result := rig.Collect(t, rig.CompileWith(t, words[0], "tracking/random_paths.c", flags...)).Run(t)
			want := map[string]uint64{}
			for line := range strings.Lines(result.Stdout) {
				var size uint64
				var letters string
				_, _ = fmt.Sscan(line, &size, &letters)
				want[letters] += size
			}
			got := map[string]uint64{}
			for _, leak := range result.Report.Leaks {
				require.False(t, leak.StackCut)
				require.Equal(t, []string{"malloc", "end", "main"}, []string{leak.Stack[0].Function, leak.Stack[1].Function, leak.Stack[len(leak.Stack)-1].Function})
				letters := ""
				for _, frame := range leak.Stack {
					if len(frame.Function) == 1 {
						letters += frame.Function
					}
				}
				got[letters] += leak.Bytes
			}
			require.Greater(t, len(want), 1000)
			require.Equal(t, want, got)
		})
	}
}

func TestAStackPastTheLimitKeepsItsInnerFramesAndSaysSo(t *testing.T) {
	result := rig.Collect(t, "--max-entries", "all", rig.Compile(t, "tracking/depths.c"), "500", "5000", "501", "3").Run(t)
	got := map[uint64]string{}
	for _, leak := range result.Report.Leaks {
		got[leak.Bytes] = fmt.Sprint(len(leak.Stack), " frames to ", leak.Stack[len(leak.Stack)-1].Function, ", cut ", leak.StackCut)
	}
	require.Equal(t, map[uint64]string{
		500: "502 frames to main, cut false", 5000: "513 frames to descend, cut true", 501: "503 frames to main, cut false",
		3: "5 frames to main, cut false",
	}, got)
}

func TestThePeakOfSeveralThreadsIsExact(t *testing.T) {
	program := rig.Compile(t, "tracking/threads_peak.c")
	peak := func(how string) uint64 { return rig.Collect(t, program, how).Run(t).Report.Processes[0].PeakBytes }
	// Both include the same few records of libc's for each thread.
	require.EqualValues(t, 7*1000*100, peak("together")-peak("in-turn"))
}

func TestThreadsThatAllocateFlatOutLoseNothing(t *testing.T) {
	result := rig.Collect(t, rig.Compile(t, "tracking/hot_threads.c")).Run(t)
	result.Expect(t, 0)
	require.Equal(t, model.Clean, result.Report.Verdict)
	require.Len(t, result.Report.Processes, 11)
	root := result.Report.Processes[0]
	const threads = 4 // libc keeps one block for each.
	require.EqualValues(t, [2]uint64{threads * (1_000_000 + 2), threads}, [2]uint64{root.Allocations, root.LiveBlocks})
	require.InDelta(t, threads*10_000_000+5000, root.PeakBytes, 5000)
}

func TestAThreadThatBlocksTheStopSignalIsStoppedAnotherWay(t *testing.T) {
	result := rig.Collect(t, rig.Compile(t, "tracking/unstoppable_thread.c")).NeedsPtrace(t).Run(t)
	result.Expect(t, 23, "definite 42 1 in main")
}

func TestNothingIsJudgedIfThatThreadCannotBeStopped(t *testing.T) {
	command := rig.Collect(t, rig.Compile(t, "tracking/unstoppable_thread.c"))
	result := stage.Within(command, stage.Denying(t, "ptrace")...).Run(t)
	require.Equal(t, 125, result.Status, result.Stderr)
	require.Contains(t, result.Report.Errors[0], "ptrace")
	require.Contains(t, result.Leaks(t), "unfreed 41 1 in hold")
	require.NotContains(t, result.Stderr, "definitely lost")
}

func TestAHandlerMayJumpOutOfAHook(t *testing.T) {
	result := rig.Collect(t, rig.Compile(t, "tracking/jump_out_of_hook.c")).Run(t)
	result.Expect(t, 23, "definite 43 1 in main")
	require.Equal(t, "ok\n", result.Stdout)
}
