package tracking

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

// A wake-up for each point of each timeline would make twelve for each child.
func TestIdleProcessesDoNotWakeTheCollector(t *testing.T) {
	t.Parallel()
	const children = 100
	result := rig.Collect(t, "--", rig.Compile(t, "tracking/idlers.c"), strconv.Itoa(children)).Succeed(t)
	sleeps, err := strconv.Atoi(strings.TrimSpace(result.Stdout))
	require.NoError(t, err)
	require.Less(t, sleeps, 5*children)
}

func TestAShortRunCollectsNoGarbage(t *testing.T) {
	t.Parallel()
	result := rig.Collect(t, "--", rig.Compile(t, "tracking/private_pages.c")).With("GODEBUG=gctrace=1").Succeed(t)
	require.NotContains(t, result.Stderr, "gc 1 @")
}
