package accesses

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestLeaksAreCheckedWhereTheKernelAllowsNoSource(t *testing.T) {
	program := rig.Compile(t, "accesses/scenes.c")
	for _, filter := range []string{"perf_event_open", "perf_event_open,fatal"} {
		result := stage.Within(rig.Collect(t, "--accesses", program), stage.Denying(t, filter)...).Run(t)
		result.Expect(t, 23, "definite 24 1 in lose")
		require.Equal(t, "ok\n", result.Stdout)
		require.Equal(t, &model.Accesses{Source: model.SourceNone, Entries: []model.Access{}}, result.Report.Accesses)
		require.Contains(t, result.Stderr, "a seccomp filter forbids perf_event_open")
	}
}
