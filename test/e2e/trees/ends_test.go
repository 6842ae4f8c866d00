package trees

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

const lost = "definite 90 1 in lose"

var unfreed = []string{"unfreed 90 1 in lose", "unfreed 11 1 in keep"}

func TestExits(t *testing.T) {
	program := rig.Compile(t, "trees/ends.c")
	eachCase(t, []string{"_exit", "_Exit", "quick_exit"}, func(t *testing.T, way stage.Way, how string) {
		leaks := []string{lost}
		if how == "quick_exit" {
			leaks = append(leaks, "definite 11 1 in keep")
		}
		way(t, program, how).Run(t).Expect(t, 23, leaks...)
		result := way(t, program, how, "6").Run(t)
		result.Expect(t, 6, leaks...)
		require.Equal(t, []string{"1<- ends exit 6"}, lineage(result.Report))
	})
}

func TestExitPastTheHooksIsNotClean(t *testing.T) {
	program := rig.Compile(t, "trees/ends.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, program, "exit_group", "6").Run(t)
		result.Expect(t, 6, unfreed...)
		require.NotEqual(t, model.Clean, result.Report.Verdict)
	})
}

func TestDeaths(t *testing.T) {
	program := rig.Compile(t, "trees/ends.c")
	signals := map[string]syscall.Signal{"crash": syscall.SIGSEGV, "abort": syscall.SIGABRT, "kill": syscall.SIGKILL}
	eachCase(t, []string{"crash", "abort", "kill"}, func(t *testing.T, way stage.Way, how string) {
		result := way(t, program, how).Run(t)
		result.Expect(t, -1, unfreed...)
		require.Equal(t, signals[how], result.Signal)
		require.Equal(t, model.Incomplete, result.Report.Verdict)
		require.Equal(t, []string{"1<- ends signal -"}, lineage(result.Report))
		process := result.Report.Processes[0]
		require.False(t, process.Scanned)
		require.Equal(t, []uint64{200002, 200000, 0}, []uint64{process.Allocations, process.Frees, process.DroppedEvents})
	})
}

func interrupt(t *testing.T, command rig.Command, signal syscall.Signal) rig.Result {
	running := command.Start(t)
	stage.AwaitPID(t, running, "ready")
	running.Signal(t, signal)
	return running.Wait(t)
}

func TestSignalToCollectScansFirst(t *testing.T) {
	testenv.PtraceChild(t)
	program := rig.Compile(t, "trees/ends.c")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		for _, how := range []string{"wait", "threads"} {
			t.Run(signal.String()+"/"+how, func(t *testing.T) {
				result := interrupt(t, rig.Collect(t, program, how), signal)
				result.Expect(t, -1, lost)
				require.Equal(t, signal, result.Signal)
				require.Equal(t, []string{"1<- ends signal -"}, lineage(result.Report))
				require.True(t, result.Report.Processes[0].Scanned)
			})
		}
	}
	t.Run("a program that catches it", func(t *testing.T) {
		result := interrupt(t, rig.Collect(t, program, "catch"), syscall.SIGTERM)
		result.Expect(t, int(syscall.SIGTERM), lost)
		require.Contains(t, result.Stdout, "caught\n")
	})
	t.Run("the whole tree", func(t *testing.T) {
		const script = `trap 'kill $!; wait; exit 4' TERM; "$0" threads & wait`
		result := interrupt(t, rig.Collect(t, "sh", "-c", script, program), syscall.SIGTERM)
		result.Expect(t, 4, lost)
		require.Equal(t, model.Signaled, processOf(t, result.Report, program).End)
	})
}

func TestSignalToCollectWithoutPtrace(t *testing.T) {
	command := rig.Collect(t, rig.Compile(t, "trees/ends.c"), "wait")
	result := interrupt(t, stage.Within(command, stage.Denying(t, "ptrace")...), syscall.SIGTERM)
	result.Expect(t, -1, unfreed...)
	require.Equal(t, syscall.SIGTERM, result.Signal)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
	require.Contains(t, result.Stderr, "needs ptrace")
}

func TestSignalToTheWholeGroupStillLeavesAReport(t *testing.T) {
	program := rig.Compile(t, "trees/ends.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		running := way(t, program, "wait").Start(t)
		stage.AwaitPID(t, running, "ready")
		require.NoError(t, syscall.Kill(-running.PID, syscall.SIGTERM))
		result := running.Wait(t)
		result.Expect(t, -1, unfreed...)
		require.Equal(t, syscall.SIGTERM, result.Signal)
		require.Equal(t, model.Incomplete, result.Report.Verdict)
	})
}
