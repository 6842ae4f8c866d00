package tracking

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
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

// The collector reads such processes only after they have ended, several at a time.
func TestEveryBriefProcessIsReported(t *testing.T) {
	t.Parallel()
	const children = 100
	result := rig.Collect(t, "--", rig.Compile(t, "tracking/brief_children.c"), strconv.Itoa(children)).Run(t)
	require.Empty(t, result.Report.Errors)
	require.Len(t, result.Report.Processes, 1+children)
	for i, child := range result.Report.Processes[1:children] {
		require.Equal(t, strconv.Itoa(i+1), child.Argv[2])
		require.Equal(t, new(i+1), child.Status)
		require.Equal(t, new(1), child.Parent)
	}
	require.Equal(t, model.Signaled, result.Report.Processes[children].End)
}
