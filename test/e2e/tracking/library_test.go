package tracking

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

// Every host pays for the library's size and relocations, and one careless import of package crypto adds 32 MiB.
func TestTheLibraryStaysLight(t *testing.T) {
	file, err := elf.Open(rig.Library())
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	for _, segment := range file.Progs {
		require.Less(t, segment.Vaddr+segment.Memsz, uint64(14<<20))
	}
	relocationBytes, err := file.DynValue(elf.DT_RELASZ)
	require.NoError(t, err)
	require.Less(t, relocationBytes[0]/24, uint64(300))
	needed, err := file.ImportedLibraries()
	require.NoError(t, err)
	require.Subset(t, []string{"libc.so.6", "libpthread.so.0", "ld-linux-x86-64.so.2"}, needed)
}

// Each copied page costs every process a fault. The library needs one for its constants and one for its variables.
func TestAProcessCopiesFewPages(t *testing.T) {
	result := rig.Collect(t, "--", rig.Compile(t, "tracking/private_pages.c")).Succeed(t)
	var libraryKiB, libcKiB int
	_, err := fmt.Sscan(result.Stdout, &libraryKiB, &libcKiB)
	require.NoError(t, err)
	require.LessOrEqual(t, libraryKiB, 16)
	require.Zero(t, libcKiB)
}

func TestAModuleThatLibcLoadsCannotPassTheHooks(t *testing.T) {
	directory := rig.Directory(t)
	module := rig.ReadFile(t, rig.Compile(t, "tracking/converter.c", "-DMODULE", "-shared", "-fPIC"))
	rig.WriteFile(t, filepath.Join(directory, "LEAKY.so"), module, 0o755)
	rig.WriteFile(t, filepath.Join(directory, "gconv-modules"), "module LEAKY// INTERNAL LEAKY 1\n", 0o644)
	result := rig.Collect(t, "--", rig.Compile(t, "tracking/converter.c")).With("GCONV_PATH=" + directory).Run(t)
	require.Contains(t, result.Leaks(t), "definite 77 1 in lose_in_module")
}
