package faults

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/proc"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func compileEnding(t *testing.T, flags ...string) string {
	return rig.Compile(t, "faults/ending.c", append(flags, "-rdynamic")...)
}

func preloaded(argv ...string) rig.Command {
	return rig.Command{Argv: argv, Env: []string{"LD_PRELOAD=" + rig.Library()}}
}

// obstacles keep a run from being checked. The collector decides the status for some, and the library for the others.
var obstacles = map[string]func(rig.Command) rig.Command{
	"a mistyped value":     func(c rig.Command) rig.Command { return c.With("MEMTRACK_SHOW=lost") },
	"no baseline":          func(c rig.Command) rig.Command { return c.With("MEMTRACK_BASELINE=missing") },
	"no suppressions":      func(c rig.Command) rig.Command { return c.With("MEMTRACK_SUPPRESSIONS=missing") },
	"an unwritable report": func(c rig.Command) rig.Command { return c.With("MEMTRACK_REPORT=json=missing/r.json") },
	"a full disk":          func(c rig.Command) rig.Command { return c.With("MEMTRACK_REPORT=json=/dev/full") },
	"no room for a collector": func(c rig.Command) rig.Command {
		return stage.Within(c, stage.After("ulimit -v 1000000")...)
	},
}

func TestAnUncheckedRootDoesNotPass(t *testing.T) {
	t.Parallel()
	program := compileEnding(t)
	for name, hinder := range obstacles {
		t.Run(name, func(t *testing.T) {
			for _, way := range []string{"return", "exit", "_exit", "quick_exit"} {
				for given, wanted := range map[string]int{"0": 125, "256": 125, "7": 7} {
					result := hinder(preloaded(program, way, given)).Run(t)
					require.Equal(t, wanted, result.Status, "%s(%s): %s", way, given, result.Stderr)
					require.Equal(t, "done\n", result.Stdout)
					require.NotEmpty(t, result.Stderr)
				}
			}
			// The program gives status 99 unless each child's is 0.
			require.Equal(t, 125, hinder(preloaded(program, "children", "exec", "exit", "0")).Run(t).Status)
			require.Equal(t, 125, hinder(preloaded("env", program, "exit", "0")).Run(t).Status)
		})
	}
}

func TestWhichUncheckedRootsKeepTheirStatus(t *testing.T) {
	t.Parallel()
	program := compileEnding(t)
	own := preloaded(program, "return", "0")
	for name, hinder := range obstacles {
		t.Run(name, func(t *testing.T) {
			for settings, wanted := range map[string]int{
				"FAIL_ON=none": 0, "SAMPLE=64K": 0, "ERROR_EXITCODE=0": 0, "SOCKET=/nowhere": 0, "SKIP=*/ending": 0,
				"ONLY=*/other": 0, "ONLY=" + program: 125, "SAMPLE=1": 125, "SAMPLE=64K FAIL_ON=definite": 125,
			} {
				command := own
				for setting := range strings.FieldsSeq(settings) {
					command = command.With("MEMTRACK_" + setting)
				}
				require.Equal(t, wanted, hinder(command).Run(t).Status, settings)
			}
			hinder(preloaded("ls")).Succeed(t)
			hinder(preloaded("sh", "-c", "ls; ls")).Succeed(t)
			require.Equal(t, 125, hinder(preloaded("ls").With("MEMTRACK_ONLY=*/ls")).Run(t).Status)
		})
	}
	require.Equal(t, 125, own.With("MEMTRACK_FAIL_ON=lost").Run(t).Status)
	require.Empty(t, own.Succeed(t).Stderr)
}

func TestARootWithAMallocOfItsOwnDoesNotPass(t *testing.T) {
	t.Parallel()
	program := compileEnding(t, rig.Repository("test", "c", "cli", "own_malloc.c"))
	for _, way := range []string{"return", "_exit", "quick_exit"} {
		require.Equal(t, 125, preloaded(program, way, "0").Run(t).Status, way)
	}
}

func TestARootThatLosesItsCollectorDoesNotPass(t *testing.T) {
	t.Parallel()
	program := compileEnding(t)
	for _, steps := range []string{"wait", "wait-in-scan", "wait exec", "wait children"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			if signal == syscall.SIGSTOP && steps == "wait children" {
				continue // Each child would wait for the collector in turn.
			}
			t.Run(steps+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				s := begin(t, preloaded(strings.Fields(program+" "+steps+" return 0")...))
				socket := privateSocket(t, s.collector)
				t.Cleanup(func() { _ = os.Remove(socket) })
				if signal == syscall.SIGSTOP {
					s.stopCollector(t)
				} else {
					require.NoError(t, syscall.Kill(s.collector, signal))
					eventually(t, func() bool { return !proc.Alive(s.collector) })
				}
				stage.Resume(t, s.program)
				eventually(t, func() bool { return !proc.Alive(s.program) })
				if signal == syscall.SIGSTOP {
					require.NoError(t, syscall.Kill(s.collector, syscall.SIGKILL))
				}
				result := s.Wait(t)
				require.Equal(t, 125, result.Status, result.Stderr)
				require.Contains(t, result.Stderr, "not checked")
			})
		}
	}
}

// privateSocket returns the path of a collector's socket, which has the same id as its heartbeat page.
func privateSocket(t *testing.T, collector int) string {
	id := regexp.MustCompile(`memfd:\S*([0-9a-f]{16})`).FindStringSubmatch(rig.ReadFile(t, "/proc", strconv.Itoa(collector), "maps"))
	require.NotNil(t, id)
	return "/tmp/memtrack-" + id[1] + ".sock"
}

func TestARootThatOutlivesItsListener(t *testing.T) {
	t.Parallel()
	program := compileEnding(t)
	for _, tc := range []struct {
		failOn, steps string
		signal        syscall.Signal
		status        int
	}{
		{"definite", "wait", syscall.SIGKILL, 125},
		{"definite", "wait exec", syscall.SIGKILL, 125},
		{"definite", "wait", syscall.SIGTERM, 0},
		{"none", "wait", syscall.SIGKILL, 0},
		{"none", "wait exec", syscall.SIGTERM, 0},
	} {
		directory := rig.Directory(t)
		listener := rig.Subcommand("listen", "--fail-on", tc.failOn).In(directory).Start(t)
		listener.Stderr.Await(t, "listening")
		root := preloaded(strings.Fields(program + " " + tc.steps + " return 0")...).In(directory).Start(t)
		stage.AwaitPID(t, root, "ready")
		listener.Signal(t, tc.signal)
		listener.Wait(t)
		stage.Resume(t, root.PID)
		result := root.Wait(t)
		require.Equal(t, tc.status, result.Status, "%v", tc)
		if tc.status != 0 {
			require.Contains(t, result.Stderr, "not checked")
		}
	}
}
