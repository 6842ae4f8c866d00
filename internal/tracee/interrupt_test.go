package tracee

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

func scanAtExit(root bool) (*Tracee, *runningScan) {
	tracee := &Tracee{ID: &Identity{Root: root}, process: &process{control: &wire.Process{State: wire.StateExiting}}}
	return tracee, tracee.process.beginScan(&proc.Memory{})
}

func TestStopScan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracee, scan := scanAtExit(false)
		tracee.StopScan()
		require.NoError(t, scan.end(nil), "a young scan goes on")

		tracee, scan = scanAtExit(false)
		time.Sleep(time.Second)
		tracee.StopScan()
		require.ErrorIs(t, scan.Read(make([]byte, 8), 0), errInterrupted)
		require.ErrorIs(t, scan.end(nil), errInterrupted, "what an analysis has found by then is not used")

		tracee, scan = scanAtExit(true)
		time.Sleep(time.Second)
		tracee.StopScan()
		require.False(t, scan.stopped.Load(), "a root first gets time to die of the signal")
		time.Sleep(time.Minute)
		require.ErrorIs(t, scan.end(nil), errInterrupted)
	})
}
