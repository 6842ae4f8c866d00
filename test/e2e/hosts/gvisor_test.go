package hosts

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestProgramsAreCheckedUnderGVisor(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for source, leaks := range map[string][]string{
		"hosts/tenant.c": tenantLeaks,
		"hosts/forker.c": {
			"definite 100 1 in lose_in_parent", "definite 800 4 in lose_in_child", "definite 300 1 in lose_in_handler",
		},
	} {
		t.Run(source, func(t *testing.T) {
			// Lazy binding saves the registers deep in the stack, how deep depending on the processor. One child's stack
			// is a heap block, which is scanned whole, so a copy there would keep its lost block.
			program := rig.Compile(t, source, "-Wl,-z,now")
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				result := stage.RunUnderGVisor(t, way(t, program))
				result.Expect(t, 23, leaks...)
				require.Equal(t, "ok\n", result.Stdout)
				require.Empty(t, result.Report.Errors)
			})
		})
	}
}
