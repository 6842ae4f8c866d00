package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

func TestHeadlineClaimsNoMoreThanTheRunShowed(t *testing.T) {
	leak := oneLeak().Leaks[0]
	foreign := allowed(model.Definite, "", leak)
	foreign.Own = false
	unscanned, sampled := runOf(model.Clean), runOf(model.Clean)
	unscanned.Processes[0].Scanned, sampled.SampleInterval = false, 4096
	for want, run := range map[string]*model.Run{
		"PASS  no leaks":                                           runOf(model.Clean),
		"PASS  no new leaks":                                       runOf(model.Clean, allowed(model.Definite, model.InBaseline, leak)),
		"PASS  no unsuppressed leaks":                              runOf(model.Clean, allowed(model.Definite, "known", leak)),
		"PASS  no definite leaks":                                  runOf(model.Clean, allowed(model.Possible, "", leak)),
		"PASS  no leaks in your code":                              runOf(model.Clean, foreign),
		"PASS  no leaks among the sampled blocks":                  sampled,
		"PASS  no process of yours was scanned for leaks":          unscanned,
		"PASS  1 leak, 96 B in 3 blocks, allowed by --fail-on":     runOf(model.Clean, allowed(model.Definite, "", leak)),
		"FAIL  1 leak, 96 B in 3 blocks":                           oneLeak(),
		"INCOMPLETE  1 process killed, leaks may have been missed": killedRun(),
	} {
		first, _, _ := strings.Cut(rendered(t, Text, run, Options{}), "\n")
		require.Equal(t, "memtrack: "+want+"  (./mailq --selftest)", first)
	}
}

func TestShowChoosesTheKindsButHidesNoFailure(t *testing.T) {
	got := rendered(t, Text, sampleRun(), Options{Show: []model.Kind{model.Possible}})
	require.Contains(t, got, "[1] 40 B in 1 block, possibly lost (allowed)")
	require.NotContains(t, got, "[2]")
	require.Contains(t, got, "failing but not listed: 3 new leaks, 1.2 MiB in 1,204 blocks (--show definite,indirect)")

	run := oneLeak()
	run.Leaks[0].Kind = model.Reachable
	require.Contains(t, rendered(t, Text, run, Options{}), "[1] 96 B in 3 blocks, still reachable")
}

func manyLeaks(count int) *model.Run {
	run := runOf(model.Leaks)
	for i := range count {
		run.Leaks = append(run.Leaks, gating(fmt.Sprintf("%016x", i), 10, 1, hook("malloc"), own(fmt.Sprintf("f%d", i), "a.c", i+1)))
	}
	return run
}

func TestMaxEntries(t *testing.T) {
	for limit, want := range map[int]int{0: 20, 3: 3, 25: 25, -1: 25} {
		got := rendered(t, Text, manyLeaks(25), Options{MaxEntries: limit})
		require.Equal(t, want, strings.Count(got, "definitely lost"))
		require.Equal(t, want < 25, strings.Contains(got, "--max-entries all"))
	}
	require.Contains(t, rendered(t, Text, manyLeaks(25), Options{}), "... 5 more entries, 50 B in 5 blocks")
}

func TestFailingLeaksComeBeforeLargerAllowedOnes(t *testing.T) {
	run := manyLeaks(2)
	run.Leaks[0] = allowed(model.Unfreed, "", run.Leaks[0])
	run.Leaks[0].Bytes = 5000
	require.Contains(t, rendered(t, Text, run, Options{MaxEntries: 1}), "[1] 10 B in 1 block, definitely lost")
}

func forkingSuite(children int) *model.Run {
	run := runOf(model.Leaks)
	for id := 2; id < 2+children; id++ {
		leak := oneLeak().Leaks[0]
		leak.Process = id
		run.Leaks, run.Processes = append(run.Leaks, leak), append(run.Processes, exited(id, sampleExe, "./mailq"))
	}
	return run
}

func TestOneLeakInManyProcessesIsOneEntry(t *testing.T) {
	got := rendered(t, Text, forkingSuite(3000), inSample)
	require.Contains(t, got, "FAIL  1 leak, 281 KiB in 9,000 blocks")
	require.Contains(t, got, "in 3,000 processes of mailq\n")
	require.NotContains(t, got, "[2]")
}

func stackText(full bool, stack ...model.Frame) string {
	var lines []string
	for _, line := range stackLines(stackRows(&model.Leak{Stack: stack}, full), findRepository(inSample), full, false) {
		lines = append(lines, line.text)
	}
	return "\n" + strings.Join(lines, "\n")
}

func TestStackLayout(t *testing.T) {
	header := func(function string) model.Frame {
		return model.Frame{Function: function, File: "/usr/include/c++/vector", Line: 9, Module: sampleExe, Inlined: true}
	}
	vector := []model.Frame{
		hook("operator new(unsigned long)"), header("std::allocator<int>::allocate(unsigned long)"),
		header("std::vector<int, std::allocator<int> >::push_back(int const&)"), own("shop::load(int)", "shop.cc", 6),
	}
	require.Equal(t, `
    ... 3 library frames (operator new ... std::vector::push_back)
  > shop::load(int)  shop.cc:6`, stackText(false, vector...))
	require.Contains(t, stackText(true, vector...), "::push_back(int const&)  /usr/include/c++/vector:9 (inlined)")

	recursion := []model.Frame{hook("malloc"), own("leaf", "a.c", 1)}
	for range 50 {
		recursion = append(recursion, own("expr", "a.c", 2), own("term", "a.c", 3))
	}
	require.Equal(t, `
    malloc
  > leaf  a.c:1
    expr  a.c:2
    term  a.c:3
    ... 98 more frames of this recursion
    main  a.c:4`, stackText(false, append(recursion, own("main", "a.c", 4))...))
	require.Equal(t, 102, strings.Count(stackText(true, recursion...), "\n"))

	deep := []model.Frame{hook("malloc")}
	for i := range 40 {
		deep = append(deep, own("f", "a.c", i+1))
	}
	require.Contains(t, stackText(false, deep...), "a.c:12\n    ... 27 more frames\n    f  a.c:40")

	require.Equal(t, `
    malloc
  > ???  sort+0x77
    ???  0x7f00`, stackText(false, hook("malloc"), model.Frame{Module: "/usr/bin/sort", Address: 0x77}, model.Frame{Address: 0x7f00}))
}

func TestBriefName(t *testing.T) {
	for in, want := range map[string]string{
		"main":                "main",
		"operators_init(int)": "operators_init",
		"void std::vector<int, std::allocator<int> >::grow<int&>(int&) const &": "std::vector::grow",
		"operator new[](unsigned long, std::nothrow_t const&)":                  "operator new[]",
		"std::ostream& shop::operator<<(std::ostream&, shop::cart const&)":      "shop::operator<<",
		"(anonymous namespace)::load[abi:cxx11](char const*)":                   "load",
		"run() const::{lambda(int)#1}::operator()(int) const":                   "run::{lambda#1}::operator()",
		"unbalanced<(":   "unbalanced<(",
		"JS:fn app.js:3": "JS:fn app.js:3",
	} {
		require.Equal(t, want, briefName(in))
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[uint64]string{
		0: "0 B", 9999: "9,999 B", 10_000: "9.8 KiB", 10_240: "10 KiB", 1<<20 - 1: "1.0 MiB", 1<<64 - 1: "16 EiB",
	} {
		require.Equal(t, want, size(bytes))
	}
}

func TestIntervalsAddAsIndependentErrors(t *testing.T) {
	var total amount
	total.add(100, &model.Interval{Low: 70, High: 160})
	total.add(100, &model.Interval{Low: 60, High: 180})
	require.Equal(t, "150 to 300", total.interval(commas))
}

func TestSourceLine(t *testing.T) {
	dir := t.TempDir()
	source := writeFile(t, filepath.Join(dir, "a.c"), "first\r\n\tp = malloc(1); // \x1b[2J\r\n")
	fifo := filepath.Join(dir, "fifo.c")
	require.NoError(t, unix.Mkfifo(fifo, 0o600))
	module := writeFile(t, filepath.Join(dir, "app"), "")
	text := func(file string, line int) string {
		frame := model.Frame{Function: "f", File: file, Line: line, Module: module, Own: true}
		return rendered(t, Text, runOf(model.Leaks, gating("1", 1, 1, hook("malloc"), frame)), Options{SourceRoot: dir})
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
	run := oneLeak()
	require.NotContains(t, rendered(t, Text, run, Options{}), "-g ")
	run.Leaks[0].Stack[1] = model.Frame{Function: "new_node", Module: "/src/liblist.so", Address: 0x1189, Own: true}
	got := rendered(t, Text, run, Options{})
	require.Contains(t, got, "new_node  liblist.so+0x1189")
	require.Contains(t, got, "no debug info in liblist.so")
}

func TestNextPointsAtTheHolderOfAnIndirectLeak(t *testing.T) {
	run := manyLeaks(2)
	run.Leaks[0].Kind, run.Leaks[0].Bytes, run.Leaks[1].IndirectBytes = model.Indirect, 990, 990
	require.Contains(t, rendered(t, Text, run, Options{}), "Next: start with [2]. Free what a.c:2 allocates, and what that holds.")
}

func TestGeneratedSuppressionsStandUnderListedLeaks(t *testing.T) {
	got := rendered(t, Text, sampleRun(), Options{GenSuppressions: func(leak model.Leak) string {
		return "{\n   " + leak.Fingerprint + "\n}\n"
	}})
	require.Contains(t, got, "main.c:37\n{\n   7c1e09ab55aa0102\n}\n")
	require.Equal(t, 3, strings.Count(got, "\n{\n"))
}

func TestColourOnlyOnATerminal(t *testing.T) {
	onTerminal := func() string {
		master, err := os.OpenFile(testenv.File(t, "pseudo-terminals", "/dev/ptmx"), os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(t, err)
		defer func() { require.NoError(t, master.Close()) }()
		require.NoError(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
		number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
		require.NoError(t, err)
		terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_WRONLY|unix.O_NOCTTY, 0)
		require.NoError(t, err)
		require.NoError(t, Write(terminal, Text, oneLeak(), Options{}))
		require.NoError(t, terminal.Close())
		screen, _ := io.ReadAll(master) // A closed terminal ends in EIO.
		require.Contains(t, string(screen), "FAIL")
		return string(screen)
	}
	t.Setenv("TERM", "xterm")
	require.Contains(t, onTerminal(), "\x1b[1;31mFAIL\x1b[0m")
	t.Setenv("NO_COLOR", "0")
	require.NotContains(t, onTerminal(), "\x1b")
	t.Setenv("NO_COLOR", "")
	t.Setenv("TERM", "dumb")
	require.NotContains(t, onTerminal(), "\x1b")
}
