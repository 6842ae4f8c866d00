package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestStandardInput(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		command := way(t, steps, "cat")
		command.Stdin = strings.Repeat("more than a pipe holds\x00\xff\n", 4000)
		require.Equal(t, command.Stdin, command.Succeed(t).Stdout)
	})
}

func TestArguments(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	words := []string{"say", "--help", "say", "--", "say", "", "say", "--sample=x", "say", "a b\n\xff"}
	for _, before := range [][]string{{steps}, {"--", steps}} {
		require.Equal(t, "--help\n--\n\n--sample=x\na b\n\xff\n", rig.Collect(t, append(before, words...)...).Succeed(t).Stdout)
	}
}

func TestExistingPreloadIsKept(t *testing.T) {
	t.Parallel()
	steps, other := compileSteps(t), rig.Compile(t, "cli/other_preload.c", "-shared", "-fPIC")
	for name, preload := range map[string]string{"alone": other, "with memtrack too": other + " " + rig.Library()} {
		t.Run(name, func(t *testing.T) {
			result := rig.Collect(t, steps, "getenv", "LD_PRELOAD", "ids", "leak").With("LD_PRELOAD=" + preload).Run(t)
			result.Expect(t, 23, theLeak)
			require.Contains(t, result.Stdout, rig.Library()+":"+other+"\nuid 4242 ")
			require.Len(t, result.Report.Processes, 1)
		})
	}
}

func TestInheritance(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "cli/inheritance.c")
	for name, tc := range map[string]struct{ script, shows, lacks string }{
		"defaults":           {"true", "open 0 ", "ignored 13\n"},
		"ignored signals":    {"trap '' HUP INT QUIT PIPE TERM USR1 XFSZ URG PROF", "ignored 13\n", "blocked"},
		"limits":             {"ulimit -Sn 100; ulimit -Ss 1024; ulimit -Sc 0; umask 027", "limit 7: 100 of", "umask 022"},
		"extra descriptor":   {"exec 7</dev/null", "open 7 ", "open 8 "},
		"closed descriptors": {"exec <&- 2>&-", "open 1 ", "open 0 "},
	} {
		t.Run(name, func(t *testing.T) {
			native := after(tc.script, rig.Command{Argv: []string{program}}).Succeed(t).Stdout
			require.Contains(t, native, tc.shows)
			require.NotContains(t, native, tc.lacks)
			require.Equal(t, native, after(tc.script, rig.Collect(t, program)).Succeed(t).Stdout)
		})
	}
	t.Run("blocked signals and an ignored SIGCHLD", func(t *testing.T) {
		wrapper := []string{"env", "--block-signal=INT,TERM,USR2,URG", "--ignore-signal=CHLD"}
		native := under(rig.Command{Argv: []string{program}}, wrapper...).Run(t)
		if native.Status != 0 {
			testenv.Missing(t, "env of coreutils 8.31 or newer")
		}
		require.Contains(t, native.Stdout, "blocked 15\nignored 17\n")
		require.Equal(t, native.Stdout, under(rig.Collect(t, program), wrapper...).Succeed(t).Stdout)
		require.Equal(t, 3, under(rig.Collect(t, compileSteps(t), "exit", "3"), wrapper...).Run(t).Status)
	})
}

func TestSignalsArePassedOn(t *testing.T) {
	t.Parallel()
	process := rig.Collect(t, rig.Compile(t, "cli/signals.c")).Start(t)
	expected := "ready in the background\n"
	for _, signal := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTERM,
	} {
		process.Stdout.Await(t, expected)
		process.Signal(t, signal)
		expected += fmt.Sprintf("got %d.\n", signal)
	}
	result := process.Wait(t)
	require.Equal(t, expected, result.Stdout)
	result.Expect(t, 0)
	require.Equal(t, model.Clean, result.Report.Verdict, result.Stderr)
}

func TestTerminatedRunStillReports(t *testing.T) {
	t.Parallel()
	process := rig.Collect(t, compileSteps(t), "hold", "say", "ready", "pause", "pause").Start(t)
	process.Stdout.Await(t, "ready")
	process.Signal(t, syscall.SIGTERM)
	result := process.Wait(t)
	require.Equal(t, syscall.SIGTERM, result.Signal, result.Stderr)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
	require.Contains(t, result.Stderr, "SIGTERM")
}

func TestRelativeReportPathAndPID(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	program := rig.Command{Argv: []string{steps, "chdir", "/", "exec", steps, "leak"}}.With("MEMTRACK_REPORT=json=r-%p.json")
	for _, command := range []rig.Command{under(program, rig.Product("collect"), "run"), program.With("LD_PRELOAD=" + rig.Library())} {
		directory := rig.Directory(t)
		result := command.In(directory).Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		files, err := filepath.Glob(directory + "/*")
		require.NoError(t, err)
		require.Len(t, files, 1)
		require.Equal(t, fmt.Sprintf("r-%d.json", rig.ReadReport(t, files[0]).Processes[0].PID), filepath.Base(files[0]))
	}
}
