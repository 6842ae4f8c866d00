package unit

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStackCacheIsRightAndGrowsWithTheNeed(t *testing.T) {
	program := filepath.Join(t.TempDir(), "stack_cache")
	gcc(t, "-O2", "-I", preload, "-o", program, "testdata/stack_cache.c")
	const everyLookup = 10000
	for name, c := range map[string]struct{ stacks, depth, threads, mostMisses, mostKiB int }{
		"one check":           {1, 1, 1, 0, 3},
		"a few stacks":        {16, 20, 1, 0, 6},
		"behind wrappers":     {2000, 20, 1, 0, 900},
		"deep":                {200, 500, 1, 0, 100},
		"too many":            {1 << 24, 23, 1, everyLookup, 900},
		"beside busy threads": {2000, 20, 1000, everyLookup, 30},
	} {
		output, err := exec.Command(program, strconv.Itoa(c.stacks), strconv.Itoa(c.depth), strconv.Itoa(c.threads)).Output()
		require.NoError(t, err, "%s: %s", name, output)
		var misses, bytes int
		_, err = fmt.Sscan(string(output), &misses, &bytes)
		require.NoError(t, err)
		assert.LessOrEqual(t, misses, c.mostMisses, name)
		assert.LessOrEqual(t, bytes, c.mostKiB<<10, name)
	}
}
