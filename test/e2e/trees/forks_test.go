package trees

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestAFinalCheckDoesNotExcuseAnEarlierFork(t *testing.T) {
	program := rig.Compile(t, "trees/check_after_fork.c")
	for range 10 {
		rig.Collect(t, program).Run(t).Expect(t, 23, "definite 44 1 in main")
	}
}

func TestSuppressionsCoverTheForksOfALoneSystemProgram(t *testing.T) {
	file := filepath.Join(rig.Directory(t), "perl.supp")
	require.NoError(t, os.WriteFile(file, []byte("leak:Perl_\n"), 0o600))
	// This asks for no JSON report, because memtrack then symbolizes only the leaks that may be the user's.
	script := []string{testenv.Program(t, "perl"), "-e", "if (fork) { wait } else { eval q{use POSIX} }"}
	result := rig.Subcommand(append([]string{"run", "--suppressions", file}, script...)...).Run(t)
	require.Zero(t, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, "suppressed")
}
