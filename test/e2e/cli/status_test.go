package cli

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestExitStatus(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	for name, tc := range map[string]struct {
		flags, steps string
		status       int
		verdict      model.Verdict
	}{
		"clean":                             {"", "hold", 0, model.Clean},
		"failed":                            {"", "exit 3", 3, model.Clean},
		"failed and leaked":                 {"", "leak exit 3", 3, model.Leaks},
		"leaked":                            {"", "leak", 23, model.Leaks},
		"a child leaked":                    {"", "fork leak", 23, model.Leaks},
		"chosen status":                     {"--error-exitcode 9", "leak", 9, model.Leaks},
		"chosen status before the own":      {"--error-exitcode 9", "leak exit 3", 9, model.Leaks},
		"chosen status without leaks":       {"--error-exitcode 9", "exit 3", 3, model.Clean},
		"chosen status of zero":             {"--error-exitcode 0", "leak", 0, model.Leaks},
		"skipped test":                      {"--error-exitcode 9", "leak exit 77", 77, model.Leaks},
		"hard error":                        {"--error-exitcode 9", "leak exit 99", 99, model.Leaks},
		"nothing fails":                     {"--fail-on none", "leak", 0, model.Clean},
		"possible passes":                   {"", "hold-middle", 0, model.Clean},
		"possible fails":                    {"--fail-on possible", "hold-middle", 23, model.Leaks},
		"reachable fails":                   {"--fail-on reachable", "hold", 23, model.Leaks},
		"sampled passes":                    {"--sample 2 --seed 1", "leak", 0, model.Clean},
		"sampled fails":                     {"--sample 2 --seed 1 --fail-on definite", "leak", 23, model.Leaks},
		"killed child":                      {"", "kill-child", 0, model.Incomplete},
		"killed child fails":                {"--fail-on unfreed", "kill-child", 23, model.Leaks},
		"nothing matches --only":            {"--only /nowhere/*", "leak", 125, model.Error},
		"everything is skipped":             {"--skip */steps", "leak", 125, model.Error},
		"nothing to check, nothing to fail": {"--only /nowhere/* --fail-on none", "leak", 0, model.Clean},
		"nothing to check, and it failed":   {"--only /nowhere/*", "exit 3", 3, model.Error},
	} {
		t.Run(name, func(t *testing.T) {
			result := rig.Collect(t, strings.Fields(tc.flags+" -- "+steps+" "+tc.steps)...).Run(t)
			require.Equal(t, tc.status, result.Status, result.Stderr)
			require.Equal(t, tc.verdict, result.Report.Verdict, result.Stderr)
		})
	}
}

func TestReportThatFailsAtTheEnd(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	for step, status := range map[string]int{"hold": 125, "leak": 23} {
		result := rig.Collect(t, "--report", "sarif=/dev/full", steps, step).Run(t)
		require.Equal(t, status, result.Status, result.Stderr)
		require.Contains(t, result.Stderr, "no space left")
		require.NotNil(t, result.Report, "the other reports are still written")
	}
}

func TestSystemPrograms(t *testing.T) {
	t.Parallel()
	require.Equal(t, model.Clean, rig.Collect(t, "/bin/true").Succeed(t).Report.Verdict, "a lone one counts as the user's")

	tree := []string{"/bin/sh", "-c", "/bin/true; /bin/true"}
	result := rig.Collect(t, tree...).Run(t)
	require.Equal(t, 125, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, "--only")
	rig.Collect(t, append([]string{"--only", "*/true"}, tree...)...).Succeed(t)
}

func TestOnlyTheRootsStatusChanges(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, steps, "fork", "exec", steps, "leak").Run(t)
		result.Expect(t, 23, theLeak)
		require.Equal(t, "child exited with 0\n", result.Stdout)
		way(t, steps, "leak", "exit", "3").Run(t).Expect(t, 3, theLeak)
	})
}

func TestLibraryAloneIsSilentWhenClean(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	bare := func(step string) rig.Result {
		return rig.Command{Argv: []string{steps, step}}.With("LD_PRELOAD=" + rig.Library()).Run(t)
	}
	require.Equal(t, rig.Result{}, bare("hold"))
	result := bare("leak")
	require.Equal(t, 23, result.Status)
	require.Regexp(t, `(?s)^memtrack: FAIL .*> lose .*steps\.c:\d+\n.*held = malloc\(24\);`, result.Stderr)
}

func TestDeathByTheSameSignal(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	for _, signal := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGKILL, syscall.SIGSEGV,
		syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGXFSZ, syscall.SIGPROF, 40,
	} {
		t.Run(signal.String(), func(t *testing.T) {
			result := rig.Collect(t, "--error-exitcode", "9", steps, "hold", "raise", fmt.Sprint(int(signal))).Run(t)
			require.Equal(t, signal, result.Signal, result.Stderr)
			result.Expect(t, -1, "unfreed 40 1 in hold")
			require.Equal(t, model.Incomplete, result.Report.Verdict)
			require.Equal(t, model.Signaled, result.Report.Processes[0].End)
			require.Equal(t, int(signal), result.Report.Processes[0].Signal)
		})
	}
}

func TestNoCoreOfItsOwn(t *testing.T) {
	t.Parallel()
	argv := after(`ulimit -Sc "$(ulimit -Hc)"`, collect("run", compileSteps(t), "raise", fmt.Sprint(int(syscall.SIGABRT)))).Argv
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env = rig.Directory(t), []string{}
	require.Error(t, command.Run())
	status := command.ProcessState.Sys().(syscall.WaitStatus)
	require.Equal(t, syscall.SIGABRT, status.Signal())
	require.False(t, status.CoreDump())
}
