// Package trees tests process trees, which programs' leaks fail a run, and the ways in which a process ends.
package trees

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	leafLeak     = "definite 70 1 in lose_in_leaf"
	launcherLeak = "definite 60 1 in lose_in_launcher"
)

// eachCase runs a test for each name, under `collect run` and with the library alone.
func eachCase(t *testing.T, names []string, test func(t *testing.T, way stage.Way, name string)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.EachWay(t, func(t *testing.T, way stage.Way) { test(t, way, name) })
		})
	}
}

// lineage describes each process as "ID<PARENT NAME END STATUS".
func lineage(run *model.Run) (lines []string) {
	show := func(number *int) string {
		if number == nil {
			return "-"
		}
		return fmt.Sprint(*number)
	}
	for _, p := range run.Processes {
		lines = append(lines, fmt.Sprintf("%d<%s %s %s %s", p.ID, show(p.Parent), filepath.Base(p.Exe), p.End, show(p.Status)))
	}
	return lines
}

// ancestors returns the names of the programs from a process's parent up to the root.
func ancestors(run *model.Run, p model.Process) (names []string) {
	for p.Parent != nil {
		p = run.Processes[*p.Parent-1]
		names = append(names, filepath.Base(p.Exe))
	}
	return names
}

func processOf(t *testing.T, run *model.Run, exe string) model.Process {
	t.Helper()
	at := slices.IndexFunc(run.Processes, func(p model.Process) bool { return p.Exe == exe })
	require.GreaterOrEqual(t, at, 0, lineage(run))
	return run.Processes[at]
}

func TestForks(t *testing.T) {
	program := rig.Compile(t, "trees/forks.c")
	eachCase(t, []string{"fork", "_Fork", "forkpty", "raw", "clone", "thread", "handler"}, func(t *testing.T, way stage.Way, how string) {
		result := way(t, program, how).Run(t)
		result.Expect(t, 23, "definite 10 1 in lose_before", "definite 20 1 in lose_in_child", "definite 30 1 in lose_after")
		require.Equal(t, []string{"1<- forks exit 0", "2<1 forks exit 7"}, lineage(result.Report))
		for _, leak := range result.Report.Leaks {
			require.Equal(t, leak.Bytes == 20, leak.Process == 2, "a block is listed in the process that allocated it")
		}
	})
}

func TestForksFromBusyThreads(t *testing.T) {
	program := rig.Compile(t, "trees/fork_storm.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, program).Run(t)
		result.Expect(t, 23, "definite 2000 100 in lose_in_child")
		require.Len(t, result.Report.Processes, 101)
	})
}

func TestOrphans(t *testing.T) {
	program := rig.Compile(t, "trees/orphan.c")
	eachCase(t, []string{"fork", "raw", "daemon"}, func(t *testing.T, way stage.Way, how string) {
		result := way(t, program, how).Run(t)
		result.Expect(t, 23, "definite 50 1 in lose_in_orphan")
		require.Equal(t, []string{"1<- orphan exit 0", "2<1 orphan exit 0", "3<2 orphan exit 0"}, lineage(result.Report))
	})
}

var execs = []string{"execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve", "execveat", "raw execve"}

func TestExecs(t *testing.T) {
	launch, leaf := rig.Compile(t, "trees/launch.c", "-ldl"), rig.Compile(t, "trees/leaf.c")
	eachCase(t, execs, func(t *testing.T, way stage.Way, how string) {
		result := way(t, launch, how, leaf).Run(t)
		result.Expect(t, 23, leafLeak)
		require.Equal(t, []string{"1<- launch exec -", "2<1 leaf exit 0"}, lineage(result.Report))
		require.Equal(t, []string{leaf, "leak"}, result.Report.Processes[1].Argv)
		require.False(t, result.Report.Processes[0].Scanned)
		if how != "raw execve" {
			require.Len(t, result.Report.Warnings, 1)
			require.Contains(t, result.Report.Warnings[0], "had lost 60 B in 1 block (see launch.c:")
		}
	})
}

func TestTheArgumentsOfAnExecAreNotLost(t *testing.T) {
	program, leaf := rig.Compile(t, "trees/exec_heap_arguments.c", "-O2"), rig.Compile(t, "trees/leaf.c")
	eachCase(t, []string{"list", "array"}, func(t *testing.T, way stage.Way, form string) {
		result := way(t, program, leaf, form).Run(t)
		result.Expect(t, 0)
		require.Empty(t, result.Report.Warnings)
	})
}

func TestFailedExecs(t *testing.T) {
	launch := rig.Compile(t, "trees/launch.c", "-ldl")
	eachCase(t, execs, func(t *testing.T, way stage.Way, how string) {
		result := way(t, launch, how, "/dev/null").Run(t)
		result.Expect(t, 23, launcherLeak)
		require.Equal(t, "Permission denied\n", result.Stdout)
		require.Equal(t, []string{"1<- launch exit 0"}, lineage(result.Report))
	})
}

func TestSpawns(t *testing.T) {
	launch, leaf := rig.Compile(t, "trees/launch.c", "-ldl"), rig.Compile(t, "trees/leaf.c")
	eachCase(t, []string{"fork", "vfork", "posix_spawn", "posix_spawnp", "system", "popen"}, func(t *testing.T, way stage.Way, how string) {
		result := way(t, launch, how, leaf).Run(t)
		result.Expect(t, 23, launcherLeak, leafLeak)
		require.Equal(t, "leaf\n", result.Stdout)
		child := processOf(t, result.Report, leaf)
		require.Contains(t, ancestors(result.Report, child), "launch")
		require.Equal(t, new(0), child.Status)
		require.Empty(t, result.Report.Warnings)
	})
}

func TestClearedEnvironmentIsFollowed(t *testing.T) {
	launch, leaf := rig.Compile(t, "trees/launch.c", "-ldl"), rig.Compile(t, "trees/leaf.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, launch, "cleared", leaf).Run(t)
		result.Expect(t, 23, launcherLeak, leafLeak)
		require.Equal(t, "leaf\n", result.Stdout)
		require.Equal(t, []string{"1<- launch exit 0", "2<1 launch exec -", "3<2 leaf exit 0"}, lineage(result.Report))

		result = way(t, "sh", "-c", `"$0" clean && env -i env`, leaf).Run(t)
		result.Expect(t, 0)
		require.Equal(t, "leaf\n", result.Stdout)
	})
}

func TestShellScripts(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	eachCase(t, []string{"sh", "bash"}, func(t *testing.T, way stage.Way, shell string) {
		script := filepath.Join(rig.Directory(t), "script")
		text := "#!" + testenv.Program(t, shell) + `
			"$1" "$2" | sort
			echo "$("$1" "$2")"
			("$1" "$2" 5; echo "status $?")
			"$1" "$2" & wait $!`
		rig.WriteFile(t, script, text, 0o755)
		result := way(t, script, leaf, "leak").Run(t)
		result.Expect(t, 23, "definite 280 4 in lose_in_leaf")
		require.Equal(t, "leaf\nleaf\nleaf\nstatus 5\nleaf\n", result.Stdout)
		for _, p := range result.Report.Processes[1:] {
			require.NotNil(t, p.Parent, lineage(result.Report))
		}

		result = way(t, script, leaf, "clean").Run(t)
		result.Expect(t, 0)
		require.Equal(t, model.Clean, result.Report.Verdict)
	})
}

func TestBackgroundJobThatEndsAfterTheRoot(t *testing.T) {
	straggler := rig.Compile(t, "trees/straggler.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, "sh", "-c", `mkfifo fifo; "$0" fifo follow & exec 3<fifo; read line <&3`, straggler).Run(t)
		result.Expect(t, 23, "definite 80 1 in lose_in_background")
		require.Equal(t, "done\n", result.Stdout)
	})
}

func TestBackgroundJobThatIsLeftRunning(t *testing.T) {
	t.Parallel()
	straggler, leaf := rig.Compile(t, "trees/straggler.c"), rig.Compile(t, "trees/leaf.c")
	eachCase(t, []string{"definite", "unfreed"}, func(t *testing.T, way stage.Way, failOn string) {
		command := way(t, "sh", "-c", `"$1" clean; mkfifo fifo; "$0" fifo & read line <fifo`, straggler, leaf)
		// The background job holds the output open, so Wait cannot tell when the run ends. The outer shell prints that.
		running := stage.Within(command.With("MEMTRACK_FAIL_ON="+failOn), "sh", "-c", `"$@"; echo "ended $?"`, "sh").Start(t)
		running.Stdout.Await(t, "ended")
		stage.Resume(t, stage.AwaitPID(t, running, "ready"))
		result := running.Wait(t)
		result.Expect(t, 0, "unfreed 80 1 in lose_in_background")
		require.True(t, strings.HasSuffix(result.Stdout, "done\n"), result.Stdout)
		require.Equal(t, model.Running, processOf(t, result.Report, straggler).End)
		require.Contains(t, result.Stderr, "still running")
		require.NotContains(t, result.Stderr, "not checked")
		if failOn == "unfreed" {
			require.Contains(t, result.Stdout, "ended 23\n")
		} else {
			require.Contains(t, result.Stdout, "ended 0\n")
			require.Equal(t, model.Incomplete, result.Report.Verdict)
		}
	})
}

func TestKilledChildLeavesTheRunIncomplete(t *testing.T) {
	ends, leaf := rig.Compile(t, "trees/ends.c"), rig.Compile(t, "trees/leaf.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, "sh", "-c", `"$0" kill; "$1" clean`, ends, leaf).Run(t)
		result.Expect(t, 0, unfreed...)
		require.Equal(t, model.Incomplete, result.Report.Verdict)
		child := processOf(t, result.Report, ends)
		require.Equal(t, model.Signaled, child.End)
		require.Contains(t, []int{0, int(syscall.SIGKILL)}, child.Signal, "older kernels do not tell")
	})
}
