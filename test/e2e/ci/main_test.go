// Package ci tests what fits memtrack into another project's CI: the stand-in for Valgrind, LeakSanitizer's interface,
// suppressions, baselines, and the recipes of docs/ci.md.
package ci

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// compile builds a file of test/c/ci without optimisation, which would remove its leaks.
func compile(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return rig.Compile(t, "ci/"+source, append([]string{"-O0"}, flags...)...)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	return rig.WriteFile(t, filepath.Join(dir, name), text, 0o755)
}

// in returns a command for a directory, with the products on its PATH and none of the user's options for Valgrind.
func in(dir string, argv ...string) rig.Command {
	return rig.Command{Argv: argv, Dir: dir, Env: []string{"PATH=" + rig.Product("") + ":" + os.Getenv("PATH"), "HOME=" + dir, "VALGRIND_OPTS="}}
}

func requireStatus(t *testing.T, status int, result rig.Result) rig.Result {
	t.Helper()
	require.Equal(t, status, result.Status, "%s%s", result.Stdout, result.Stderr)
	return result
}
