package live

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/app/live"
	"memtrack/test/e2e/rig"
)

// The collector does not wake for an idle process. Its timeline must have every point all the same, and show a few
// allocations when they were made, although they are too few to wake the collector.
func TestAnIdleProcessKeepsItsTimeline(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)))
	time.Sleep(2 * time.Second)
	s.do(t, "keep 1")
	time.Sleep(3 * time.Second)
	pid, err := strconv.Atoi(s.pid)
	require.NoError(t, err)
	answer, err := live.Ask("", live.Request{PID: pid, Profile: true})
	require.NoError(t, err)
	timeline := answer.Run.Processes[0].Profile.Timeline
	last, withBlock := timeline[len(timeline)-1], 0
	for _, moment := range timeline {
		if moment.Heap == last.Heap {
			withBlock++
		}
	}
	require.Greater(t, withBlock, 4, timeline)
	require.Greater(t, len(timeline)-withBlock, 4, timeline)
}
