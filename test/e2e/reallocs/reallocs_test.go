// Package reallocs tests that the hooks let the collector find a moment at which no block is being resized.
package reallocs

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestAResizeWaitsWhileTheCollectorHoldsItBack(t *testing.T) {
	const file = "/libjemalloc.so.2"
	jemalloc := testenv.File(t, "libjemalloc2", "/usr/lib/x86_64-linux-gnu"+file, "/usr/lib64"+file, "/usr/lib"+file)
	program := rig.Compile(t, "../e2e/reallocs/testdata/held.c", jemalloc)
	for _, function := range []string{"realloc", "rallocx"} {
		t.Run(function, func(t *testing.T) {
			result := rig.Collect(t, program, function).Run(t)
			result.Expect(t, 0)
			require.Equal(t, "waited\n", result.Stdout)
		})
	}
}
