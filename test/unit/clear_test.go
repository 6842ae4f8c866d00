package unit

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClearing(t *testing.T) {
	program := filepath.Join(t.TempDir(), "clear")
	gcc(t, "-O2", "-I", preload, "-o", program, "testdata/clear.c")
	type work struct{ calls, faults, seccompMode int }
	clearBlock := func(t *testing.T, way string) (w work) {
		output, err := exec.Command(program, way).Output()
		require.NoError(t, err, "%s: %s", way, output)
		_, err = fmt.Sscan(string(output), &w.calls, &w.faults, &w.seccompMode)
		require.NoError(t, err)
		return w
	}

	t.Run("leaves no stale byte", func(t *testing.T) {
		for _, way := range []string{"sparse", "sparse grown", "sparse swapped", "sparse swapped shared"} {
			clearBlock(t, way)
		}
	})
	t.Run("makes no system call for a used block, or under a filter", func(t *testing.T) {
		for _, way := range []string{"small", "full", "sparse sandboxed", "sparse filtered"} {
			assert.Zero(t, clearBlock(t, way).calls, way)
		}
	})
	t.Run("does not visit the 4096 pages of an untouched block", func(t *testing.T) {
		w := clearBlock(t, "untouched")
		if w.seccompMode != 0 {
			assert.Zero(t, w.calls, "the tests themselves run under a filter")
			return
		}
		assert.Less(t, w.calls, 16)
		assert.Less(t, w.faults, 16)
	})
}
