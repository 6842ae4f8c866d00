package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/app/options"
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

// load takes flags as name=value.
func load(t *testing.T, flags ...string) *options.Options {
	t.Helper()
	var settings []options.Setting
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		settings = append(settings, options.Setting{Name: name, Value: value})
	}
	o, err := options.Load(func(string) string { return "" }, settings)
	require.NoError(t, err)
	return o
}

func newPolicy(t *testing.T, flags ...string) *Policy {
	t.Helper()
	p, err := New(load(t, flags...))
	require.NoError(t, err)
	return p
}

// judged also checks that judging again changes nothing.
func judged(t *testing.T, run *model.Run, flags ...string) *model.Run {
	t.Helper()
	p := newPolicy(t, flags...)
	var texts [2]string
	for i := range texts {
		p.Judge(run, Run)
		text, err := json.Marshal(run)
		require.NoError(t, err)
		texts[i] = string(text)
	}
	require.Equal(t, texts[0], texts[1])
	return run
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
		flags        []string
		own, foreign []string
	}{{
		own:     []string{app, "/usr/local/bin/x", "/opt/gcc/bin/gcc", "/usrs/x", "/binary/x", "/libtest", "/home/usr/lib/x.so"},
		foreign: []string{libc, "/usr/locale/x", "/bin/sh", "/sbin/x", "/lib/x.so", "/lib64/ld.so", "/opt/libmemtrack.so.1", "", "[vdso]"},
	}, {
		flags: []string{"only=*"}, own: []string{app, libc}, foreign: []string{malloc.Module, ""},
	}, {
		flags: []string{"only=/nowhere/*", "only=*/libc.so*", "skip=*/third_party/*"},
		own:   []string{"/nowhere/a/b", libc}, foreign: []string{app, "/nowhere/third_party/z.so"},
	}} {
		p := newPolicy(t, tc.flags...)
		for _, path := range slices.Concat(tc.own, tc.foreign) {
			assert.Equal(t, slices.Contains(tc.own, path), p.OwnsModule(path), "%q under %q", path, tc.flags)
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
		flags              []string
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
		"possible, asked for":     {flags: []string{"fail-on=possible", "error-exitcode=3"}, processes: processes{root(app)}, leaks: ofKind(model.Possible), verdict: model.Leaks, status: 3, rootStatus: 3},
		"sampled":                 {flags: []string{"sample=4K"}, processes: processes{root(app)}, leaks: lostIn(1, app), verdict: model.Clean},
		"make's own":              {processes: underMake(child(3, 2, app)), leaks: lostIn(1, makeExe), verdict: model.Clean},
		"an extension's":          {processes: underMake(changed(child(3, 2, sortExe), extended)), leaks: lostIn(3, extension), verdict: model.Leaks, status: 23, rootStatus: 23},
		"its interpreter's":       {processes: underMake(changed(child(3, 2, sortExe), extended)), leaks: lostIn(3, sortExe), verdict: model.Clean},
		"a lone system program":   {processes: processes{root(sortExe)}, leaks: lostIn(1, sortExe), verdict: model.Leaks, status: 23},
		"a lone program's fork":   {processes: processes{root(sortExe), changed(child(2, 1, sortExe), forked)}, leaks: lostIn(2, sortExe), verdict: model.Leaks, status: 23},
		"a lone program by exec":  {processes: processes{changed(root("/usr/bin/env"), execed), changed(child(2, 1, sortExe), asRoot)}, leaks: lostIn(2, sortExe), verdict: model.Leaks, status: 23},
		"a script's last command": {processes: processes{changed(root("/bin/sh"), execed), child(2, 1, app), changed(child(3, 1, sortExe), asRoot)}, leaks: lostIn(3, sortExe), verdict: model.Clean},
		"lone, but not in --only": {flags: []string{"only=/src/*"}, processes: processes{root(sortExe)}, verdict: model.Error, status: 125, problem: "no process matched --only"},
		"only system programs":    {processes: underMake(child(3, 2, sortExe)), verdict: model.Error, status: 125, problem: "no process of yours ran"},
		"the same, not gating":    {flags: []string{"fail-on=none"}, processes: underMake(child(3, 2, sortExe)), verdict: model.Clean},
		"an unseen program":       {processes: underMake(model.Process{})[:2], verdict: model.Error, status: 125, problem: "no process of yours ran"},
		"nothing reported":        {verdict: model.Error, status: 125, problem: "no program reported"},
		"never scanned":           {processes: processes{changed(root(app), execed), changed(child(2, 1, makeExe), asRoot), child(3, 2, sortExe)}, verdict: model.Error, status: 125, problem: "no process of yours was scanned"},
		"the root killed":         {processes: processes{changed(root(app), killed)}, leaks: ofKind(model.Unfreed), verdict: model.Incomplete, problem: "app (pid 100) was killed by SIGKILL"},
		"killed, asked for":       {flags: []string{"fail-on=unfreed"}, processes: processes{changed(root(app), killed)}, leaks: ofKind(model.Unfreed), verdict: model.Leaks, status: 23, rootStatus: 23, problem: "was killed"},
		"a server left running":   {processes: processes{root(app), changed(child(2, 1, app), running)}, verdict: model.Incomplete, problem: "app (pid 102) was still running"},
		"sort killed":             {processes: processes{root(app), changed(child(2, 1, sortExe), killed)}, verdict: model.Clean},
		"a fork on its way":       {processes: processes{root(app), changed(child(2, 1, app), forked, execed, faulty, lossy)}, verdict: model.Clean},
		"a fault of ours":         {processes: processes{changed(root(app), faulty)}, verdict: model.Error, status: 125, problem: "malloc of its own"},
		"a fault of the root":     {processes: processes{changed(root(makeExe), faulty), child(2, 1, app)}, verdict: model.Error, status: 125, problem: "malloc of its own"},
		"a fault of sort":         {processes: processes{root(app), changed(child(2, 1, sortExe), faulty)}, verdict: model.Clean},
		"lost events":             {processes: processes{changed(root(app), lossy)}, verdict: model.Error, status: 125, problem: "lost 5 of its allocation events"},
		"lost events and a leak":  {processes: processes{changed(root(app), lossy)}, leaks: lostIn(1, app), verdict: model.Leaks, status: 23, rootStatus: 23, problem: "lost 5"},
		"lost samples":            {flags: []string{"sample=4K"}, processes: processes{changed(root(app), lossy)}, verdict: model.Clean, problem: "dropped 5 of its samples"},
	} {
		t.Run(name, func(t *testing.T) {
			run := judged(t, &model.Run{SampleInterval: load(t, tc.flags...).Sample, Processes: tc.processes, Leaks: tc.leaks}, tc.flags...)
			p := newPolicy(t, tc.flags...)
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
	plain, explicit, off := newPolicy(t), newPolicy(t, "error-exitcode=42"), newPolicy(t, "error-exitcode=0")
	assert.Equal(t, 1, plain.ExitStatus(leaks, 1))
	assert.Equal(t, 42, explicit.ExitStatus(leaks, 1))
	assert.Equal(t, 77, explicit.ExitStatus(leaks, 77))
	assert.Equal(t, 99, explicit.ExitStatus(leaks, 99))
	assert.Equal(t, 1, explicit.ExitStatus(failed, 1))
	assert.Equal(t, 125, explicit.ExitStatus(failed, 0))
	assert.Equal(t, 1, off.ExitStatus(leaks, 1))
	assert.Equal(t, 0, off.ExitStatus(leaks, 0))
}

func TestAListenerJudgesPartsAndThenTheWhole(t *testing.T) {
	p := newPolicy(t)
	part := &model.Run{Processes: []model.Process{child(2, 1, sortExe)}}
	p.Judge(part, Listen)
	assert.Equal(t, model.Clean, part.Verdict)

	whole := &model.Run{Processes: []model.Process{root(makeExe), child(2, 1, sortExe)}}
	p.Judge(whole, Listen)
	assert.Equal(t, model.Error, whole.Verdict)

	whole.Processes = append(whole.Processes, changed(root(sortExe), func(p *model.Process) { p.ID, p.PID = 3, 300 }))
	p.Judge(whole, Listen)
	assert.Equal(t, model.Clean, whole.Verdict)
	assert.Equal(t, []bool{false, false, true}, []bool{whole.Processes[0].Own, whole.Processes[1].Own, whole.Processes[2].Own})

	whole.Errors = []string{"the disk is full"}
	p.Judge(whole, Listen)
	assert.Equal(t, []string{"the disk is full"}, whole.Errors)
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
	for i, leak := range judged(t, run).Leaks {
		assert.Equal(t, []any{want[i].Kind, want[i].Process, want[i].Stack}, []any{leak.Kind, leak.Process, leak.Stack})
	}
}

func TestSuppressions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "known.supp")
	require.NoError(t, os.WriteFile(path, []byte("leak:never\n{\nbaseline\nMemcheck:Leak\n...\nfun:f\n}\n"), 0o644))
	p := newPolicy(t, "suppressions="+path, "unused-suppressions=1")
	assert.True(t, p.HasSuppressions())
	assert.False(t, newPolicy(t).HasSuppressions())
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
