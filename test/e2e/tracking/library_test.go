package tracking

import (
	"debug/elf"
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
		require.Less(t, segment.Vaddr+segment.Memsz, uint64(12<<20))
	}
	relocationBytes, err := file.DynValue(elf.DT_RELASZ)
	require.NoError(t, err)
	require.Less(t, relocationBytes[0]/24, uint64(1000))
	needed, err := file.ImportedLibraries()
	require.NoError(t, err)
	require.Subset(t, []string{"libc.so.6", "libpthread.so.0", "ld-linux-x86-64.so.2"}, needed)
}
