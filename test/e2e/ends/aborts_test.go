package ends

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// The C++ runtime makes the first allocation, main the second, and lose the next two.
const secondInLose = "4"

func TestAProcessThatGivesUpIsScanned(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := rig.Compile(t, "ends/aborts.cc", level)
		for _, scenario := range []string{
			"abort none", "assert none", "raise none", "kill none", "throw none", "new none", "abort threaded",
			"abort ignored", "abort returns", "abort raises-again", "abort aborts-again", "abort returns alternate",
		} {
			t.Run(level+" "+scenario, func(t *testing.T) {
				result := failing(t, secondInLose, program, scenario)
				require.Equal(t, syscall.SIGABRT, result.Signal, result.Stderr)
				require.Equal(t, []string{"definite 11 1 in lose"}, result.Leaks(t))
				require.Empty(t, result.Report.Defects)
				p := result.Report.Processes[0]
				require.Equal(t, []any{model.Signaled, int(syscall.SIGABRT), true}, []any{p.End, p.Signal, p.Scanned})
			})
		}
	}
}

func TestTheFramesOfAHandledAbortHideNoLeak(t *testing.T) {
	program := rig.Compile(t, "ends/aborts.cc", "-O2")
	failing(t, secondInLose, program, "abort exits").Expect(t, 3, "definite 11 1 in lose")
	failing(t, secondInLose, program, "abort exits alternate").Expect(t, 3, "definite 11 1 in lose")
}

func TestAProgramGoesOnAfterASignalThatItSurvives(t *testing.T) {
	program := rig.Compile(t, "ends/aborts.cc")
	failing(t, secondInLose, program, "raise returns").Expect(t, 23, "definite 11 1 in lose")
	failing(t, secondInLose, program, "abort jumps").Expect(t, 3, "definite 11 1 in lose", "definite 33 1 in main")
}

func TestACrashOnANullPointerHidesNoLeak(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := rig.Compile(t, "ends/aborts.cc", level)
		for _, scenario := range []string{"crash none", "crash threaded", "strlen none", "leaf none"} {
			result := failing(t, secondInLose, program, scenario)
			require.Equal(t, syscall.SIGSEGV, result.Signal)
			require.Equal(t, []string{"definite 11 1 in lose"}, result.Leaks(t), level, scenario)
			only(t, result.Report, model.Crash)
		}
	}
}

func TestALossBeforeTheDeathIsExplained(t *testing.T) {
	testenv.PtraceChild(t)
	testenv.Watchpoints(t)
	program := rig.Compile(t, "ends/aborts.cc", "-O0")
	for _, scenario := range []string{"abort none", "throw none", "crash none"} {
		leaks := failing(t, secondInLose, program, scenario, "--explain").Report.Leaks
		require.Len(t, leaks, 1)
		require.Equal(t, model.OutOfScope, leaks[0].LostAt.How, scenario)
		require.Equal(t, "lose", rig.Unqualified(rig.OwnFunction(leaks[0].LostAt.Stack)), scenario)
	}
}
