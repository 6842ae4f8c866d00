package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report"
	"memtrack/test/e2e/rig"
)

// saveShards returns a directory with a report of each verdict, named after it, and one of a sampled run.
func saveShards(t *testing.T) string {
	steps, directory := compileSteps(t), rig.Directory(t)
	for name, line := range map[string]string{
		"clean": "STEPS", "leaks": "STEPS leak", "leaks-too": "STEPS fork leak", "incomplete": "STEPS kill-child",
		"error": "--only /nowhere STEPS", "sampled": "--sample 4K STEPS",
	} {
		collect(strings.Fields("run --report json=" + name + " " + strings.ReplaceAll(line, "STEPS", steps))...).In(directory).Run(t)
	}
	return directory
}

func TestReportRendersWhatTheRunDid(t *testing.T) {
	t.Parallel()
	directory := rig.Directory(t)
	live, again := []string{"run"}, []string{"report", "json"}
	for _, format := range report.Formats() {
		live = append(live, "--report", string(format)+"="+string(format))
		again = append(again, "--report", string(format)+"="+string(format)+".again")
	}
	require.Equal(t, 23, collect(append(live, rig.Compile(t, "cli/counts.c"))...).In(directory).Run(t).Status)
	require.Equal(t, rig.Result{}, collect(again...).In(directory).Run(t), "rendering succeeds whatever the verdict")
	for _, format := range report.Formats() {
		// A JSON report keeps the leaks but not the profile, so the formats that need a profile come out differently.
		same := rig.ReadFile(t, directory, string(format)) == rig.ReadFile(t, directory, string(format)+".again")
		require.Equal(t, !format.NeedsProfile(), same, format)
	}

	piped := collect("report", "-").With("MEMTRACK_SAMPLE=not a setting of report").In(directory)
	piped.Stdin = rig.ReadFile(t, directory, "json")
	require.Equal(t, rig.Result{Stdout: rig.ReadFile(t, directory, "text")}, piped.Run(t))

	twoLeaks := []string{"run", "--show", "all", "--report", "json=two", rig.Compile(t, "cli/counts.c")}
	require.Equal(t, 23, collect(twoLeaks...).In(directory).Run(t).Status)
	capped := collect("report", "two", "--show", "all", "--max-entries", "1").In(directory).Succeed(t).Stdout
	require.Contains(t, capped, "[1] ")
	require.NotContains(t, capped, "[2] ")
	require.Contains(t, capped, "--max-entries")
}

func TestSavedReports(t *testing.T) {
	t.Parallel()
	directory := saveShards(t)
	run := func(line string) rig.Result { return collect(strings.Fields(line)...).In(directory).Run(t) }

	t.Run("merge is the gate", func(t *testing.T) {
		for shards, want := range map[string]struct {
			status  int
			verdict model.Verdict
		}{
			"clean":                  {0, model.Clean},
			"leaks":                  {23, model.Leaks},
			"clean incomplete":       {0, model.Incomplete},
			"clean error incomplete": {125, model.Error},
			"clean error leaks":      {23, model.Leaks},
		} {
			result := run("merge --report json=merged " + shards)
			require.Equal(t, want.status, result.Status, "%s: %s", shards, result.Stderr)
			require.Equal(t, want.verdict, rig.ReadReport(t, directory+"/merged").Verdict, shards)
			requireSchema(t, rig.ReadFile(t, directory, "merged"))
		}
	})
	t.Run("merge keeps every process and leak", func(t *testing.T) {
		result := run("merge leaks clean leaks-too --report json=merged --report text=-")
		result.Report = rig.ReadReport(t, directory+"/merged")
		result.Expect(t, 23, "definite 48 2 in lose")
		require.Len(t, result.Report.Processes, 4)
		require.Contains(t, result.Stdout, "48 B in 2 blocks")
	})
	t.Run("bad input loses nothing", func(t *testing.T) {
		whole := rig.ReadFile(t, directory, "leaks")
		rig.WriteFile(t, directory+"/empty", "", 0o644)
		rig.WriteFile(t, directory+"/cut", whole[:len(whole)/2], 0o644)
		rig.WriteFile(t, directory+"/foreign", `{"runs": []}`, 0o644)
		rig.WriteFile(t, directory+"/future", strings.Replace(whole, `"version": 1`, `"version": 2`, 1), 0o644)
		rig.WriteFile(t, directory+"/kept", "earlier", 0o644)
		for line, words := range map[string][]string{
			"report absent":                         {`"absent"`, "no such file"},
			"report .":                              {"is a directory"},
			"report -":                              {"standard input", "empty"},
			"report empty":                          {`"empty"`},
			"report foreign":                        {"not a memtrack report"},
			"report future":                         {"upgrade"},
			"report leaks --report yaml":            {"yaml"},
			"report leaks --report json=absent/x":   {"absent"},
			"report leaks --report sarif=./leaks":   {"would replace"},
			"merge clean leaks --report json=leaks": {"would replace"},
			"merge clean cut --report json=kept":    {`"cut"`, "cut short"},
			"merge clean shard-*.json":              {"shard-*.json"},
			"merge leaks ./leaks":                   {"count twice"},
			"merge clean sampled":                   {"--sample"},
		} {
			t.Run(line, func(t *testing.T) { requireRefusal(t, run(line), 125, words...) })
		}
		require.Equal(t, whole, rig.ReadFile(t, directory, "leaks"))
		require.Equal(t, "earlier", rig.ReadFile(t, directory, "kept"))
	})
}
