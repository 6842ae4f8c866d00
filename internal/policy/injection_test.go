package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
)

func injectionIn(function string) *model.Injection {
	return &model.Injection{Thread: 1, Allocation: 3, Stack: append([]model.Frame{malloc}, frames(app, function, "main")...)}
}

func injected(p *model.Process) { p.Injected = injectionIn("grow") }
func aborted(p *model.Process)  { p.End, p.Signal = model.Signaled, int(syscall.SIGABRT) }
func crashed(p *model.Process) {
	p.End, p.Signal, p.Scanned = model.Signaled, int(syscall.SIGSEGV), false
}

func fatalOf(kind model.DefectKind, process int, stack ...model.Frame) model.Defect {
	common := model.CommonFields{Process: process, Stack: stack, Injected: injectionIn("grow")}
	return model.Defect{Kind: kind, Count: 1, CommonFields: common}
}

// sweepOf has a plain run, and a later one that is process 2.
func sweepOf(changes ...func(*model.Process)) *model.Run {
	later := changed(root(app), injected, func(p *model.Process) { p.ID, p.PID, p.Swept = 2, 200, true })
	return &model.Run{SampleInterval: 1, Sweep: &model.Sweep{}, Processes: []model.Process{root(app), changed(later, changes...)}}
}

// faultySweep has a leak, a crash, and a hang that has no stack.
func faultySweep() *model.Run {
	run := sweepOf()
	run.Leaks = []model.Leak{leakOf(2, model.Definite, frames(app, "open", "main")...)}
	run.Leaks[0].Injected = injectionIn("grow")
	run.Defects = []model.Defect{fatalOf(model.Crash, 2, frames(app, "fill", "main")...), fatalOf(model.Hang, 2)}
	return run
}

func TestCrashesAndHangsAlwaysGate(t *testing.T) {
	for _, kind := range []model.DefectKind{model.Crash, model.Hang} {
		run := runWith(changed(root(app), injected, crashed), fatalOf(kind, 1, frames(app, "fill")...))
		judgedBy(t, Config{FailKinds: noKinds}, run)
		assert.Equal(t, model.Leaks, run.Verdict, kind)
		assert.Empty(t, run.Warnings, kind)
	}
}

func TestAHangWithoutAStackGoesByTheFailedAllocation(t *testing.T) {
	other := fatalOf(model.Hang, 1)
	other.Injected = injectionIn("other")
	run := judged(t, runWith(changed(root(sortExe), extended), fatalOf(model.Hang, 1), other))
	assert.True(t, run.Defects[0].Gating)
	assert.NotEqual(t, run.Defects[0].Fingerprint, run.Defects[1].Fingerprint)
}

func TestOnlyASureDeathTestExcusesACrash(t *testing.T) {
	for _, isGoogleTest := range []bool{true, false} {
		run := runWith(root(app), fatalOf(model.Crash, 2, frames(app, "die")...), fatalOf(model.WildAccess, 2, frames(app, "die")...))
		run.Processes[0].ForkedDeathTests = isGoogleTest
		run.Processes = append(run.Processes, changed(child(2, 1, app), forked, injected, crashed))
		for _, d := range judgedBy(t, strict, run).Defects {
			assert.Equal(t, !isGoogleTest, d.Gating, d.Kind)
		}
	}
}

func TestADeathTestThatWasScannedAsItDiedHasNoLeaks(t *testing.T) {
	for _, end := range []func(*model.Process){aborted, crashed} {
		run := sweepOf()
		run.Processes[0].ForkedDeathTests = true
		run.Processes = append(run.Processes, changed(child(3, 1, app), forked, end, func(p *model.Process) { p.Scanned = true }))
		run.Leaks = []model.Leak{leakOf(3, model.Definite, frames(app, "die")...)}
		assert.Equal(t, model.Clean, judged(t, run).Verdict)
	}
}

func TestAnAbortAfterAFailureIsAsGoodAsAnExit(t *testing.T) {
	run := judged(t, runWith(changed(root(app), injected, aborted)))
	assert.Equal(t, model.Clean, run.Verdict)
	assert.Empty(t, run.Warnings)
	assert.Equal(t, model.Incomplete, judged(t, runWith(changed(root(app), aborted))).Verdict, "nothing failed")
	assert.Equal(t, model.Incomplete, judged(t, runWith(changed(root(app), injected, killed, aborted))).Verdict, "no scan")
}

func TestSweptProcessesSayNothingOfTheCommand(t *testing.T) {
	large := func(p *model.Process) { p.PeakBytes = 100 }
	for _, end := range []func(*model.Process){killed, running, faulty, lossy, large} {
		run := sweepOf(end)
		run.Sweep.Unreached = 1
		judgedBy(t, Config{MaxPeak: new(uint64(10))}, run)
		assert.Equal(t, model.Clean, run.Verdict)
		assert.Empty(t, run.Warnings)
		assert.Empty(t, run.FailedCommands())
	}
}

func TestASweepThatStoppedIsIncompleteUnlessItFails(t *testing.T) {
	for run, want := range map[*model.Run]model.Verdict{sweepOf(): model.Incomplete, faultySweep(): model.Leaks} {
		run.Sweep.Stopped = "it was interrupted"
		assert.Equal(t, want, judged(t, run).Verdict)
	}
}

func TestTheFailedAllocationIsMarkedInACopy(t *testing.T) {
	run := faultySweep()
	shared := run.Processes[1].Injected
	run.Leaks[0].Injected = shared
	judged(t, run)
	assert.True(t, run.Processes[1].Injected.Stack[1].Own)
	assert.True(t, run.Leaks[0].Injected.Stack[1].Own)
	assert.Equal(t, injectionIn("grow"), shared)
}

func TestABaselineKeepsErrorPathsApart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline")
	plainLeakIn := func(function string) *model.Run {
		run := runWith(root(app))
		run.Leaks = []model.Leak{leakOf(1, model.Definite, frames(app, function, "main")...)}
		return run
	}
	sweep := faultySweep()
	abandoned := leakOf(2, model.Definite, frames(app, "test", "main")...)
	abandoned.SuppressedBy = model.AbandonedByTest
	sweep.Leaks = append(sweep.Leaks, abandoned)
	for _, run := range []*model.Run{plainLeakIn("old"), sweep} {
		writing := Config{WriteBaseline: path}
		require.NoError(t, newPolicy(t, writing).SaveBaseline(judgedBy(t, writing, run)))
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(text), " injected\n"))
	assert.NotContains(t, string(text), " at test ")

	stopped, narrowed := sweepOf(), sweepOf()
	stopped.Sweep.Stopped, narrowed.Sweep.Narrowed = "it was interrupted", true
	one := faultySweep()
	one.Sweep, one.Defects, one.Processes = nil, nil, []model.Process{changed(one.Processes[1], func(p *model.Process) { p.Swept = false })}
	for name, tc := range map[string]struct {
		run     *model.Run
		verdict model.Verdict
		unmet   []string
	}{
		"the same sweep":              {faultySweep(), model.Clean, nil},
		"a clean sweep":               {sweepOf(), model.Clean, []string{"fill", "grow", "open"}},
		"a stopped sweep":             {stopped, model.Incomplete, nil},
		"a narrowed sweep":            {narrowed, model.Clean, nil},
		"one of its runs":             {one, model.Clean, nil},
		"the same plain run":          {plainLeakIn("old"), model.Clean, nil},
		"its leak on the normal path": {plainLeakIn("open"), model.Leaks, []string{"old"}},
	} {
		judgedBy(t, Config{Baseline: path}, tc.run)
		assert.Equal(t, tc.verdict, tc.run.Verdict, name)
		assert.ElementsMatch(t, tc.unmet, lists.Map(tc.run.UnmetBaseline, func(e model.BaselineRef) string { return e.Functions[0] }), name)
	}
}

func suppressing(t *testing.T, text string) Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "supp")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return Config{Suppressions: []string{path}, UnusedSuppressions: true}
}

func TestSuppressionsOfCrashesAndHangs(t *testing.T) {
	found := judged(t, faultySweep())
	for text, want := range map[string][]model.DefectKind{
		"crash:fill":                         {model.Hang},
		"hang:^grow$":                        {model.Crash},
		"leak:main\nhang:fill\ncrash:grow":   {model.Crash, model.Hang},
		"hang:libmemtrack":                   {model.Crash, model.Hang},
		suppress.Generate(&found.Defects[0]): {model.Hang},
		suppress.Generate(&found.Defects[1]): {model.Crash},
	} {
		run := judgedBy(t, suppressing(t, text), faultySweep())
		gating := slices.DeleteFunc(run.Defects, func(d model.Defect) bool { return !d.Gating })
		assert.Equal(t, want, lists.Map(gating, func(d model.Defect) model.DefectKind { return d.Kind }), text)
	}

	run := runWith(changed(root(app), injected, crashed), fatalOf(model.Crash, 1, frames(app, "fill")...))
	judgedBy(t, suppressing(t, "crash:fill"), run)
	assert.Equal(t, model.Incomplete, run.Verdict)
	assert.Equal(t, []string{"app (pid 100) ended in a crash, so it was not fully checked"}, run.Warnings)
}

func TestOnlyASweepCallsTheSuppressionsOfErrorPathsUnused(t *testing.T) {
	config := suppressing(t, "crash:f\nleak:g\n"+suppress.Generate(&judged(t, faultySweep()).Leaks[0]))
	assert.Len(t, judgedBy(t, config, sweepOf()).UnusedSuppressions, 3)
	unused := judgedBy(t, config, runWith(root(app))).UnusedSuppressions
	require.Len(t, unused, 1)
	assert.Equal(t, "leak:g", unused[0].Name)
}
