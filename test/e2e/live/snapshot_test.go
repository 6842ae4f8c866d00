package live

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/report"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func snapshot(t *testing.T, arguments ...string) rig.Result {
	t.Helper()
	testenv.PtraceChild(t)
	path := rig.Directory(t) + "/snapshot.json"
	command := collect(append([]string{"snapshot", "--report", "json=" + path}, arguments...)...)
	command.Report = path
	return command.Run(t)
}

func TestSnapshot(t *testing.T) {
	t.Parallel()
	program := compileServer(t)
	eachWay(t, func(t *testing.T, run way) {
		s := start(t, run(t, program).NeedsPtrace(t))
		s.do(t, "keep 300", "note 10")
		clean := snapshot(t, s.pid)
		clean.Expect(t, 0)
		require.Equal(t, model.Clean, clean.Report.Verdict)
		process := clean.Report.Processes[0]
		require.Equal(t, []any{s.pid, model.Running, true, uint64(301_000)}, []any{fmt.Sprint(process.PID), process.End, process.Scanned, process.ReachableBytes})
		require.Regexp(t, `^memtrack: PASS (?s:.*)Largest live sites(?s:.*)293 KiB in 300 blocks(?s:.*)> keep (?s:.*)1,000 B in 10 blocks(?s:.*)> note `, clean.Stdout)
		require.Empty(t, clean.Stderr)

		s.do(t, "lose 5")
		snapshot(t, s.pid).Expect(t, 23, "definite 120 5 in xmalloc")
		s.do(t, "lose 2")
		snapshot(t, s.pid).Expect(t, 23, "definite 168 7 in xmalloc")

		s.do(t, "lose 1")
		if end := s.finish(t); end.Report != nil {
			end.Expect(t, 23, "definite 192 8 in xmalloc")
		}
	})
}

func TestThreadsInsideReallocHideNoLeak(t *testing.T) {
	s := start(t, rig.Collect(t, rig.Compile(t, "live/resizers.c")))
	for range 5 {
		result := snapshot(t, s.pid)
		result.Expect(t, 23, "definite 1000 1 in lose")
		require.Empty(t, result.Report.Warnings)
	}
}

func TestSnapshotWritesEveryFormat(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)).NeedsPtrace(t))
	s.do(t, "keep 300", "lose 1")
	directory, arguments := rig.Directory(t), []string{"snapshot", s.pid, "--show", "all", "--inventory"}
	for _, format := range report.Formats() {
		arguments = append(arguments, "--report", fmt.Sprintf("%s=%s/%%p.%[1]s", format, directory))
	}
	require.Equal(t, rig.Result{Status: 23}, collect(arguments...).Run(t))
	read := func(format report.Format) string {
		return rig.ReadFile(t, fmt.Sprintf("%s/%s.%s", directory, s.pid, format))
	}
	for _, format := range report.Formats() {
		require.NotEmpty(t, read(format), format)
	}
	require.Contains(t, read(report.Text), "Largest live sites")
	require.Contains(t, read(report.Folded), "main;keep;xmalloc")
	p, err := profile.ParseData([]byte(read(report.Pprof)))
	require.NoError(t, err)
	require.EqualValues(t, 300_000, total(t, p, "inuse_space", "keep"))
	run := rig.ReadReport(t, directory+"/"+s.pid+".json")
	require.Equal(t, model.Reachable, run.Leaks[0].Kind)
	require.NotNil(t, run.Processes[0].Inventory)

	piped := collect("snapshot", s.pid, "--report", "json").Run(t)
	_, err = model.Read(strings.NewReader(piped.Stdout))
	require.NoError(t, err, "the text keeps out of a report on stdout")
	require.Contains(t, piped.Stderr, "FAIL")
}

func TestSnapshotFollowsTheCollectorsRules(t *testing.T) {
	t.Parallel()
	program := compileServer(t)
	lenient := start(t, rig.Collect(t, "--fail-on", "none", program))
	lenient.do(t, "lose 1")
	snapshot(t, lenient.pid).Expect(t, 0, "definite 24 1 in xmalloc")

	strict := start(t, rig.Collect(t, "--fail-on", "reachable", program))
	strict.do(t, "keep 1")
	snapshot(t, strict.pid).Expect(t, 23)

	other := start(t, rig.Collect(t, "--only", "/absent/*", program))
	other.do(t, "lose 1")
	result := snapshot(t, other.pid)
	result.Expect(t, 125)
	require.Contains(t, result.Stdout, "nothing was checked")
}

func TestTheCollectorsPidStandsForItsProgram(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)))
	s.do(t, "lose 1")
	snapshot(t, fmt.Sprint(s.PID)).Expect(t, 23, "definite 24 1 in xmalloc")
	require.Contains(t, topOnce(t, fmt.Sprint(s.PID)), "pid "+s.pid+",")
}

func TestSnapshotsDisturbNothing(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "live/waiters.c")
	for _, sample := range []string{"1", "256K"} {
		s := start(t, rig.Collect(t, "--sample", sample, program))
		for range 8 {
			result := snapshot(t, s.pid)
			result.Report.Leaks = lost(result.Report.Leaks)
			result.Expect(t, 0)
			require.True(t, result.Report.Processes[0].Scanned)
		}
		result := s.finish(t)
		require.Equal(t, "ready\nevery signal came\n", result.Stdout)
		require.Zero(t, result.Status, result.Stderr)
	}
}

// lost leaves out the blocks that a sampled run cannot judge.
func lost(leaks []model.Leak) (kept []model.Leak) {
	for _, leak := range leaks {
		if leak.Kind == model.Definite || leak.Kind == model.Indirect {
			kept = append(kept, leak)
		}
	}
	return kept
}

func TestSnapshotsAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)).NeedsPtrace(t))
	s.do(t, "grow", "lose 3")
	var all []*rig.Process
	for range 5 {
		all = append(all, collect("snapshot", s.pid).Start(t))
	}
	for _, one := range all {
		result := one.Wait(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Contains(t, result.Stdout, "1 leak, 72 B in 3 blocks")
	}
}

func awaitStop(t *testing.T, pid int) {
	t.Helper()
	eventually(t, func() (bool, string) { return proc.ReadStat(pid).State == 'T', "not stopped" })
}

func TestSnapshotLeavesAStoppedProcessStopped(t *testing.T) {
	t.Parallel()
	s := start(t, listen(t).track(t, compileServer(t)).NeedsPtrace(t))
	s.do(t, "lose 1")
	s.Signal(t, syscall.SIGSTOP)
	awaitStop(t, s.PID)
	snapshot(t, s.pid).Expect(t, 23, "definite 24 1 in xmalloc")
	awaitStop(t, s.PID)
	s.Signal(t, syscall.SIGCONT)
	s.do(t, "keep 1")
}

func TestWhatCannotBeReached(t *testing.T) {
	t.Parallel()
	program, l := compileServer(t), listen(t)
	untracked, gone, tracked := start(t, rig.Command{Argv: []string{program}}), start(t, l.track(t, program)), start(t, l.track(t, program))
	gone.finish(t)
	for _, command := range []string{"snapshot", "top"} {
		requireRefusal(t, collect(command, untracked.pid).Run(t), untracked.pid, "not tracked", "collect run")
		requireRefusal(t, collect(command, untracked.pid, "--socket", l.socket).Run(t), untracked.pid, "not track")
		requireRefusal(t, collect(command, gone.pid).Run(t), "no process", gone.pid)
		requireRefusal(t, collect(command, tracked.pid, "--socket", l.socket+"x").Run(t), l.socket+"x")
		for _, word := range []string{"server", "0", "99999999999"} {
			requireRefusal(t, collect(command, word).Run(t), word, "not a pid")
		}
		requireRefusal(t, collect(command, tracked.pid, tracked.pid).Run(t), "one pid")
	}
	requireRefusal(t, collect("snapshot").Run(t), "one pid")
	requireRefusal(t, collect("snapshot", tracked.pid, "--report", "json=/absent/x").Run(t), "/absent")
	l.Signal(t, syscall.SIGSTOP)
	awaitStop(t, l.PID)
	requireRefusal(t, collect("snapshot", tracked.pid).Run(t), "is stopped", "kill -CONT")
}

func TestAnotherUsersProcess(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	l := listen(t)
	s := start(t, l.track(t, compileServer(t)))
	for _, arguments := range [][]string{{"snapshot"}, {"top"}, {"snapshot", "--socket", l.socket}} {
		requireRefusal(t, collect(append(arguments, s.pid)...).Unprivileged().Run(t), "user")
	}
}

func TestASnapshotThatCannotStopTheProcessDoesNotPass(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)).NeedsPtrace(t))
	s.do(t, "keep 2", "lose 1")
	pid, err := strconv.Atoi(s.pid)
	require.NoError(t, err)
	// The test stands in for a debugger.
	debugger := proc.NewTracer()
	defer debugger.Release()
	_, err = debugger.Stop(pid)
	require.NoError(t, err)
	result := snapshot(t, s.pid)
	require.Equal(t, 125, result.Status, result.Stdout)
	require.Empty(t, lost(result.Report.Leaks))
	require.Regexp(t, `could not be stopped(?s:.*)> keep `, result.Stdout)
}
