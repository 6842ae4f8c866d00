// Package cli tests collect's command line as a user meets it: with real programs, terminals, signals and sockets.
package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// theLeak is what the step "leak" of steps.c loses.
const theLeak = "definite 24 1 in lose"

const nobody = rig.Nobody

func compileSteps(t *testing.T, flags ...string) string {
	t.Helper()
	return rig.Compile(t, "cli/steps.c", flags...)
}

var collect = rig.Subcommand

// under prefixes the command with a wrapper that execs it, such as env.
func under(command rig.Command, wrapper ...string) rig.Command {
	command.Argv = append(wrapper, command.Argv...)
	return command
}

// after runs a shell script first, in the process that then execs the command.
func after(script string, command rig.Command) rig.Command {
	return under(command, "sh", "-ec", script+`; exec "$@"`, "sh")
}

func copyProduct(t *testing.T, name, directory string) string {
	t.Helper()
	return rig.WriteFile(t, filepath.Join(directory, name), rig.ReadFile(t, rig.Product(name)), 0o755)
}

// requireLine checks that stderr is one line of memtrack's, with a cause, a way out and all of the words.
func requireLine(t *testing.T, stderr string, words ...string) {
	t.Helper()
	require.Regexp(t, `^memtrack: [^\n\x1b]+; [^\n\x1b]+\n$`, stderr)
	for _, word := range words {
		require.Contains(t, stderr, word)
	}
}

// requireRefusal checks that nothing ran, and that one line says why.
func requireRefusal(t *testing.T, result rig.Result, status int, words ...string) {
	t.Helper()
	requireLine(t, result.Stderr, words...)
	require.Empty(t, result.Stdout)
	require.Equal(t, status, result.Status)
}

func linesWith(text, prefix string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), prefix) {
			lines = append(lines, line)
		}
	}
	return lines
}
