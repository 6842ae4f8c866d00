// Package owners tests whose leak it is, and what a report says of the rest.
package owners

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// output runs a program without memtrack, and returns the words that it prints.
func output(t *testing.T, name string, arguments ...string) []string {
	t.Helper()
	argv := append([]string{testenv.Program(t, name)}, arguments...)
	return strings.Fields(rig.Command{Argv: argv}.Succeed(t).Stdout)
}

// install copies a program or a library to a path.
func install(t *testing.T, file string, path ...string) string {
	t.Helper()
	return rig.WriteFile(t, filepath.Join(path...), rig.ReadFile(t, file), 0o755)
}

// requireFailsIn checks that a run failed, and only on leaks that have this function on their stacks.
func requireFailsIn(t *testing.T, result rig.Result, function string) {
	t.Helper()
	require.Equal(t, 23, result.Status, result.Stderr)
	isFunction := func(frame model.Frame) bool { return strings.Contains(frame.Function, function) }
	for _, leak := range result.Report.Leaks {
		require.True(t, !leak.Gating || slices.ContainsFunc(leak.Stack, isFunction), "%v\n%s", leak.Stack, result.Stderr)
	}
}
