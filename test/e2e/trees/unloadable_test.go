package trees

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestAChildThatLandlockKeepsFromTheLibraryRunsAsNatively(t *testing.T) {
	argv := []string{rig.Compile(t, "trees/landlocked.c"), rig.Compile(t, "trees/show_environment.c")}
	if (rig.Command{Argv: argv}).Succeed(t).Stdout == "" {
		testenv.Missing(t, "Landlock")
	}
	// The build's own library may lie in a directory that the program allows.
	library := rig.WriteFile(t, filepath.Join(rig.Directory(t), "libmemtrack.so"), rig.ReadFile(t, rig.Library()), 0o755)
	result := runAsNatively(t, rig.Alone(t, argv...).With("LD_PRELOAD="+library), argv...)
	require.Equal(t, model.Error, result.Report.Verdict)
	require.Contains(t, result.Stderr, "could not load libmemtrack.so")
}

// This system's loader stands in for an old one, under that one's names.
func TestAChildWithAnOlderGlibcIsNotGivenTheLibrary(t *testing.T) {
	library, err := elf.Open(rig.Library())
	require.NoError(t, err)
	symbols, err := library.ImportedSymbols()
	require.NoError(t, err)
	require.NoError(t, library.Close())
	loader := filepath.Join(rig.Directory(t), "ld-linux-x86-64.so.2")
	rig.WriteFile(t, filepath.Join(filepath.Dir(loader), "ld-2.28.so"), rig.ReadFile(t, "/lib64", filepath.Base(loader)), 0o755)
	require.NoError(t, os.Symlink("ld-2.28.so", loader))
	argv := []string{"env", "-i", "A=1", rig.Compile(t, "trees/show_environment.c", "-Wl,--dynamic-linker="+loader)}
	if !slices.ContainsFunc(symbols, func(s elf.ImportedSymbol) bool { return s.Version == "GLIBC_2.34" }) {
		// A library that was built with an older glibc may well load there.
		requireFollowed(t, rig.Collect, argv...)
		return
	}
	requireError(t, runAsNatively(t, rig.Collect(t, argv...), argv...), "not for this system's glibc")
}
