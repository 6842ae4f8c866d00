// Package rerun tests what `collect run --explain` runs again, and how it finds a block again. Package explain tests
// the ways in which a block can be lost.
package rerun

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

const leakStatus = 23

func TestMain(m *testing.M) { rig.Main(m) }

// A project is a directory with test/c/rerun/runs.c built as ./runs.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	t.Helper()
	t.Parallel()
	dir, err := filepath.EvalSymlinks(filepath.Dir(rig.Compile(t, "rerun/runs.c", "-O0")))
	require.NoError(t, err)
	return project{t, dir}
}

// newDebuggedProject skips the test on a machine that cannot follow a block.
func newDebuggedProject(t *testing.T) project {
	t.Helper()
	testenv.Watchpoints(t)
	return newProject(t)
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) in(command rig.Command) rig.Command {
	return command.In(p.dir).With("RUNS=" + p.path("runs.log"))
}

// explain returns `collect run --explain` with these arguments.
func (p project) explain(arguments ...string) rig.Command {
	return p.in(rig.Collect(p.t, append([]string{"--explain"}, arguments...)...))
}

// script returns the same for a shell's script, which notes its own runs as "script".
func (p project) script(text string) rig.Command {
	return p.explain("sh", "-c", "echo script >>\"$RUNS\"\n"+text+"\nexit")
}

// runs counts how often each command line has been run.
func (p project) runs() map[string]int {
	counts := map[string]int{}
	log, _ := os.ReadFile(p.path("runs.log"))
	for line := range strings.Lines(string(log)) {
		counts[strings.TrimSpace(line)]++
	}
	return counts
}

// losses gives, for each gating leak, the comment on the line that lost it, or else "unknown: " and the reason.
func losses(t *testing.T, result rig.Result) (found []string) {
	t.Helper()
	require.NotNil(t, result.Report, result.Stderr)
	source := strings.Split(rig.ReadFile(t, rig.Repository("test", "c", "rerun", "runs.c")), "\n")
	for _, leak := range result.Report.Leaks {
		if !leak.Gating {
			continue
		}
		require.NotNil(t, leak.LostAt, result.Stderr)
		if !leak.LostAt.IsPlaced() {
			require.Empty(t, leak.LostAt.Stack)
			found = append(found, "unknown: "+leak.LostAt.Reason)
			continue
		}
		require.Equal(t, model.Overwritten, leak.LostAt.How, result.Stderr)
		_, comment, _ := strings.Cut(source[leak.LostAt.Stack[0].Line-1], "// ")
		found = append(found, comment)
	}
	return found
}

func requireLosses(t *testing.T, result rig.Result, wanted ...string) {
	t.Helper()
	require.ElementsMatch(t, wanted, losses(t, result), result.Stderr)
	require.Equal(t, leakStatus, result.Status, result.Stderr)
}

// requireUnknown checks that each leak has no place, for a reason that the text report gives too.
func requireUnknown(t *testing.T, result rig.Result, leaks int, reason string) {
	t.Helper()
	found := losses(t, result)
	require.Len(t, found, leaks, result.Stderr)
	for _, loss := range found {
		require.Regexp(t, "^unknown: .*"+reason, loss)
	}
	require.Regexp(t, reason, strings.Join(strings.Fields(result.Stderr), " "))
	require.Equal(t, leakStatus, result.Status, result.Stderr)
}
