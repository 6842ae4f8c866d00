// Package sweepreports tests what becomes of a sweep's findings: entries, baselines, suppressions and saved files.
package sweepreports

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const headline = "FAIL  1 crash; 1 leak, 48 B in 2 blocks on error paths"

func peers(t *testing.T) string { return rig.Compile(t, "sweepreports/peers.c", "-O0") }

// collect runs a subcommand, requires its status, and returns all that it printed.
func collect(t *testing.T, status int, arguments ...string) string {
	t.Helper()
	result := rig.Subcommand(arguments...).Run(t)
	require.Equal(t, status, result.Status, result.Stdout+result.Stderr)
	return result.Stdout + result.Stderr
}

func scratch(t *testing.T, name string) string { return filepath.Join(rig.Directory(t), name) }

func TestThreeTestsThatReachOneMistakeAreOneEntry(t *testing.T) {
	text := collect(t, 23, "sweep", peers(t), "crash")
	require.Contains(t, text, headline)
	require.Contains(t, text, "\nsweep: 12 of 12 stacks tried, 0 not reached again, in ")
	require.Contains(t, text, "\nheap in the plain run: 12 allocations")
	require.Regexp(t, `crash: SIGSEGV, write.* at 0x8, a null pointer`, text)
	require.Regexp(t, `after allocation 3 of thread 1 was made to fail\n    malloc\n  > peer_open +\S*peers.c:21\n`, text)
	require.Equal(t, 2, strings.Count(text, "seen in 3 runs"))
	for _, beside := range []string{"pid", "--break-at", "warning"} {
		require.NotContains(t, text, beside)
	}
}

func TestEachEntrysCommandRepeatsItInAShell(t *testing.T) {
	text := collect(t, 23, "sweep", peers(t), "crash", `it's $HOME "and" more`)
	commands := regexp.MustCompile(`(?m)to repeat this one:\n(.*)$`).FindAllStringSubmatch(text, -1)
	require.Len(t, commands, 2)
	for i, want := range []string{"FAIL  1 crash  (", "FAIL  1 leak, 48 B in 2 blocks  ("} {
		shell := rig.Command{Argv: []string{"sh", "-c", commands[i][1]}}
		again := shell.With("PATH=" + filepath.Dir(rig.Product("collect")) + ":" + os.Getenv("PATH")).Run(t).Stderr
		require.Contains(t, again, want)
		require.Contains(t, again, "\nmade to fail: allocation ")
		require.NotContains(t, again, "let it exit")
	}
}

func TestABaselineAcceptsErrorPathsAndNotTheOrdinaryOne(t *testing.T) {
	program, baseline := peers(t), scratch(t, "baseline")
	collect(t, 0, "sweep", "--write-baseline", baseline, program, "crash")
	text := collect(t, 0, "sweep", "--baseline", baseline, program, "crash")
	require.Contains(t, text, "PASS  no new leaks on error paths")
	require.Contains(t, text, "not counted: 1 leak in the baseline, 1 crash in the baseline")
	require.NotContains(t, text, "not met")

	require.Contains(t, collect(t, 0, "sweep", "--baseline", baseline, program), "3 baseline entries not met")
	require.NotContains(t, collect(t, 0, "run", "--baseline", baseline, program), "not met")
	require.NotContains(t, collect(t, 0, "run", "--baseline", baseline, "--fail-allocation", "3", program), "not met")
	collect(t, 23, "run", "--baseline", baseline, program, "plain")
}

func TestGeneratedSuppressionsCoverASweep(t *testing.T) {
	program := peers(t)
	text := collect(t, 23, "sweep", "--gen-suppressions", "--max-entries", "1", program, "crash")
	entries := regexp.MustCompile(`(?ms)^\{$.*?^\}\n`).FindAllString(text, -1)
	require.Len(t, entries, 6)
	file := rig.WriteFile(t, scratch(t, "generated.supp"), strings.Join(entries, ""), 0o644)
	for _, subcommand := range []string{"sweep", "run"} {
		require.NotContains(t, collect(t, 0, subcommand, "--suppressions", file, "--unused-suppressions", program, "crash"), "not used")
	}

	file = rig.WriteFile(t, scratch(t, "short.supp"), "crash:greet\nleak:peer_open\nhang:main\n", 0o644)
	text = collect(t, 0, "sweep", "--suppressions", file, "--unused-suppressions", program, "crash")
	require.Regexp(t, `1 suppression not used:\n.*hang:main\n`, text)
}

func TestASavedSweepReadsAsItDidLive(t *testing.T) {
	recording, saved, text := scratch(t, "sweep.mtrk"), scratch(t, "sweep.json"), scratch(t, "sweep.txt")
	collect(t, 23, "sweep", "--record", recording, "--report", "json="+saved, "--report", "text="+text, peers(t), "crash")
	require.Equal(t, 12, rig.ReadReport(t, saved).Sweep.Tried)
	for _, file := range []string{recording, saved} {
		require.Equal(t, rig.ReadFile(t, text), collect(t, 0, "report", file))
	}
	profile := collect(t, 0, "report", recording, "--report", "folded")
	require.Contains(t, profile, "main;test_send;use_peer;peer_open")
	for _, format := range []string{"sarif", "junit", "github", "gitlab", "valgrind-xml", "html"} {
		require.Contains(t, collect(t, 0, "report", recording, "--report", format), "--fail-allocation 1:3 -- ", format)
	}
}

func TestShardsMergeAndSweepsCompare(t *testing.T) {
	program := peers(t)
	leaky, crashing, stopped := scratch(t, "leaky.json"), scratch(t, "crashing.json"), scratch(t, "stopped.json")
	collect(t, 23, "sweep", "--report", "json="+leaky, program)
	collect(t, 23, "sweep", "--report", "json="+crashing, program, "crash")
	require.Contains(t, collect(t, 0, "sweep", "--max-runs", "1", "--report", "json="+stopped, program), "INCOMPLETE  the sweep")
	require.Equal(t, model.Incomplete, rig.ReadReport(t, stopped).Verdict)

	text := collect(t, 23, "merge", leaky, crashing, stopped)
	require.Contains(t, text, headline)
	require.Regexp(t, `sweep: 22 of 30 stacks tried, .*; stopped early because `, text)

	text = collect(t, 0, "diff", leaky, crashing)
	require.Contains(t, text, "[crash] crashes, 0 -> 1")
	require.Contains(t, text, "No site changed")
}
