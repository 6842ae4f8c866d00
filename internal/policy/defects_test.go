package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

var strict = Config{FailChecks: model.Checks(), Guards: true}

func defectOf(kind model.DefectKind, hook string, callers ...[]model.Frame) model.Defect {
	stack := append(frames(malloc.Module, hook), slices.Concat(callers...)...)
	return model.Defect{Kind: kind, Count: 1, CommonFields: model.CommonFields{Process: 1, Stack: stack}}
}

func runWith(process model.Process, defects ...model.Defect) *model.Run {
	process.Guards = &model.GuardCounts{}
	return &model.Run{SampleInterval: 1, Processes: []model.Process{process}, Defects: defects}
}

func TestAResourceIsTheUsersOnlyIfTheyAskedForIt(t *testing.T) {
	const cxx, zlib = "/usr/lib/libstdc++.so.6", "/usr/lib/libz.so.1"
	for name, tc := range map[string]struct {
		between []model.Frame
		own     bool
	}{
		"directly":      {nil, true},
		"fopen":         {frames(libc, "_IO_file_open", "_IO_new_fopen"), true},
		"std::ofstream": {frames(cxx, "std::__basic_file<char>::open", "std::basic_filebuf<char>::open"), true},
		"syslog":        {frames(libc, "openlog_internal", "syslog"), false},
		"NSS":           {frames(libc, "fopen64", "getpwnam"), false},
		"a locale":      {slices.Concat(frames(libc, "newlocale"), frames(cxx, "std::locale::locale")), false},
		"a library":     {frames(zlib, "init"), false},
	} {
		run := judgedBy(t, strict, runWith(root(app), defectOf(model.OpenDescriptor, "open", tc.between, frames(app, "main"))))
		assert.Equal(t, tc.own, run.Defects[0].Gating, name)
		assert.Equal(t, tc.own, run.Verdict == model.Leaks, name)
	}
}

func TestAMisuseIsTheUsersIfAnyStackIs(t *testing.T) {
	foreign := defectOf(model.DoubleFree, "free", frames(sortExe, "main"))
	own := foreign
	own.FreedStack = slices.Concat(frames(malloc.Module, "free"), frames(extension, "drop"))
	run := judgedBy(t, strict, runWith(changed(root(sortExe), extended), foreign, own))
	assert.False(t, run.Defects[0].Gating)
	assert.True(t, run.Defects[1].Gating)
	assert.True(t, run.Defects[1].FreedStack[1].Own)
}

func TestOnlyMisuseGatesInAProcessThatDidNotExit(t *testing.T) {
	for _, end := range []func(*model.Process){killed, running} {
		for kind, gates := range map[model.DefectKind]bool{model.DoubleFree: true, model.OpenDescriptor: false, model.UnjoinedThread: false} {
			run := judgedBy(t, strict, runWith(changed(root(app), end), defectOf(kind, "f", frames(app, "main"))))
			assert.Equal(t, gates, run.Verdict == model.Leaks, kind)
		}
	}
}

func TestEachWordGatesItsOwnKinds(t *testing.T) {
	for _, check := range model.Checks() {
		all := lists.Map(model.DefectKinds(), func(kind model.DefectKind) model.Defect { return defectOf(kind, "f", frames(app, "main")) })
		fingerprints := map[string]bool{}
		for _, d := range judgedBy(t, Config{FailChecks: []model.Check{check}}, runWith(root(app), all...)).Defects {
			assert.Equal(t, d.Check() == check || d.Check().IsFatal(), d.Gating, "%s under %s", d.Kind, check)
			fingerprints[d.Fingerprint] = true
		}
		assert.Len(t, fingerprints, len(all))
	}
}

func TestDeathTestsExcuseDefects(t *testing.T) {
	for _, isGoogleTest := range []bool{true, false} {
		run := runWith(root(app), defectOf(model.DoubleFree, "free", frames(app, "die")), defectOf(model.WildAccess, "f", frames(app, "die")))
		run.Processes[0].ForkedDeathTests = isGoogleTest
		run.Processes = append(run.Processes, changed(child(2, 1, app), forked, killed, func(p *model.Process) { p.Signal = 11 }))
		run.Defects[0].Process, run.Defects[1].Process = 2, 2
		judgedBy(t, strict, run)
		assert.Equal(t, !isGoogleTest, run.Defects[0].Gating)
		assert.False(t, run.Defects[1].Gating)
	}
}

func TestABaselineKnowsDefectsByKindAndRoute(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline")
	known := func() *model.Run {
		run := runWith(root(app), defectOf(model.DoubleFree, "free", frames(app, "drop", "main")),
			defectOf(model.Overflow, "memcpy", frames(app, "fill", "main")))
		run.Defects = append(run.Defects, model.Defect{Kind: model.Underflow, Count: 1, CommonFields: model.CommonFields{Process: 1}})
		return run
	}
	config := strict
	config.WriteBaseline = path
	written := judgedBy(t, config, known())
	require.Equal(t, model.Clean, written.Verdict)
	require.NoError(t, newPolicy(t, config).SaveBaseline(written))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(text), "finding "+written.Defects[0].Fingerprint+" double-free ")
	assert.Equal(t, 3, strings.Count(string(text), " count 1 in app\n"))

	config.WriteBaseline, config.Baseline, config.BaselineCounts = "", path, true
	for name, tc := range map[string]struct {
		change func(*model.Run)
		want   model.Verdict
	}{
		"the same":       {func(*model.Run) {}, model.Clean},
		"another kind":   {func(r *model.Run) { r.Defects[0].Kind = model.InvalidFree }, model.Leaks},
		"another caller": {func(r *model.Run) { r.Defects[0].Stack[2].Function = "other" }, model.Leaks},
		"more often":     {func(r *model.Run) { r.Defects[0].Count = 2 }, model.Leaks},
		"a leak there":   {func(r *model.Run) { r.Leaks = []model.Leak{leakOf(1, model.Definite, frames(app, "drop", "main")...)} }, model.Leaks},
	} {
		run := known()
		tc.change(run)
		assert.Equal(t, tc.want, judgedBy(t, config, run).Verdict, name)
	}

	assert.Len(t, judgedBy(t, config, runWith(root(app))).UnmetBaseline, 3)
	unmet := judgedBy(t, Config{Baseline: path}, runWith(root(app))).UnmetBaseline
	require.Len(t, unmet, 1, "a run without guards cannot meet a bad access")
	assert.Equal(t, model.DoubleFree, unmet[0].Kind)
}
