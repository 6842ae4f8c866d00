package trees

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestANestedRunGetsOneWarning(t *testing.T) {
	t.Parallel()
	leaf, collect, standIn := rig.Compile(t, "trees/leaf.c"), rig.Product("collect"), rig.Product("memtrack-valgrind")
	renamed := rig.WriteFile(t, filepath.Join(rig.Directory(t), "valgrind"), rig.ReadFile(t, standIn), 0o755)
	run := func(t *testing.T, script string) *model.Run {
		t.Helper()
		command := rig.Collect(t, "sh", "-c", `"$0" clean; `+script+"; true", leaf, collect, standIn, renamed)
		result := command.With("MEMTRACK_LIB=" + rig.Library()).Succeed(t)
		require.Equal(t, model.Clean, result.Report.Verdict, result.Stderr)
		return result.Report
	}
	for name, script := range map[string]string{
		"two stand-ins":          `"$2" -q "$0"; "$2" -q "$0"`,
		"a renamed stand-in":     `"$3" "$0"`,
		"collect run":            `"$1" run -- "$0"`,
		"without an environment": `env -i "$1" run -- "$0"`,
		"another socket":         `MEMTRACK_SOCKET="$PWD/absent" "$0"`,
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, []string{model.NestedRunWarning}, run(t, script).Warnings)
		})
	}
	t.Run("commands that check nothing", func(t *testing.T) {
		require.Empty(t, run(t, `"$1" help; "$2" --version`).Warnings)
	})
}

func TestARunThatLeavesEverythingToANestedOneSaysSo(t *testing.T) {
	t.Parallel()
	nested := []string{rig.Product("memtrack-valgrind"), "-q", rig.Compile(t, "trees/leaf.c"), "clean"}
	for _, argv := range [][]string{nested, append([]string{"sh", "-c", `"$@"; true`, "sh"}, nested...)} {
		requireError(t, rig.Collect(t, argv...).Run(t), "a nested run")

		result := rig.Command{Argv: append([]string{nested[0]}, argv...)}.Run(t)
		require.Equal(t, 125, result.Status, result.Stderr)
		require.Contains(t, result.Stderr, "LEAKS NOT CHECKED: a nested run")
		require.NotContains(t, result.Stderr, "linked dynamically")
	}
}
