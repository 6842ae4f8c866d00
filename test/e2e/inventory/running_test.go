package inventory

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func askInventory(t *testing.T, pid string, flags ...string) rig.Result {
	return rig.Subcommand(append([]string{"inventory", pid}, flags...)...).Run(t)
}

func inventoryOfRunning(t *testing.T, pid string) *model.Inventory {
	t.Helper()
	path := filepath.Join(rig.Directory(t), "inventory.json")
	result := askInventory(t, pid, "--report", "json="+path)
	require.Empty(t, result.Stdout+result.Stderr)
	result.Report = rig.ReadReport(t, path)
	return inventoryOf(t, result)
}

// awaitPID returns the pid that a program prints as "pid N" on a line.
func awaitPID(t *testing.T, output *rig.Output) string {
	t.Helper()
	pattern := regexp.MustCompile(`pid (\d+)\n`)
	require.Eventually(t, func() bool { return pattern.MatchString(output.String()) }, rig.Timeout, time.Millisecond, "%v", output)
	return pattern.FindStringSubmatch(output.String())[1]
}

func TestExample(t *testing.T) {
	program := rig.CompileWith(t, "gcc", "../../examples/fragmented.c", "-g")
	check := func(t *testing.T, inventory *model.Inventory, text string) {
		requireBalanced(t, inventory)
		require.EqualValues(t, 50000*2+1000*24, inventory.LiveBytes)
		require.EqualValues(t, 1000*32016, inventory.Free.BinBytes)
		slop, pin := inventory.SlopSites[0], inventory.PinningSites[0]
		require.Equal(t, []any{"new_tag", uint64(50000 * 30), uint64(50000)}, []any{caller(slop), slop.WastedBytes, slop.Blocks})
		require.Equal(t, []any{"keep_receipt", uint64(1000 * 32016), uint64(1000)}, []any{caller(pin), pin.WastedBytes, pin.Blocks})
		require.True(t, pin.Stack[1].Own)

		page, err := os.ReadFile(rig.Repository("docs", "inventory.md"))
		require.NoError(t, err)
		for _, shown := range []string{
			"live          121 KiB", "+ unaccounted       0 B", "1.4 MiB of slop on 98 KiB in 50,000 blocks", "31 MiB pinned by 23 KiB in 1,000 blocks",
		} {
			require.Contains(t, text, shown)
			require.Contains(t, string(page), shown)
		}
	}
	t.Run("at exit", func(t *testing.T) {
		result := atExit(t, program).Run(t)
		check(t, inventoryOf(t, result), result.Stderr)
	})
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		pid := awaitPID(t, &way(t, program, "wait").NeedsPtrace(t).Start(t).Stderr)
		result := askInventory(t, pid)
		require.Zero(t, result.Status)
		require.Contains(t, result.Stdout, "Inventory of fragmented (pid "+pid+")")
		require.NotContains(t, result.Stdout, "memtrack:", "a question has no verdict")
		check(t, inventoryOfRunning(t, pid), result.Stdout)
	})
}

// These are the benchmark's workloads. To be inspected while it runs, each also repeats forever, and prints its pid
// after the first round.
func TestWorkloadsAreAccountedFor(t *testing.T) {
	workload := func(name string, smaller *strings.Replacer) string {
		text, err := os.ReadFile(rig.Repository("bench", "workloads", name))
		require.NoError(t, err)
		require.NotEqual(t, string(text), smaller.Replace(string(text)))
		path := filepath.Join(rig.Directory(t), name)
		require.NoError(t, os.WriteFile(path, []byte(smaller.Replace(string(text))), 0o600))
		return path
	}
	sql := ".read " + workload("index.sql", strings.NewReplacer("250000", "20000"))
	perl := workload("hashes.pl", strings.NewReplacer("25_000", "2_500"))
	python := workload("objects.py", strings.NewReplacer("range(20)", "range(2)"))
	for name, tc := range map[string]struct{ once, endless []string }{
		"sqlite3": {[]string{":memory:", sql}, []string{
			":memory:", sql, ".shell echo pid $PPID",
			"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) " +
				"SELECT sum((SELECT length(group_concat(upper(name))) FROM item WHERE bucket = i % 997)) FROM n",
		}},
		"perl": {[]string{perl}, []string{"-e", `$| = 1; while (1) { do $ARGV[0]; print "pid $$\n" }`, perl}},
		"python3": {[]string{python}, []string{
			"-uc", "import os, runpy, sys\nwhile True: runpy.run_path(sys.argv[1]); print('pid', os.getpid())", python,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			// PATH may lead to a wrapper script instead of the real program.
			program := testenv.File(t, name, "/usr/bin/"+name)
			requireUnderOnePercent := func(inventory *model.Inventory) {
				require.InDelta(t, 0, *inventory.UnaccountedBytes, float64(inventory.SystemBytes)/100, "%+v", inventory.Unclaimed)
			}
			result := atExit(t, append([]string{program}, tc.once...)...).Run(t)
			requireUnderOnePercent(inventoryOf(t, result))

			running := rig.Collect(t, append([]string{program}, tc.endless...)...).NeedsPtrace(t).Start(t)
			pid := awaitPID(t, &running.Stdout)
			for range 3 {
				requireUnderOnePercent(inventoryOfRunning(t, pid))
			}
		})
	}
}

func TestBusyThreadsGoOnUnharmed(t *testing.T) {
	running := rig.Collect(t, rig.Compile(t, "inventory/busy.c")).NeedsPtrace(t).Start(t)
	pid := awaitPID(t, &running.Stdout)
	for range 10 {
		// Each of the four threads can be in the middle of allocating 4 KiB, or have a few in a bin that it is sorting.
		inventory := inventoryOfRunning(t, pid)
		require.InDelta(t, 0, *inventory.UnaccountedBytes, float64(inventory.SystemBytes)/20)
	}
	number, err := strconv.Atoi(pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(number, syscall.SIGUSR1))
	running.Wait(t).Expect(t, 0)
}

func TestBadInput(t *testing.T) {
	for want, words := range map[string][]string{
		"give one pid":          {"1", "2"},
		`"./app" is not a pid`:  {"./app"},
		`"0" is not a pid`:      {"0"},
		"is not tracked":        {strconv.Itoa(os.Getpid())},
		"unknown report format": {strconv.Itoa(os.Getpid()), "--report", "yaml"},
	} {
		result := askInventory(t, words[0], words[1:]...)
		require.Equal(t, 125, result.Status)
		require.Contains(t, result.Stderr, want)
		require.Empty(t, result.Stdout)
	}
}
