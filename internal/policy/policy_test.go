package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
)

const (
	app       = "/src/app"
	extension = "/src/ext.so"
	libc      = "/usr/lib/libc.so.6"
	sortExe   = "/usr/bin/sort"
	makeExe   = "/usr/bin/make"
)

var malloc = model.Frame{Function: "malloc", Module: "/opt/lib/libmemtrack.so"}

// noKinds is --fail-on none.
var noKinds = []model.Kind{}

// newPolicy fails on lost blocks, as an exact run does, unless the config names other kinds.
func newPolicy(t *testing.T, config Config) *Policy {
	t.Helper()
	if config.FailKinds == nil {
		config.FailKinds = []model.Kind{model.Definite, model.Indirect}
	}
	p, err := New(config)
	require.NoError(t, err)
	return p
}

func judgedBy(t *testing.T, config Config, run *model.Run) *model.Run {
	t.Helper()
	newPolicy(t, config).Judge(run, Run)
	return run
}

func judged(t *testing.T, run *model.Run) *model.Run {
	t.Helper()
	return judgedBy(t, Config{}, run)
}

func root(exe string) model.Process {
	return model.Process{ID: 1, PID: 100, Exe: exe, Modules: []string{exe, libc, malloc.Module}, Root: true, End: model.Exited, Scanned: true}
}

func child(id, parent int, exe string) model.Process {
	process := root(exe)
	process.ID, process.Parent, process.PID, process.Root = id, &parent, 100+id, false
	return process
}

func changed(process model.Process, changes ...func(*model.Process)) model.Process {
	for _, change := range changes {
		change(&process)
	}
	return process
}

func killed(p *model.Process)   { p.End, p.Signal, p.Scanned = model.Signaled, 9, false }
func running(p *model.Process)  { p.End, p.Scanned = model.Running, false }
func execed(p *model.Process)   { p.End, p.Scanned = model.Execed, false }
func forked(p *model.Process)   { p.Forked = true }
func faulty(p *model.Process)   { p.Fault, p.Scanned = "it has a malloc of its own", false }
func lossy(p *model.Process)    { p.DroppedEvents = 5 }
func asRoot(p *model.Process)   { p.Root, p.PID = true, 100 }
func extended(p *model.Process) { p.Modules = append(p.Modules, extension) }

func frames(module string, functions ...string) []model.Frame {
	var stack []model.Frame
	for i, function := range functions {
		stack = append(stack, model.Frame{Function: function, Module: module, Address: model.Address(0x1000 + i)})
	}
	return stack
}

func leakOf(process int, kind model.Kind, callers ...model.Frame) model.Leak {
	return model.Leak{Process: process, Kind: kind, Bytes: 8, Blocks: 1, Stack: append([]model.Frame{malloc}, callers...)}
}

func TestOwnsModule(t *testing.T) {
	for _, tc := range []struct {
		config       Config
		own, foreign []string
	}{{
		own: []string{app, "/usr/local/bin/x", "/opt/gcc/bin/gcc", "/usrs/x", "/binary/x", "/libtest", "/home/usr/lib/x.so"},
	}, {
		own: []string{"/usr/src/app/x", "/libfoo/x", "/library/lib/x.so", "/nix/x", "/snapshots/x", "/opt/rhino/x", "/src/Cellar/a/1/x"},
		foreign: []string{
			"/nix/store/a-sed/bin/sed", "/gnu/store/a-sed/bin/sed", "/snap/cmake/1/bin/cmake", "/opt/rh/gcc-toolset-13/root/usr/bin/gcc",
			"/opt/hostedtoolcache/Python/3/x64/bin/python", "/home/linuxbrew/.linuxbrew/bin/x", "/home/me/.linuxbrew/bin/x", "/libx32/x.so",
		},
	}, {
		config: Config{Only: []string{"/nix/store/*-app/*"}}, own: []string{"/nix/store/a-app/bin/app"}, foreign: []string{"/usr/src/x"},
	}, {
		foreign: []string{libc, "/usr/locale/x", "/bin/sh", "/sbin/x", "/lib/x.so", "/lib64/ld.so", "/opt/libmemtrack.so.1", "", "[vdso]"},
	}, {
		config: Config{Only: []string{"*"}}, own: []string{app, libc}, foreign: []string{malloc.Module, ""},
	}, {
		config: Config{Only: []string{"/nowhere/*", "*/libc.so*"}, Skip: []string{"*/third_party/*"}},
		own:    []string{"/nowhere/a/b", libc}, foreign: []string{app, "/nowhere/third_party/z.so"},
	}} {
		p := newPolicy(t, tc.config)
		for _, path := range slices.Concat(tc.own, tc.foreign) {
			assert.Equal(t, slices.Contains(tc.own, path), p.OwnsModule(path), "%q under %q", path, tc.config.Only)
		}
	}
}

func TestVerdictAndStatus(t *testing.T) {
	type processes = []model.Process
	underMake := func(process model.Process) processes {
		return processes{root(makeExe), changed(child(2, 1, makeExe), forked, execed), process}
	}
	lostIn := func(process int, module string) []model.Leak {
		return []model.Leak{leakOf(process, model.Definite, frames(module, "f")...)}
	}
	ofKind := func(kind model.Kind) []model.Leak { return []model.Leak{leakOf(1, kind, frames(app, "f")...)} }
	for name, tc := range map[string]struct {
		config             Config
		sample             uint64
		processes          processes
		leaks              []model.Leak
		verdict            model.Verdict
		status, rootStatus int
		problem            string
	}{
		"clean":                   {processes: processes{root(app)}, verdict: model.Clean},
		"a leak":                  {processes: processes{root(app)}, leaks: lostIn(1, app), verdict: model.Leaks, status: 23, rootStatus: 23},
		"libc's in our program":   {processes: processes{root(app)}, leaks: lostIn(1, libc), verdict: model.Leaks, status: 23, rootStatus: 23},
		"possible":                {processes: processes{root(app)}, leaks: ofKind(model.Possible), verdict: model.Clean},
		"possible, asked for":     {config: Config{FailKinds: []model.Kind{model.Possible}, ErrorExitCode: new(3)}, processes: processes{root(app)}, leaks: ofKind(model.Possible), verdict: model.Leaks, status: 3, rootStatus: 3},
		"sampled":                 {config: Config{FailKinds: noKinds}, sample: 4096, processes: processes{root(app)}, leaks: lostIn(1, app), verdict: model.Clean},
		"make's own":              {processes: underMake(child(3, 2, app)), leaks: lostIn(1, makeExe), verdict: model.Clean},
		"an extension's":          {processes: underMake(changed(child(3, 2, sortExe), extended)), leaks: lostIn(3, extension), verdict: model.Leaks, status: 23, rootStatus: 23},
		"its interpreter's":       {processes: underMake(changed(child(3, 2, sortExe), extended)), leaks: lostIn(3, sortExe), verdict: model.Clean},
		"a host's own":            {processes: processes{changed(root(sortExe), extended)}, leaks: lostIn(1, sortExe), verdict: model.Clean},
		"a host's extension":      {processes: processes{changed(root(sortExe), extended)}, leaks: lostIn(1, extension), verdict: model.Leaks, status: 23, rootStatus: 23},
		"a lone system program":   {processes: processes{root(sortExe)}, leaks: lostIn(1, sortExe), verdict: model.Leaks, status: 23},
		"a lone program's fork":   {processes: processes{root(sortExe), changed(child(2, 1, sortExe), forked)}, leaks: lostIn(2, sortExe), verdict: model.Leaks, status: 23},
		"a lone program by exec":  {processes: processes{changed(root("/usr/bin/env"), execed), changed(child(2, 1, sortExe), asRoot)}, leaks: lostIn(2, sortExe), verdict: model.Leaks, status: 23},
		"a script's last command": {processes: processes{changed(root("/bin/sh"), execed), child(2, 1, app), changed(child(3, 1, sortExe), asRoot)}, leaks: lostIn(3, sortExe), verdict: model.Clean},
		"lone, but not in --only": {config: Config{Only: []string{"/src/*"}}, processes: processes{root(sortExe)}, verdict: model.Error, status: 125, problem: "no process matched --only"},
		"only system programs":    {processes: underMake(child(3, 2, sortExe)), verdict: model.Error, status: 125, problem: "no process of yours ran"},
		"the same, not gating":    {config: Config{FailKinds: noKinds}, processes: underMake(child(3, 2, sortExe)), verdict: model.Clean},
		"an unseen program":       {processes: underMake(model.Process{})[:2], verdict: model.Error, status: 125, problem: "no process of yours ran"},
		"nothing reported":        {verdict: model.Error, status: 125, problem: "no program reported"},
		"never scanned":           {processes: processes{changed(root(app), execed), changed(child(2, 1, makeExe), asRoot), child(3, 2, sortExe)}, verdict: model.Error, status: 125, problem: "no process of yours was scanned"},
		"the root killed":         {processes: processes{changed(root(app), killed)}, leaks: ofKind(model.Unfreed), verdict: model.Incomplete, problem: "app (pid 100) was killed by SIGKILL"},
		"killed, asked for":       {config: Config{FailKinds: []model.Kind{model.Unfreed}}, processes: processes{changed(root(app), killed)}, leaks: ofKind(model.Unfreed), verdict: model.Leaks, status: 23, rootStatus: 23, problem: "was killed"},
		"a server left running":   {processes: processes{root(app), changed(child(2, 1, app), running)}, verdict: model.Incomplete, problem: "app (pid 102) was still running"},
		"sort killed":             {processes: processes{root(app), changed(child(2, 1, sortExe), killed)}, verdict: model.Clean},
		"a fork on its way":       {processes: processes{root(app), changed(child(2, 1, app), forked, execed, faulty, lossy)}, verdict: model.Clean},
		"a fault of ours":         {processes: processes{changed(root(app), faulty)}, verdict: model.Error, status: 125, problem: "malloc of its own"},
		"a fault of the root":     {processes: processes{changed(root(makeExe), faulty), child(2, 1, app)}, verdict: model.Error, status: 125, problem: "malloc of its own"},
		"a fault of sort":         {processes: processes{root(app), changed(child(2, 1, sortExe), faulty)}, verdict: model.Clean},
		"lost events":             {processes: processes{changed(root(app), lossy)}, verdict: model.Error, status: 125, problem: "lost 5 of its allocation events"},
		"lost events and a leak":  {processes: processes{changed(root(app), lossy)}, leaks: lostIn(1, app), verdict: model.Leaks, status: 23, rootStatus: 23, problem: "lost 5"},
		"lost samples":            {config: Config{FailKinds: noKinds}, sample: 4096, processes: processes{changed(root(app), lossy)}, verdict: model.Clean, problem: "dropped 5 of its samples"},
	} {
		t.Run(name, func(t *testing.T) {
			run := judgedBy(t, tc.config, &model.Run{SampleInterval: tc.sample, Processes: tc.processes, Leaks: tc.leaks})
			p := newPolicy(t, tc.config)
			assert.Equal(t, tc.verdict, run.Verdict)
			assert.Equal(t, tc.status, p.ExitStatus(run, 0))
			assert.Equal(t, tc.rootStatus, p.RootStatus(run, 0))
			assert.Equal(t, 7, p.RootStatus(run, 7))
			if problems := slices.Concat(run.Errors, run.Warnings); tc.problem == "" {
				assert.Empty(t, problems)
			} else if assert.Len(t, problems, 1) {
				assert.Contains(t, problems[0], tc.problem)
			}
		})
	}
}

func TestExitStatusOfAProgramThatFailed(t *testing.T) {
	leaks, failed := &model.Run{Verdict: model.Leaks}, &model.Run{Verdict: model.Clean, Errors: []string{"a report is unwritable"}}
	plain := newPolicy(t, Config{})
	explicit := newPolicy(t, Config{ErrorExitCode: new(42)})
	off := newPolicy(t, Config{ErrorExitCode: new(0)})
	assert.Equal(t, 1, plain.ExitStatus(leaks, 1))
	assert.Equal(t, 42, explicit.ExitStatus(leaks, 1))
	assert.Equal(t, 77, explicit.ExitStatus(leaks, 77))
	assert.Equal(t, 99, explicit.ExitStatus(leaks, 99))
	assert.Equal(t, 1, explicit.ExitStatus(failed, 1))
	assert.Equal(t, 125, explicit.ExitStatus(failed, 0))
	assert.Equal(t, 1, off.ExitStatus(leaks, 1))
	assert.Equal(t, 0, off.ExitStatus(leaks, 0))
}

func TestAListenerJudgesPartsAndWholes(t *testing.T) {
	listened := func(processes ...model.Process) *model.Run {
		run := &model.Run{Processes: processes}
		newPolicy(t, Config{}).Judge(run, Listen)
		return run
	}
	assert.Equal(t, model.Clean, listened(child(2, 1, sortExe)).Verdict)
	assert.Equal(t, model.Error, listened(root(makeExe), child(2, 1, sortExe)).Verdict)

	lone := changed(root(sortExe), func(p *model.Process) { p.ID, p.PID = 3, 300 })
	run := listened(root(makeExe), child(2, 1, sortExe), lone)
	assert.Equal(t, model.Clean, run.Verdict)
	assert.Equal(t, []bool{false, false, true}, []bool{run.Processes[0].Own, run.Processes[1].Own, run.Processes[2].Own})
}

func TestAnErrorAfterJudgingCountsAsOneBefore(t *testing.T) {
	const full = "the disk is full"
	for name, tc := range map[string]struct {
		processes []model.Process
		leaks     []model.Leak
		verdict   model.Verdict
	}{
		"clean":           {[]model.Process{root(app)}, nil, model.Error},
		"incomplete":      {[]model.Process{changed(root(app), killed)}, nil, model.Error},
		"nothing checked": {nil, nil, model.Error},
		"leaks":           {[]model.Process{root(app)}, []model.Leak{leakOf(1, model.Definite)}, model.Leaks},
	} {
		late := judged(t, &model.Run{Processes: tc.processes, Leaks: tc.leaks})
		late.AddError(errors.New(full))
		late.AddError(errors.New(full))
		assert.Equal(t, tc.verdict, late.Verdict, name)
		assert.Equal(t, judged(t, &model.Run{Processes: tc.processes, Leaks: tc.leaks, Errors: []string{full}}), late, name)
	}
}

func TestSystemHeadersAreNotTheUsersLines(t *testing.T) {
	for file, own := range map[string]bool{
		"/src/main.cc": true, "": true, "/usr/src/app/include/shop.h": true, "/usr/local/include/shop.h": true,
		"/usr/include/c++/12/vector": false, "/opt/gcc/include/c++/14/vector": false, "/usr/include/glib-2.0/glib.h": false,
		"/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector": false,
	} {
		leak := leakOf(1, model.Definite, model.Frame{Function: "f", Module: app, File: file})
		run := judged(t, &model.Run{Processes: []model.Process{root(app)}, Leaks: []model.Leak{leak}})
		assert.Equal(t, own, run.Leaks[0].Stack[1].Own, file)
		assert.False(t, run.Leaks[0].Stack[0].Own)
	}
}

func TestOrderOfLeaksDoesNotDependOnTheInput(t *testing.T) {
	large := leakOf(1, model.Reachable)
	large.Bytes = 9
	want := []model.Leak{
		large, leakOf(1, model.Definite, frames(app, "f")...), leakOf(2, model.Definite, frames(app, "f")...),
		leakOf(1, model.Definite, frames(extension, "f")...), leakOf(1, model.Indirect),
	}
	run := &model.Run{Leaks: slices.Clone(want)}
	slices.Reverse(run.Leaks)
	identity := func(leak model.Leak) []any {
		return []any{leak.Kind, leak.Process, lists.Map(leak.Stack, func(f model.Frame) string { return f.LineKey() })}
	}
	for i, leak := range judged(t, run).Leaks {
		assert.Equal(t, identity(want[i]), identity(leak))
	}
}

func TestSuppressions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "known.supp")
	require.NoError(t, os.WriteFile(path, []byte("leak:never\n{\nbaseline\nMemcheck:Leak\n...\nfun:f\n}\n"), 0o644))
	p := newPolicy(t, Config{Suppressions: []string{path}, UnusedSuppressions: true})
	assert.True(t, p.HasSuppressions())
	assert.False(t, newPolicy(t, Config{}).HasSuppressions())
	extra, err := suppress.ParseLSan("leak:^g$")
	require.NoError(t, err)

	var group sync.WaitGroup
	for function, want := range map[string]string{"f": "baseline (a suppression)", "g": "leak:^g$", "h": ""} {
		group.Go(func() {
			run := &model.Run{Processes: []model.Process{root(app)}, Leaks: []model.Leak{leakOf(1, model.Definite, frames(app, function)...)}}
			run.Leaks[0].SuppressedBy, _ = p.Suppression(model.Definite, run.Leaks[0].Stack, extra)
			p.Judge(run, Run)
			assert.Equal(t, want, run.Leaks[0].SuppressedBy)
			assert.Equal(t, want == "", run.Leaks[0].Gating)
		})
	}
	group.Wait()
	run := &model.Run{}
	p.Judge(run, Run)
	assert.Equal(t, []model.SuppressionRef{{Name: "leak:never", File: path, Line: 1}}, run.UnusedSuppressions)
}
