package pprof

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// profiledRun has a heap site under an inlined function, one with an odd name and a cut stack, a pool's site, and a
// system program.
func profiledRun() *model.Run {
	hook := model.Frame{Function: "malloc", Module: "/lib/libmemtrack.so", Address: 0x10}
	outer := model.Frame{Function: "main", File: "/src/app.cc", Line: 30, Module: "/src/app", Address: 0x1189}
	inlined := model.Frame{Function: "grow(int)", LinkageName: "_Z4growi", File: "/src/list.h", Line: 12, Module: "/src/app", Address: 0x1189, Inlined: true}
	odd := model.Frame{Function: "a;b\n\xff 12", Module: "/src/app", Address: 0x2000}
	unnamed := model.Frame{Module: "/lib/libz.so.1", Address: 0x77}
	amount := func(blocks uint64) model.Amount { return model.Amount{Bytes: 10 * blocks, Blocks: blocks} }
	var tree model.Tree
	p := &model.Profile{
		Sites: []model.Site{
			{Call: tree.Add([]model.Frame{hook, inlined, outer}, false), Allocated: amount(9), Live: amount(2), Peak: amount(4), Leaked: amount(1), Temporary: amount(3)},
			{Call: tree.Add([]model.Frame{odd, unnamed}, true), Actor: 1, Peak: amount(5)},
			{Call: tree.Add([]model.Frame{outer}, false), Space: "nodes", Peak: amount(7)},
		},
		Modules: []model.Module{{Path: "/lib/libz.so.1", BuildID: "ef01"}, {Path: "/src/app", BuildID: "abcd"}},
		Actors:  []model.Owner{{Name: "app", Thread: true}, {Name: "parser"}},
		Start:   time.Unix(100, 0), Elapsed: time.Second,
	}
	p.Frames, p.Calls = tree.Frames, tree.Calls
	return &model.Run{SampleInterval: 512, Processes: []model.Process{
		{ID: 1, PID: 7, Exe: "/usr/bin/make", End: model.Exited, Profile: p},
		{ID: 2, PID: 8, Exe: "/src/app", End: model.Exited, Own: true, Profile: p},
	}}
}

func parsedPprof(t *testing.T, run *model.Run) *profile.Profile {
	var out bytes.Buffer
	require.NoError(t, Render(&out, run, view.Options{}))
	p, err := profile.Parse(&out)
	require.NoError(t, err)
	return p
}

func TestPprof(t *testing.T) {
	p := parsedPprof(t, profiledRun())
	var types []string
	for _, sampleType := range p.SampleType {
		types = append(types, sampleType.Type+"/"+sampleType.Unit)
	}
	require.Equal(t, []string{
		"alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes", "peak_objects/count", "peak_space/bytes",
		"leaked_objects/count", "leaked_space/bytes", "temporary_objects/count", "temporary_space/bytes", "pool_alloc_objects/count",
	}, types[:11])
	require.Equal(t, "peak_space", p.DefaultSampleType)
	require.Equal(t, []int64{512, 100e9, 1e9}, []int64{p.Period, p.TimeNanos, p.DurationNanos})
	main := p.Mapping[0]
	require.Equal(t, []string{"/src/app", "abcd"}, []string{main.File, main.BuildID})
	require.True(t, main.HasFunctions && main.HasFilenames && main.HasLineNumbers && main.HasInlineFrames)

	require.Len(t, p.Sample, 3)
	heap, odd, pool := p.Sample[0], p.Sample[1], p.Sample[2]
	require.Equal(t, []int64{9, 90, 2, 20, 4, 40, 1, 10, 3, 30, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, heap.Value)
	require.Equal(t, []int64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 70, 0, 0, 0, 0}, pool.Value)
	require.Equal(t, map[string][]string{"executable": {"app"}, "pid": {"8"}, "thread": {"app"}, "space": {"nodes"}}, pool.Label)
	require.Equal(t, []string{"parser"}, odd.Label["actor"])
	require.Equal(t, `a;b\n\xff 12`, odd.Location[0].Line[0].Function.Name)
	require.Equal(t, "ef01", odd.Location[1].Mapping.BuildID)

	require.Len(t, heap.Location, 1, "an inlined function shares its caller's location, and malloc is left out")
	require.Equal(t, uint64(0x1189), heap.Location[0].Address)
	require.Equal(t, []profile.Line{
		{Function: &profile.Function{ID: 1, Name: "grow(int)", SystemName: "_Z4growi", Filename: "/src/list.h"}, Line: 12},
		{Function: &profile.Function{ID: 2, Name: "main", SystemName: "main", Filename: "/src/app.cc"}, Line: 30},
	}, exported(heap.Location[0].Line))
}

// exported drops what the parser keeps for itself.
func exported(lines []profile.Line) (plain []profile.Line) {
	for _, line := range lines {
		f := line.Function
		plain = append(plain, profile.Line{Function: &profile.Function{ID: f.ID, Name: f.Name, SystemName: f.SystemName, Filename: f.Filename}, Line: line.Line})
	}
	return plain
}

func TestFoldedAndTheDefaultSampleType(t *testing.T) {
	for name, tc := range map[string]struct {
		change           func(*model.Run)
		folded, sampling string
	}{
		"ended": {func(*model.Run) {}, "[truncated];libz.so.1+0x77;a:b\\n\\xff_12 50\nmain;grow(int);malloc 40\n", "peak_space"},
		"running": {
			func(run *model.Run) { run.Processes[1].End = model.Running }, "main;grow(int);malloc 20\n", "inuse_space",
		},
		"two programs": {
			func(run *model.Run) { run.Processes[0].Own, run.Processes[0].End = true, model.Running },
			"app;main;grow(int);malloc 20\nmake;main;grow(int);malloc 20\n", "inuse_space",
		},
		"leaks only": {func(run *model.Run) {
			run.Processes[1].Profile = nil
			run.Leaks = []model.Leak{{Process: 2, Bytes: 3, Stack: []model.Frame{{Function: "lose"}}}, {Process: 2, Bytes: 4}, {Process: 1, Bytes: 5}}
		}, "0x0 4\nlose 3\n", "inuse_space"},
		"nothing": {func(run *model.Run) { run.Processes = nil }, "", "inuse_space"},
	} {
		t.Run(name, func(t *testing.T) {
			run := profiledRun()
			tc.change(run)
			var out bytes.Buffer
			require.NoError(t, Folded(&out, run, view.Options{}))
			require.Equal(t, tc.folded, out.String())
			require.Equal(t, tc.sampling, parsedPprof(t, run).DefaultSampleType)
		})
	}
}
