package young

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestTheTableMayCloseAtAnyInstructionOfAHook(t *testing.T) {
	testenv.Slow(t)
	program := rig.Compile(t, "young/step.c", "-mno-red-zone", "-fno-builtin", "-I", rig.Repository("include"))
	for _, call := range []string{"malloc", "free", "realloc", "failing realloc"} {
		for _, action := range []string{"close", "reopen", "scan"} {
			t.Run(call+" and "+action, func(t *testing.T) {
				t.Parallel()
				result := rig.Collect(t, program, call, action).Run(t)
				require.Equal(t, "young\n", result.Stdout, result.Stderr)
				result.Expect(t, 23, "definite 33 1 in lose")
				for _, warning := range result.Report.Warnings {
					require.Equal(t, "scan", action, warning)
					require.Contains(t, warning, "inside realloc")
				}
			})
		}
	}
}
