package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestACheckEndsNoOtherThreadsSleep(t *testing.T) {
	testenv.PtraceChild(t)
	result := rig.Collect(t, compile(t, "api/checked_threads.c")).Run(t)
	result.Expect(t, 0)
	require.Equal(t, "undisturbed\n", result.Stdout)
}

// Without ptrace, threads are stopped by a signal that the new program would have no handler for.
func TestACheckDoesNotKillAnExec(t *testing.T) {
	program, echo := compile(t, "api/checked_threads.c"), testenv.Program(t, "echo")
	for _, wrapper := range [][]string{nil, stage.Denying(t, "ptrace")} {
		for range 25 {
			result := stage.Within(rig.Collect(t, program, echo, "ran"), wrapper...).Run(t)
			require.Equal(t, "ran\n", result.Stdout, "signal %d: %s", result.Signal, result.Stderr)
		}
	}
}
