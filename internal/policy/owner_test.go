package policy

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestPrefixesAreKnownByTheirMarks(t *testing.T) {
	base, p := t.TempDir(), newPolicy(t, Config{})
	for _, mark := range []string{"env/conda-meta", "env/envs/a/conda-meta", "brew/Cellar/sed/4.9/INSTALL_RECEIPT.json"} {
		require.NoError(t, os.MkdirAll(filepath.Join(base, mark), 0o755))
	}
	for path, own := range map[string]bool{
		"env/bin/sort": false, "env/lib/python3/x.so": false, "env/x86_64-conda-linux-gnu/bin/ld": false,
		"env/envs/a/bin/make": false, "brew/Cellar/sed/4.9/bin/sed": false,
		"env/app": true, "env/build/app": true, "env/conda-bld/app/work/bin/app": true, "env/envs/a/src/app/x.so": true,
		"env/build-linux-gcc/app": true, "env2/bin/app": true, "brew/Cellar/app/1/bin/app": true,
	} {
		assert.Equal(t, own, p.OwnsModule(filepath.Join(base, path)), path)
	}
	require.NoError(t, os.RemoveAll(base))
	assert.False(t, p.OwnsModule(base+"/env/bin/sort"), "a command may delete its environment before the verdict")
}

func TestWhoseLeakItIsInAHost(t *testing.T) {
	const ruby = "/usr/lib/libruby-3.1.so.3.1"
	through := func(module string, functions ...string) []model.Frame {
		return slices.Concat(frames(module, functions...), frames(extension, "f"), frames(sortExe, "main"))
	}
	heldByOwn := leakOf(1, model.Indirect, frames(sortExe, "main")...)
	heldByOwn.HeldByOwn = true
	for name, tc := range map[string]struct {
		leak model.Leak
		own  bool
	}{
		"the host's":              {leakOf(1, model.Definite, frames(sortExe, "main")...), false},
		"the module's":            {leakOf(1, model.Definite, through(libc)...), true},
		"through a library":       {leakOf(1, model.Definite, through(libc, "strdup")...), true},
		"ruby's object":           {leakOf(1, model.Definite, through(ruby, "", "rb_define_module")...), false},
		"ruby's allocator":        {leakOf(1, model.Definite, through(ruby, "", "ruby_xmalloc")...), true},
		"a tail call of it":       {leakOf(1, model.Definite, through(ruby, "")...), true},
		"held by the host's leak": {leakOf(1, model.Indirect, through(libc)...), false},
		"held by the user's leak": {heldByOwn, true},
	} {
		run := judged(t, &model.Run{Processes: []model.Process{changed(root(sortExe), extended)}, Leaks: []model.Leak{tc.leak}})
		assert.Equal(t, tc.own, run.Leaks[0].Gating, name)
	}
}

func TestWhichDeathsAreTests(t *testing.T) {
	by := func(signal syscall.Signal) func(*model.Process) {
		return func(p *model.Process) { p.End, p.Signal, p.Scanned = model.Signaled, int(signal), false }
	}
	rerun := func(p *model.Process) { p.Argv = []string{app, "--gtest_internal_run_death_test=a.cc|1|0|4"} }
	googleTest := changed(root(app), func(p *model.Process) { p.ForkedDeathTests = true })
	failed := changed(root(makeExe), func(p *model.Process) { p.Status = new(2) })
	aborted, fork := by(syscall.SIGABRT), changed(child(2, 1, app), forked)
	for name, tc := range map[string]struct {
		parent, child model.Process
		deathTest     bool
		verdict       model.Verdict
	}{
		"GoogleTest's fork":        {googleTest, changed(fork, killed), true, model.Clean},
		"GoogleTest's rerun":       {root(app), changed(child(2, 1, app), rerun, aborted), true, model.Clean},
		"killed with GoogleTest":   {changed(googleTest, killed), changed(fork, killed), false, model.Incomplete},
		"another fork aborts":      {root(app), changed(fork, aborted), true, model.Incomplete},
		"an unknown signal":        {root(app), changed(fork, by(0)), true, model.Incomplete},
		"a worker is told to stop": {root(app), changed(fork, by(syscall.SIGTERM)), false, model.Incomplete},
		"a crash fails the suite":  {failed, changed(child(2, 1, app), aborted), false, model.Incomplete},
	} {
		run := &model.Run{Processes: []model.Process{tc.parent, tc.child}}
		judgedBy(t, Config{FailKinds: noKinds}, run)
		assert.Equal(t, tc.deathTest, run.Processes[1].DeathTest, name)
		assert.Equal(t, tc.verdict, run.Verdict, name)
	}
}
