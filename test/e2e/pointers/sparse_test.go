package pointers

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/test/e2e/rig"
)

func TestTheFewTouchedPagesOfHugeMemoryAreRoots(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "pointers/sparse.c")
	for _, sample := range []string{"1", "2"} {
		file, err := os.CreateTemp("/dev/shm", "memtrack-test")
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = file.Close(), os.Remove(file.Name()) })

		result := rig.Collect(t, "--sample", sample, "--seed", "1", program, file.Name()).Run(t)
		var lostBlocks uint64
		for _, leak := range result.Report.Leaks {
			if leak.Kind.IsLost() {
				require.Equal(t, "lose", rig.OwnFunction(leak.Stack))
				lostBlocks += leak.Blocks
			}
		}
		require.EqualValues(t, 1, lostBlocks)
		var stat unix.Stat_t
		require.NoError(t, unix.Stat(file.Name(), &stat))
		require.Less(t, stat.Blocks*512, stat.Size/4, "a read of the file's holes would allocate them")
	}
}
