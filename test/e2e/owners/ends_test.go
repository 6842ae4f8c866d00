package owners

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func requireOneLineOnTheChild(t *testing.T, report, line string) {
	t.Helper()
	require.Equal(t, 1, strings.Count(report, "\nwarning: "), report)
	require.Regexp(t, line, report)
	require.NotContains(t, report, "[1]")
	require.NotContains(t, report, "let it exit")
}

func TestGoogleTestsDeathTests(t *testing.T) {
	t.Parallel()
	testenv.File(t, "libgtest-dev", "/usr/include/gtest/gtest.h")
	program := rig.CompileWith(t, "g++", "owners/death_test.cc", "-pthread", "-lgtest_main", "-lgtest")
	for _, style := range []string{"fast", "threadsafe"} {
		t.Run(style, func(t *testing.T) {
			run := func(filter string) rig.Result {
				return rig.Collect(t, program, "--gtest_death_test_style="+style, "--gtest_filter="+filter).Run(t)
			}
			for filter, line := range map[string]string{
				"*.Aborts":   `death_test \(pid \d+\) was killed.* in a death test`,
				"SomeDeath*": "2 children of death_test died in death tests",
			} {
				result := run(filter)
				result.Expect(t, 0)
				require.Equal(t, model.Clean, result.Report.Verdict, result.Stderr)
				requireOneLineOnTheChild(t, result.Stderr, line)
			}
			run("*").Expect(t, 23, "definite 60 1 in TestBody")

			log := func(option string) string {
				return rig.Command{Argv: []string{
					rig.Product("memtrack-valgrind"), option, "--error-exitcode=9",
					program, "--gtest_death_test_style=" + style, "--gtest_filter=SomeDeath*",
				}}.Succeed(t).Stderr
			}
			require.Equal(t, 2, strings.Count(log("--leak-check=full"), "died in a death test"))
			require.Empty(t, log("-q"))
		})
	}
}

func TestADeathTestWithoutAFramework(t *testing.T) {
	t.Parallel()
	command := rig.Collect(t, rig.Compile(t, "owners/dying_child.c"))
	result := command.Run(t)
	result.Expect(t, 0, "unfreed 50 1 in main")
	require.Equal(t, model.Incomplete, result.Report.Verdict, "nothing says that the crash was intended")
	const line = `dying_child \(pid \d+\) was killed.*, so it was not scanned`
	requireOneLineOnTheChild(t, result.Stderr, line)

	saved := rig.Subcommand("report", command.Report).Run(t)
	requireOneLineOnTheChild(t, saved.Stdout+saved.Stderr, line)
	saved = rig.Subcommand("report", "--show", "unfreed", command.Report).Run(t)
	require.Contains(t, saved.Stdout+saved.Stderr, "[1] 50 B in 1 block, not freed")
}

func TestAPassSaysThatTheCommandFailed(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "owners/leak.c")
	for script, headline := range map[string]string{
		`exec "$0" 3`:           "no leaks, but the command failed with status 3",
		`"$0" 0; exit 4`:        "no leaks, but the command failed with status 4",
		`"$0" 0; kill -KILL $$`: "no leaks, but the command was killed by SIGKILL",
		`"$0" 3; true`:          "no leaks",
	} {
		directory := rig.Directory(t)
		page, summary := filepath.Join(directory, "page.html"), filepath.Join(directory, "summary.md")
		command := rig.Collect(t, "--report", "github", "--report", "html="+page, "--only", program, "sh", "-c", script, program)
		result := command.With("GITHUB_STEP_SUMMARY=" + summary).Run(t)
		require.Equal(t, model.Clean, result.Report.Verdict, result.Stderr)
		require.Contains(t, result.Stderr, "memtrack: PASS  "+headline+"  (")
		require.Contains(t, rig.ReadFile(t, summary), "memtrack: PASS, "+headline+"\n")
		require.Contains(t, rig.ReadFile(t, page), ">"+headline+"<")
		saved := rig.Subcommand("report", command.Report).Run(t)
		require.Contains(t, saved.Stdout+saved.Stderr, "memtrack: PASS  "+headline+"  (")
	}
}
