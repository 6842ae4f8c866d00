package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestALoopIsOneRun(t *testing.T) {
	requireStacks(t, newProject(t).sweep("./paths", "loop").Succeed(t), 1, 1, 0)
}

func TestARecursionKeepsOneRound(t *testing.T) {
	result := newProject(t).sweep("./paths", "recurse").Run(t)
	result.Expect(t, leakStatus, "definite 32 1 in descend")
	requireStacks(t, result, 2, 2, 0)
}

func TestStacksThatDoNotComeAgainAreCounted(t *testing.T) {
	result := newProject(t).sweep("./paths", "first_time", "loop").Succeed(t)
	requireStacks(t, result, 3, 3, 2)
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "most stacks were not reached again")
}

func TestASweepThatFailsNothingIsAnError(t *testing.T) {
	for cause, arguments := range map[string][]string{
		"the program does not repeat":      {"./paths", "first_time"},
		"no allocation's stack matched":    {"--function", "none", "./paths", "careful"},
		"no process of yours ran":          {"sh", "-c", "/bin/true; exit"},
		"could not be run again: no such ": {"./once"},
	} {
		t.Run(cause, func(t *testing.T) {
			p := newProject(t)
			rig.WriteFile(t, p.path("once"), "#!/bin/sh\n./paths careful\nrm paths once\n", 0o755)
			result := p.sweep(arguments...).Run(t)
			require.Equal(t, 125, result.Status, result.Stderr)
			require.Len(t, result.Report.Errors, 1)
			require.Contains(t, result.Report.Errors[0], cause)
		})
	}
}

func TestNumbersThatChangeGiveWayToTheStack(t *testing.T) {
	p := newProject(t)
	result := p.sweep("./paths", "shift", "overwrite").Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
	require.Regexp(t, "--fail-allocation @[0-9a-f]{16} ", result.Report.Leaks[0].Injected.Command)
	p.repeat(result.Report.Leaks[0].Injected, "definite 24 1 in overwrite")
}

func TestForksAndThreads(t *testing.T) {
	for scene, leak := range map[string]string{
		"in_fork": "definite 24 1 in overwrite", "in_thread": "definite 24 1 in overwrite",
		"for_child": "definite 56 1 in for_child",
	} {
		t.Run(scene, func(t *testing.T) {
			p := newProject(t)
			result := p.sweep("./paths", "loop", scene).Run(t)
			result.Expect(t, leakStatus, leak)
			p.repeat(result.Report.Leaks[0].Injected, leak)
		})
	}
}

func TestAScriptsProgramsRunByThemselves(t *testing.T) {
	p := newProject(t)
	result := p.script("mkdir -p below; cp paths below/other; ./paths careful; cd below; ./other overwrite").Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
	requireStacks(t, result, 4, 4, 0)
	require.Equal(t, 1, p.runs("script.log"))
	failure := result.Report.Leaks[0].Injected
	require.Equal(t, "collect run --fail-allocation 1:2 -- env -C ./below ./other overwrite", failure.Command)
	p.repeat(failure, "definite 24 1 in overwrite")
}

func TestAProgramThatNeedsItsScriptGetsIt(t *testing.T) {
	p := newProject(t)
	result := p.script("touch fixture; ./paths careful needs_file; rm fixture").Run(t)
	result.Expect(t, 0)
	requireStacks(t, result, 2, 2, 0)
	require.Equal(t, 3, p.runs("script.log"))
}

func TestAScriptsVariablesStayOutOfTheReport(t *testing.T) {
	p := newProject(t)
	rig.WriteFile(t, p.path("suite"), "./paths careful; TOKEN=secret ./paths overwrite; exit", 0o644)
	failure := p.sweep("sh", "suite").Run(t).Report.Leaks[0].Injected
	require.Regexp(t, "^collect run --fail-allocation @[0-9a-f]{16} -- sh suite$", failure.Command)
	p.repeat(failure, "definite 24 1 in overwrite")
}

func TestEachRunGetsTheSameInput(t *testing.T) {
	t.Run("a file", func(t *testing.T) {
		p := newProject(t)
		rig.WriteFile(t, p.path("my input"), "go\n", 0o644)
		command := p.sweep("--jobs=2", "./paths", "input")
		command.Argv = append([]string{"sh", "-c", `exec "$@" <"my input"`, "sh"}, command.Argv...)
		result := command.Run(t)
		result.Expect(t, leakStatus, "definite 24 1 in overwrite")
		requireStacks(t, result, 2, 2, 0)
		p.repeat(result.Report.Leaks[0].Injected, "definite 24 1 in overwrite")
	})
	t.Run("a pipe", func(t *testing.T) {
		command := newProject(t).sweep("./paths", "input")
		command.Stdin = "go\n"
		result := command.Run(t)
		result.Expect(t, leakStatus, "definite 24 1 in overwrite")
		require.Contains(t, result.Report.Leaks[0].Injected.Command, "# with the same input")
	})
}

func TestACommandOfSeveralLinesIsRepeatedOnOne(t *testing.T) {
	p := newProject(t)
	failure := p.sweep("sh", "-c", "echo 'go' |\n./paths input; exit").Run(t).Report.Leaks[0].Injected
	require.NotContains(t, failure.Command, "\n")
	failure.Command = words.CommandLine([]string{testenv.Program(t, "bash"), "-c", failure.Command})
	p.repeat(failure, "definite 24 1 in overwrite")
}

func TestJobsChangeNoResult(t *testing.T) {
	p := newProject(t)
	failures := func(jobs string) (commands []string) {
		result := p.sweep("--jobs", jobs, "./paths", "overwrite", "forget", "recurse", "careful").Run(t)
		requireStacks(t, result, 10, 10, 0)
		for _, leak := range result.Report.Leaks {
			commands = append(commands, leak.Injected.Command)
		}
		return commands
	}
	alone := failures("1")
	require.Len(t, alone, 3)
	require.Equal(t, alone, failures("8"))
}

func TestASweepCanBeNarrowed(t *testing.T) {
	p := newProject(t)
	for flag, stacks := range map[string]int{
		"--function=overwrite": 2, "--function=for*": 4, "--function=main": 6,
		"--file=paths.c": 6, "--file=sweep/*.c": 6, "--file=c/sweep/": 6, "--file=aths.c": 0,
	} {
		requireStacks(t, p.sweep(flag, "./paths", "overwrite", "forget").Run(t), stacks, stacks, 0)
	}
}

func TestALimitMakesASweepIncomplete(t *testing.T) {
	p := newProject(t)
	result := p.sweep("--max-runs=1", "./paths", "careful", "overwrite").Succeed(t)
	requireStacks(t, result, 4, 1, 0)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
	require.Equal(t, model.Clean, p.sweep("--max-runs=2", "./paths", "careful").Succeed(t).Report.Verdict)

	result = p.sweep("--max-time=100ms", "--timeout=1h", "./paths", "hang").Succeed(t)
	requireStacks(t, result, 1, 0, 0)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
}

func TestAnInterruptKeepsWhatWasFound(t *testing.T) {
	interrupt := func(t *testing.T, scene string) rig.Result {
		p := newProject(t)
		sweep := p.sweep("--timeout=1h", "./paths", scene, "wait_for_signal").Start(t)
		isWaiting := func() bool { _, err := os.Stat(p.path("waiting")); return err == nil }
		require.Eventually(t, isWaiting, rig.Timeout, time.Millisecond)
		sweep.Signal(t, syscall.SIGINT)
		result := sweep.Wait(t)
		requireStacks(t, result, 3, 2, 0)
		require.Equal(t, "it was interrupted", result.Report.Sweep.Stopped)
		require.Empty(t, result.Report.Defects)
		return result
	}
	t.Run("a leak", func(t *testing.T) { interrupt(t, "overwrite").Expect(t, leakStatus, "definite 24 1 in overwrite") })
	t.Run("nothing", func(t *testing.T) {
		result := interrupt(t, "careful")
		require.Equal(t, syscall.SIGINT, result.Signal)
		require.Equal(t, model.Incomplete, result.Report.Verdict)
	})
}

func TestASweepLeavesNoCoreFiles(t *testing.T) {
	p := newProject(t)
	command := p.sweep("./paths", "crash", "give_up")
	command.Argv = append([]string{"sh", "-c", `ulimit -c "$(ulimit -Hc)"; exec "$@"`, "sh"}, command.Argv...)
	require.Equal(t, leakStatus, command.Run(t).Status)
	cores, err := filepath.Glob(p.path("core*"))
	require.NoError(t, err)
	require.Empty(t, cores)
}

func TestAProgramMayStillRaiseItsCoreLimit(t *testing.T) {
	p := newProject(t)
	hard := strings.TrimSpace(rig.Command{Argv: []string{"sh", "-c", "ulimit -Hc"}}.Succeed(t).Stdout)
	p.sweep("sh", "-ec", "ulimit -c "+hard+"; exec ./paths overwrite").Run(t).Expect(t, leakStatus, "definite 24 1 in overwrite")
}

func TestADaemonThatHangsIsKilled(t *testing.T) {
	p := newProject(t)
	result := p.sweep("./paths", "hang_as_daemon").Run(t)
	require.Equal(t, leakStatus, result.Status, result.Stderr)
	file, err := os.OpenFile(p.path("daemon"), os.O_WRONLY, 0)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	isUnlocked := func() bool {
		return syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}) == nil
	}
	require.Eventually(t, isUnlocked, rig.Timeout, time.Millisecond)
}

func TestATimeoutBeforeTheFailureIsNoHang(t *testing.T) {
	p := newProject(t)
	script := "if [ -e seen ]; then sleep 1000; fi; touch seen; exec ./paths loop"
	result := p.sweep("--timeout=200ms", "sh", "-c", script).Succeed(t)
	require.Equal(t, model.Incomplete, result.Report.Verdict)
	require.Contains(t, result.Report.Warnings[0], "raise --timeout")
}

func TestRunsUseUpNoDescriptors(t *testing.T) {
	command := newProject(t).sweep("./paths", "many")
	command.Argv = append([]string{"sh", "-c", `ulimit -n 128; exec "$@"`, "sh"}, command.Argv...)
	result := command.Succeed(t)
	requireStacks(t, result, 256, 256, 0)
	require.Zero(t, result.Report.Sweep.Unchecked)
}
