// Package entries tests that one mistake in a real program is one entry, in every format.
package entries

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// marks has, for each format, what it writes once for each leak.
var marks = map[string]string{
	"text": "\n[", "github": "\n::error ", "junit": "<failure ", "sarif": `"ruleId"`, "gitlab": `"check_name"`,
	"valgrind-xml": "<error>",
}

// requireCount runs collect with every format, checks how many leaks each has, and returns the text report.
func requireCount(t *testing.T, count int, subcommand string, arguments ...string) string {
	t.Helper()
	directory, argv := rig.Directory(t), []string{subcommand}
	for format := range marks {
		argv = append(argv, "--report", format+"="+format)
	}
	rig.Subcommand(append(argv, arguments...)...).With("GITHUB_STEP_SUMMARY=summary").In(directory).Run(t)
	text := rig.ReadFile(t, directory, "text")
	require.Regexp(t, fmt.Sprintf(`^memtrack: FAIL  %d (new )?leaks?, `, count), text)
	for format, mark := range marks {
		require.Equal(t, count, strings.Count(rig.ReadFile(t, directory, format), mark), "%s\n%s", format, text)
	}
	require.Equal(t, count, strings.Count(rig.ReadFile(t, directory, "summary"), "**Leak**"))
	return text
}

func TestOneMistakeIsOneEntry(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := rig.Compile(t, "entries/mistakes.c", level)
		for mistake, title := range map[string]string{
			"owner":     "[1] 208 B in 1 block, definitely lost, holding 9.8 KiB in 25 more",
			"ring":      "[1] 208 B in 1 block, definitely lost, holding 30 KiB in 77 more",
			"recursion": " in 600 blocks, definitely lost",
			"mutual":    "[1] 960 B in 40 blocks, definitely lost",
		} {
			t.Run(level+"/"+mistake, func(t *testing.T) {
				t.Parallel()
				require.Contains(t, requireCount(t, 1, "run", program, mistake), title)
			})
		}
	}
}

func TestSavedAndMergedReportsAreGroupedAlike(t *testing.T) {
	t.Parallel()
	program, recording := rig.Compile(t, "entries/mistakes.c", "-O0"), rig.Directory(t)+"/run.mtrk"
	all := rig.Collect(t, "--record", recording, program, "owner", "ring", "recursion", "mutual")
	some := rig.Collect(t, program, "ring")
	live := all.Run(t)
	some.Run(t)
	require.Equal(t, live.Stderr, requireCount(t, 4, "report", all.Report))
	require.Equal(t, live.Stderr, requireCount(t, 4, "report", recording))
	require.Contains(t, requireCount(t, 4, "merge", all.Report, some.Report), "holding 59 KiB in 154 more")

	var indirect, portions, held uint64
	for _, leak := range live.Report.Leaks {
		held += leak.IndirectBytes
		if leak.Kind == model.Indirect {
			indirect += leak.Bytes
		}
		for _, portion := range leak.LostWith {
			portions += portion.Bytes
		}
	}
	require.Greater(t, len(live.Report.Leaks), 100, "JSON keeps an entry for each stack")
	require.Equal(t, []uint64{4*25*400 + 2*208, indirect, indirect}, []uint64{indirect, portions, held})
}

func TestWhatIsHeldCanStillBeListed(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "entries/mistakes.c", "-O0")
	report := func(flags ...string) string { return rig.Collect(t, append(flags, program, "owner")...).Run(t).Stderr }
	require.Contains(t, report(), "from 2 other lines (--max-entries all lists them)")
	require.Equal(t, 5, strings.Count(report("--max-entries", "all"), "holds 2,000 B in 5 blocks from shelf_new"))
	require.NotContains(t, report("--show", "definite"), "failing but not listed")
	require.Contains(t, requireCount(t, 5, "run", "--fail-on", "indirect", "--show", "indirect", program, "owner"),
		"lost with another leak, which is allowed by --fail-on")
}

func TestExplainIsOfferedOnlyByCollectRun(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "entries/mistakes.c", "-O0")
	require.Regexp(t, `--explain .*\n$`, rig.Collect(t, program, "owner").Run(t).Stderr)
	alone := rig.Alone(t, program, "owner").Run(t).Stderr
	require.Contains(t, alone, "Next:")
	require.NotContains(t, alone, "--explain")
}

func TestTheSuppressionsOfAnEntryCoverAllOfIt(t *testing.T) {
	t.Parallel()
	command := []string{rig.Compile(t, "entries/mistakes.c", "-O0"), "ring", "recursion", "mutual"}
	report := rig.Collect(t, append([]string{"--gen-suppressions"}, command...)...).Run(t).Stderr
	entries := regexp.MustCompile(`(?ms)^\{$.*?^\}\n`).FindAllString(report, -1)
	file := rig.WriteFile(t, rig.Directory(t)+"/leaks.supp", strings.Join(entries, ""), 0o644)
	rig.Collect(t, append([]string{"--suppressions", file}, command...)...).Succeed(t)
}
