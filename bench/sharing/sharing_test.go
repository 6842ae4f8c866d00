package sharing

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

func TestCountsTheWritesToLinesThatAnotherThreadUses(t *testing.T) {
	testenv.PtraceChild(t)
	program := filepath.Join(t.TempDir(), "counters")
	output, err := exec.Command("gcc", "-O2", "-pthread", "-Wl,-z,now", "testdata/counters.c", "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for way, perCall := range map[string]float64{"own": 0, "local": 0, "atomic": 1, "neighbours": 1, "read": 1, "batched": 0.1} {
		t.Run(way, func(t *testing.T) {
			command := exec.Command("sh", "-c", `"$0" "$1"; true`, program, way)
			input, err := command.StdinPipe()
			require.NoError(t, err)
			lines, err := command.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, command.Start())
			defer func() { _, _ = input.Close(), command.Wait() }()
			var pid int
			_, err = fmt.Fscan(lines, &pid)
			require.NoError(t, err)

			window, err := Watch(pid, 400)
			require.NoError(t, err)
			require.InDelta(t, 400, window.Calls, 4)
			// The window cuts each thread's loop twice, and a thread may still be leaving the barrier.
			require.InDelta(t, perCall*float64(window.Calls), window.ContendedWrites(), 16, "%v", window.Contended)
		})
	}
}
