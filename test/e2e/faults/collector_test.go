// Package faults tests what happens when the collector, the disk, the program or another client goes wrong.
package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A scene is a run whose program waits for the test.
type scene struct {
	*rig.Process
	directory          string
	program, collector int
}

func begin(t *testing.T, command rig.Command) *scene {
	command.Dir = rig.Directory(t)
	s := &scene{Process: command.Start(t), directory: command.Dir}
	s.program = stage.AwaitPID(t, s.Process, "ready")
	others := slices.DeleteFunc(stage.ProcessesIn(s.directory), func(pid int) bool { return pid == s.program })
	require.Len(t, others, 1)
	s.collector = others[0]
	t.Cleanup(func() {
		if slices.Contains(stage.ProcessesIn(s.directory), s.collector) {
			_ = syscall.Kill(s.collector, syscall.SIGKILL)
		}
	})
	return s
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, rig.Timeout, time.Millisecond)
}

func (s *scene) stopCollector(t *testing.T) {
	require.NoError(t, syscall.Kill(s.collector, syscall.SIGSTOP))
	eventually(t, func() bool {
		return !slices.ContainsFunc(proc.Threads(s.collector), func(tid int) bool { return proc.ReadStat(tid).State != 'T' })
	})
}

func (s *scene) continueCollector(t *testing.T) {
	require.NoError(t, syscall.Kill(s.collector, syscall.SIGCONT))
}

// socket returns the path that worker.c prints.
func (s *scene) socket() string { return strings.Fields(s.Stdout.String())[0] }

func eachMode(t *testing.T, test func(t *testing.T, way stage.Way, sampled bool)) {
	t.Parallel()
	for name, way := range map[string]stage.Way{"collect run": rig.Collect, "library alone": rig.Alone} {
		for _, sample := range []string{"1", "16"} {
			t.Run(name+"/sample "+sample, func(t *testing.T) {
				t.Parallel()
				test(t, func(t testing.TB, argv ...string) rig.Command {
					return way(t, argv...).With("MEMTRACK_SAMPLE=" + sample)
				}, sample != "1")
			})
		}
	}
}

func TestCollectorKilled(t *testing.T) {
	worker := rig.Compile(t, "faults/worker.c")
	eachMode(t, func(t *testing.T, way stage.Way, _ bool) {
		s := begin(t, way(t, worker, "5"))
		t.Cleanup(func() { _ = os.Remove(s.socket()) })
		require.NoError(t, syscall.Kill(s.collector, syscall.SIGKILL))
		eventually(t, func() bool { return !proc.Alive(s.collector) })
		stage.Resume(t, s.program)
		result := s.Wait(t)
		require.True(t, strings.HasSuffix(result.Stdout, "done\n"), result.Stdout)
		require.Equal(t, "memtrack: the collector has died; the program goes on, not checked\n", result.Stderr)
		require.Nil(t, result.Report)
		if s.PID == s.program {
			require.Equal(t, 5, result.Status)
		}
	})
}

func TestCollectorStopped(t *testing.T) {
	worker := rig.Compile(t, "faults/worker.c")
	eachMode(t, func(t *testing.T, way stage.Way, _ bool) {
		s := begin(t, way(t, worker))
		s.stopCollector(t)
		stage.Resume(t, s.program)
		eventually(t, func() bool { return !proc.Alive(s.program) })
		s.continueCollector(t)
		result := s.Wait(t)
		require.True(t, strings.HasSuffix(result.Stdout, "done\n"), result.Stdout)
		require.Contains(t, []model.Verdict{model.Error, model.Incomplete}, result.Report.Verdict, result.Stderr)
		require.False(t, result.Report.Processes[0].Scanned)
	})
}

func TestScribbling(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "faults/scribble.c")
	for _, where := range []string{"ring", "all"} {
		for _, value := range []string{"0", "1", "255", "1001", "1002"} {
			t.Run(where+" with "+value, func(t *testing.T) {
				rig.EachWay(t, func(t *testing.T, way stage.Way) {
					// While the collector is stopped, records stay unread in the ring, where the program overwrites them.
					s := begin(t, way(t, program, where, value))
					s.stopCollector(t)
					stage.Resume(t, s.program)
					stage.AwaitPID(t, s.Process, "scribbled")
					s.continueCollector(t)
					stage.Resume(t, s.program)
					result := s.Wait(t)
					require.True(t, strings.HasSuffix(result.Stdout, "done\n"), "%s%s", result.Stdout, result.Stderr)
					require.Empty(t, result.Leaks(t))
					require.Equal(t, model.Error, result.Report.Verdict)
					require.Contains(t, result.Stderr, "wrote over memtrack's memory")
					require.Equal(t, 125, result.Status)
				})
			})
		}
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	worker := rig.Compile(t, "faults/worker.c")
	for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				s := begin(t, way(t, worker))
				require.FileExists(t, s.socket())
				require.NoError(t, syscall.Kill(s.program, signal))
				require.NotNil(t, s.Wait(t).Report)
				require.NoFileExists(t, s.socket())
				eventually(t, func() bool { return len(stage.ProcessesIn(s.directory)) == 0 })
				files, err := os.ReadDir(s.directory)
				require.NoError(t, err)
				require.Empty(t, files)
			})
		})
	}
}

func TestFullDisk(t *testing.T) {
	unshare := stage.Unshare(t, "--mount")
	leaf := rig.Compile(t, "trees/leaf.c")
	// The disk fills while the program runs. The wrapper then shows what is on it.
	const wrapper = `mount -t tmpfs -o size=16k none "$0" && echo old >"$0/report.json" && "$@"; status=$?; ls -A "$0"; cat "$0/report.json"; exit $status`
	for argument, status := range map[string]int{"clean": 125, "leak": 23} {
		t.Run(argument, func(t *testing.T) {
			for _, way := range []stage.Way{rig.Collect, rig.Alone} {
				command := way(t, "sh", "-c", `cat /dev/zero >"$DISK/filler" 2>/dev/null; exec "$@"`, "sh", leaf, argument)
				disk := filepath.Dir(command.Report)
				result := stage.Within(command.With("DISK="+disk), append(unshare, "sh", "-c", wrapper, disk)...).Run(t)
				require.Equal(t, "leaf\nfiller\nreport.json\nold\n", result.Stdout)
				require.Contains(t, result.Stderr, "no space left")
				require.NotContains(t, result.Stderr, "PASS")
				require.Equal(t, status, result.Status, result.Stderr)
			}
		})
	}
}

func TestNoRoomForTheSocket(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	wrapper := append(stage.Unshare(t, "--mount"), stage.After("mount --rbind /tmp /tmp && mount -o remount,bind,ro /tmp && mount -t tmpfs -o ro none /dev/shm")...)
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		command := way(t, "sh", "-c", `"$0"; true`, leaf)
		command.Argv = slices.DeleteFunc(command.Argv, func(word string) bool { return word == "--report" || strings.HasPrefix(word, "json=") })
		result := stage.Within(command.With("MEMTRACK_REPORT=text"), wrapper...).Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Contains(t, result.Stderr, "lose_in_leaf")
	})
}
