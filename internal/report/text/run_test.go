package text

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/testenv/sample"
)

var inSample = view.Options{SourceRoot: sample.Root}

func TestMain(m *testing.M) {
	sample.IgnoreCI()
	m.Run()
}

func TestHeadlineClaimsNoMoreThanTheRunShowed(t *testing.T) {
	leak := sample.OneLeak().Leaks[0]
	foreign := sample.Allowed(model.Definite, "", leak)
	foreign.Own = false
	unscanned, sampled := sample.RunOf(model.Clean), sample.RunOf(model.Clean)
	unscanned.Processes[0].Scanned, sampled.SampleInterval = false, 4096
	for want, run := range map[string]*model.Run{
		"PASS  no leaks":                                           sample.RunOf(model.Clean),
		"PASS  no new leaks":                                       sample.RunOf(model.Clean, sample.Allowed(model.Definite, model.InBaseline, leak)),
		"PASS  no unsuppressed leaks":                              sample.RunOf(model.Clean, sample.Allowed(model.Definite, "known", leak)),
		"PASS  no definite leaks":                                  sample.RunOf(model.Clean, sample.Allowed(model.Possible, "", leak)),
		"PASS  no leaks in your code":                              sample.RunOf(model.Clean, foreign),
		"PASS  no leaks among the sampled blocks":                  sampled,
		"PASS  no process of yours was scanned for leaks":          unscanned,
		"PASS  1 leak, 96 B in 3 blocks, allowed by --fail-on":     sample.RunOf(model.Clean, sample.Allowed(model.Definite, "", leak)),
		"FAIL  1 leak, 96 B in 3 blocks":                           sample.OneLeak(),
		"INCOMPLETE  1 process killed, leaks may have been missed": sample.Killed(),
	} {
		first, _, _ := strings.Cut(sample.Render(t, Run, run, view.Options{}), "\n")
		require.Equal(t, "memtrack: "+want+"  (./mailq --selftest)", first)
	}
}

func TestShowChoosesTheKindsButHidesNoFailure(t *testing.T) {
	got := sample.Render(t, Run, sample.Rich(), view.Options{Show: []model.Kind{model.Possible}})
	require.Contains(t, got, "[1] 40 B in 1 block, possibly lost (allowed)")
	require.NotContains(t, got, "[2]")
	require.Contains(t, got, "failing but not listed: 3 new leaks, 1.2 MiB in 1,204 blocks (--show definite,indirect)")

	run := sample.OneLeak()
	run.Leaks[0].Kind = model.Reachable
	require.Contains(t, sample.Render(t, Run, run, view.Options{}), "[1] 96 B in 3 blocks, still reachable")
}

func TestMaxEntries(t *testing.T) {
	for limit, want := range map[int]int{0: 20, 3: 3, 25: 25, -1: 25} {
		got := sample.Render(t, Run, sample.ManyLeaks(25), view.Options{MaxEntries: limit})
		require.Equal(t, want, strings.Count(got, "definitely lost"))
		require.Equal(t, want < 25, strings.Contains(got, "--max-entries all"))
	}
	require.Contains(t, sample.Render(t, Run, sample.ManyLeaks(25), view.Options{}), "... 5 more entries, 50 B in 5 blocks")
}

func TestFailingLeaksComeBeforeLargerAllowedOnes(t *testing.T) {
	run := sample.ManyLeaks(2)
	run.Leaks[0] = sample.Allowed(model.Unfreed, "", run.Leaks[0])
	run.Leaks[0].Bytes = 5000
	require.Contains(t, sample.Render(t, Run, run, view.Options{MaxEntries: 1}), "[1] 10 B in 1 block, definitely lost")
}

func TestOneLeakInManyProcessesIsOneEntry(t *testing.T) {
	got := sample.Render(t, Run, sample.ForkingSuite(3000), inSample)
	require.Contains(t, got, "FAIL  1 leak, 281 KiB in 9,000 blocks")
	require.Contains(t, got, "in 3,000 processes of mailq\n")
	require.NotContains(t, got, "[2]")
}

func TestSourceLine(t *testing.T) {
	dir := t.TempDir()
	source := sample.WriteFile(t, filepath.Join(dir, "a.c"), "first\r\n\tp = malloc(1); // \x1b[2J\r\n")
	fifo := filepath.Join(dir, "fifo.c")
	require.NoError(t, unix.Mkfifo(fifo, 0o600))
	module := sample.WriteFile(t, filepath.Join(dir, "app"), "")
	text := func(file string, line int) string {
		frame := model.Frame{Function: "f", File: file, Line: line, Module: module, Own: true}
		return sample.Render(t, Run, sample.RunOf(model.Leaks, sample.Gating("1", 1, 1, sample.Hook("malloc"), frame)), view.Options{SourceRoot: dir})
	}
	const quoted = "  > f  a.c:2\n  >      2 | p = malloc(1); // \\x1b[2J\n\n"
	require.Contains(t, text(source, 2), quoted)
	require.Contains(t, text("a.c", 2), quoted)
	require.NotContains(t, text(source, 3), " | ")
	require.NotContains(t, text(fifo, 1), " | ")

	require.NoError(t, os.Chtimes(module, time.Time{}, time.Now().Add(-time.Hour)))
	require.Contains(t, text(source, 2), "newer than the build")
}

func TestHintForMissingDebugInfo(t *testing.T) {
	run := sample.OneLeak()
	require.NotContains(t, sample.Render(t, Run, run, view.Options{}), "-g ")
	run.Leaks[0].Stack[1] = model.Frame{Function: "new_node", Module: "/src/liblist.so", Address: 0x1189, Own: true}
	got := sample.Render(t, Run, run, view.Options{})
	require.Contains(t, got, "new_node  liblist.so+0x1189")
	require.Contains(t, got, "no debug info in liblist.so")
}

func TestNextPointsAtTheHolderOfAnIndirectLeak(t *testing.T) {
	run := sample.ManyLeaks(2)
	run.Leaks[0].Kind, run.Leaks[0].Bytes, run.Leaks[1].IndirectBytes = model.Indirect, 990, 990
	require.Contains(t, sample.Render(t, Run, run, view.Options{}), "Next: start with [1]. Free what a.c:2 allocates, and what that holds.")
}

func TestGeneratedSuppressionsStandUnderListedLeaks(t *testing.T) {
	got := sample.Render(t, Run, sample.Rich(), view.Options{GenSuppressions: func(f model.Finding) string {
		leak := f.Common()
		return "{\n   " + leak.Fingerprint + "\n}\n"
	}})
	require.Contains(t, got, "main.c:37\n{\n   7c1e09ab55aa0102\n}\n")
	require.Equal(t, 3, strings.Count(got, "\n{\n"))
}

func TestNamesInChainsStayText(t *testing.T) {
	root := model.Root{Kind: model.GlobalLink, Symbol: "a\x1b[2Jb\nc"}
	run := &model.Run{
		SampleInterval: 1,
		Processes:      []model.Process{{ID: 1, Retainers: []model.Retainer{{Root: root, Bytes: 8, Blocks: 1}}}},
		Leaks:          []model.Leak{{Process: 1, Kind: model.Reachable, HeldBy: []model.Link{{Root: root, Member: ".\x1bd"}}}},
	}
	var out bytes.Buffer
	require.NoError(t, Why(&out, run, view.Options{}))
	require.Equal(t, 2, bytes.Count(out.Bytes(), []byte("global a")))
	require.NotContains(t, out.String(), "\x1b")
	require.NotContains(t, out.String(), "\nc")
}

func TestFullStacksShowsEachCallerOfAnEntry(t *testing.T) {
	calledAt := func(line int, bytes uint64) model.Leak {
		return sample.Gating("f", bytes, 1, sample.Hook("malloc"), sample.Own("lose", "a.c", 1), sample.Own("main", "a.c", line))
	}
	run := sample.RunOf(model.Leaks, calledAt(20, 9), calledAt(30, 5))
	brief := sample.Render(t, Run, run, view.Options{})
	require.Contains(t, brief, "from 2 call stacks")
	require.Contains(t, brief, "--full-stacks")
	require.NotContains(t, brief, "a.c:30")
	require.Regexp(t, `(?s)a\.c:20\n +5 B in 1 block of these allocated by.*a\.c:30`,
		sample.Render(t, Run, run, view.Options{Full: true}))
}
