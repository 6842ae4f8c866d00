package rerun

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestTheResultsAreTheFirstRuns(t *testing.T) {
	p := newDebuggedProject(t)
	result := p.explain("--record", "run.mtrk", "./runs", "say", "shift", "one", "exit").Run(t)
	require.Equal(t, []string{"one"}, losses(t, result))
	require.Equal(t, 3, result.Status)
	require.Equal(t, "to stdout\n", result.Stdout)
	require.Equal(t, 1, strings.Count(result.Stderr, "to stderr"))
	require.Equal(t, 1, strings.Count(result.Stderr, "memtrack:"))
	require.Len(t, result.Report.Processes, 1)
	require.Less(t, result.Report.Processes[0].Allocations, uint64(100))

	recorded := p.in(rig.Subcommand("report", "--report", "json=saved.json", "run.mtrk"))
	recorded.Report = p.path("saved.json")
	saved := recorded.Run(t)
	require.Equal(t, result.Report.Processes[0].Allocations, saved.Report.Processes[0].Allocations)
	require.Equal(t, []string{"one"}, losses(t, saved))
}

func TestNothingRunsAgainWithoutAGatingLeak(t *testing.T) {
	p := newProject(t)
	p.explain("./runs", "say").Succeed(t)
	p.explain("--fail-on", "none", "./runs", "one").Succeed(t)
	rig.WriteFile(t, p.path("known.supp"), "leak:lose_six\n", 0o644)
	p.explain("--suppressions", "known.supp", "./runs", "six").Succeed(t)
	require.Equal(t, map[string]int{"say": 1, "one": 1, "six": 1}, p.runs())
}

func TestTheVariableAsksToo(t *testing.T) {
	p := newDebuggedProject(t)
	requireLosses(t, p.in(rig.Collect(t, "./runs", "one")).With("MEMTRACK_EXPLAIN=1").Run(t), "one")
}

func TestRefusedPtrace(t *testing.T) {
	p := newProject(t)
	command := p.script("./runs six; ./runs live; ./runs one; ./runs roam")
	command.Argv = append([]string{rig.Compile(t, "hosts/deny.c"), "ptrace"}, command.Argv...)
	requireUnknown(t, command.Run(t), 9, `ptrace was refused \(operation not permitted\)`)
	total := 0
	for _, runs := range p.runs() {
		total += runs
	}
	require.Equal(t, 5+2, total, "two refusals end the reruns")
}

func TestRefusedWatchpoints(t *testing.T) {
	p := newDebuggedProject(t)
	command := p.explain("./runs", "six")
	command.Argv = append([]string{rig.Compile(t, "hosts/deny.c"), "watchpoints"}, command.Argv...)
	requireUnknown(t, command.Run(t), 6, `a hardware watchpoint was refused \(input/output error\)`)
}

// awaitHang returns the pid of a rerun that has begun to hang.
func awaitHang(t *testing.T, p project) (pid int) {
	t.Helper()
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(p.path("hanging"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	}, rig.Timeout, time.Millisecond)
	return pid
}

func TestAnInterruptKeepsTheFirstRunsReport(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newDebuggedProject(t)
			running := p.script("./runs live say; echo | ./runs six hang").Start(t)
			hanging := awaitHang(t, p)
			running.Signal(t, signal)
			result := running.Wait(t)
			const cut = "unknown: --explain was interrupted"
			requireLosses(t, result, "among live", cut, cut, cut, cut, cut, cut)
			requireEnded(t, hanging)
		})
	}
}

func TestAProgramIsRunAtMost16MoreTimes(t *testing.T) {
	p := newDebuggedProject(t)
	const leaks, explained = 70, 64
	source := "#include <stdio.h>\n#include <stdlib.h>\nvoid *volatile held;\n"
	calls := `FILE *log = fopen(getenv("RUNS"), "a"); fputs("many\n", log); fclose(log);`
	for i := range leaks {
		source += fmt.Sprintf("void lose%d(void) { held = malloc(%d); held = 0; }\n", i, i+1)
		calls += fmt.Sprintf("lose%d();\n", i)
	}
	rig.WriteFile(t, p.path("many.c"), source+"int main(void) {"+calls+"}", 0o644)
	p.in(rig.Command{Argv: []string{"gcc", "-g", "-o", "many", "many.c"}}).Succeed(t)
	result := p.explain("./many").Run(t)
	require.Len(t, result.Report.Leaks, leaks)
	// The largest come first.
	for _, leak := range result.Report.Leaks[:explained] {
		require.Equal(t, leak.Stack[1].Function, rig.OwnFunction(leak.LostAt.Stack))
	}
	for _, leak := range result.Report.Leaks[explained:] {
		require.Contains(t, leak.LostAt.Reason, "at most 16 more times")
	}
	require.Equal(t, map[string]int{"many": 17}, p.runs())
}

func TestARerunThatHangsIsStopped(t *testing.T) {
	testenv.Slow(t)
	p := newDebuggedProject(t)
	result := p.explain("./runs", "one", "hang").Run(t)
	requireUnknown(t, result, 1, "the rerun was stopped after")
	require.False(t, proc.Alive(awaitHang(t, p)))
}

func TestAStopDoesNotCountAgainstARerunsTime(t *testing.T) {
	testenv.Slow(t)
	p := newDebuggedProject(t)
	start := time.Now()
	running := p.explain("./runs", "wait", "one").Start(t)
	awaitHang(t, p)
	running.Signal(t, syscall.SIGSTOP)
	// This is longer than the rerun's limit, since the first run is over.
	time.Sleep(10*time.Second + 10*time.Since(start))
	running.Signal(t, syscall.SIGCONT)
	rig.WriteFile(t, p.path("go"), "", 0o644)
	requireLosses(t, running.Wait(t), "one")
}

func TestWhereItCannotWork(t *testing.T) {
	p := newProject(t)
	for message, command := range map[string]rig.Command{
		"leave out --sample":                         p.explain("--sample", "64K", "./runs", "one"),
		"--break-at needs another":                   p.explain("--break-at", "1", "./runs", "one"),
		"only `collect run` and `collect sweep` can": p.in(rig.Subcommand("listen", "--explain")),
	} {
		result := command.Run(t)
		require.Equal(t, 125, result.Status)
		require.Contains(t, result.Stderr, message)
	}
	require.Empty(t, p.runs())

	alone := p.in(rig.Alone(t, "./runs", "one")).With("MEMTRACK_EXPLAIN=1").Run(t)
	require.Equal(t, model.Leaks, alone.Report.Verdict)
	require.Contains(t, alone.Stderr, "MEMTRACK_EXPLAIN has no effect with the library alone")
	require.Equal(t, map[string]int{"one": 1}, p.runs())
}
