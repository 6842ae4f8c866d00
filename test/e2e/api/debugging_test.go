package api

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestBreakAtStopsAtTheAllocationThatTheReportNumbered(t *testing.T) {
	program := compile(t, "api/numbered.c")
	result := rig.Collect(t, program).Run(t)
	leak := result.Report.Leaks[0]
	require.Equal(t, "2:3", fmt.Sprint(leak.FirstThread, ":", leak.FirstAllocation))
	require.Contains(t, result.Stderr, "--break-at 2:3")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		for at, printed := range map[string]string{"2:3": "aaaaabb", "1:5": "aaaa", "2": "a"} {
			result := way(t, program).With("MEMTRACK_BREAK_AT=" + at).Run(t)
			require.Equal(t, syscall.SIGTRAP, result.Signal, at)
			require.Equal(t, printed, result.Stdout, at)
		}
		require.Equal(t, 23, way(t, program).With("MEMTRACK_BREAK_AT=3:1").Run(t).Status)
	})
}

func TestBreakAtUnderGDB(t *testing.T) {
	result := rig.Collect(t, "--break-at", "2:3", testenv.Program(t, "gdb"), "-nx", "-batch",
		"-ex", "run", "-ex", "frame function allocate_five", "-ex", "print round", "-ex", "continue", compile(t, "api/numbered.c", "-O0")).Run(t)
	require.Contains(t, result.Stdout, "received signal SIGTRAP")
	require.Contains(t, result.Stdout, "$1 = 3\n")
	result.Expect(t, 23, "definite 100 1 in allocate_five")
}

func TestAFreeOfAnObjectThatIsNotLiveIsAWarningWithItsCaller(t *testing.T) {
	result := rig.Collect(t, compile(t, "api/invalid_frees.c"), "cells").Run(t)
	result.Expect(t, 0)
	require.Len(t, result.Report.Warnings, 1)
	require.Regexp(t, `not a live object of "cells", in main \(invalid_frees.c:9\)`, result.Report.Warnings[0])
}
