package sweep

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestEachFunctionFailsOnceAsTheRealOneWould(t *testing.T) {
	program := rig.Compile(t, "sweep/functions.c", "-O0")
	for function, number := range map[string]string{
		"malloc": "1", "calloc": "1", "posix_memalign": "1", "aligned_alloc": "1", "memalign": "1", "valloc": "1",
		"pvalloc": "1", "strdup": "1", "realloc": "2", "reallocarray": "1:2",
	} {
		for _, flag := range []string{"--strict=false", "--strict"} {
			result := rig.Collect(t, flag, "--fail-allocation", number, program, function).Run(t)
			result.Expect(t, 0)
			require.Equal(t, "ENOMEM, ok\n", result.Stdout, "%s %s", function, flag)
		}
	}
}

func TestNewCallsItsHandlerAndThenFails(t *testing.T) {
	program := rig.Compile(t, "sweep/operators.cc", "-O0", "-std=c++17")
	check := func(t *testing.T, variables ...string) {
		first := rig.Collect(t, program).With(variables...).Succeed(t).Report.Root().Allocations + 1
		for form, failure := range map[string]string{
			"plain": "bad_alloc", "array": "bad_alloc", "aligned": "bad_alloc",
			"nothrow": "null", "nothrow array": "null", "nothrow aligned": "null",
		} {
			for handler, outcome := range map[string]string{
				"none": failure + " after 0", "steps down": failure + " after 1", "hands over": failure + " after 2",
				"throws": failure + " after 1", "stays": "ok after 1",
			} {
				result := rig.Collect(t, "--fail-allocation", fmt.Sprint(first), program, form, handler).With(variables...).Run(t)
				result.Expect(t, 0)
				require.Equal(t, outcome+", then ok\n", result.Stdout, "%s, %s", form, handler)
			}
		}
	}
	t.Run("libc", func(t *testing.T) { check(t) })
	t.Run("an allocator with operators of its own", func(t *testing.T) {
		check(t, "LD_PRELOAD="+testenv.File(t, "libjemalloc2", "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"))
	})
}

func TestTheNumberIsTheOneThatAReportGives(t *testing.T) {
	p := newProject(t)
	leak := p.in(rig.Collect(t, "./paths", "loop", "always")).Run(t).Report.Leaks[0]
	number := fmt.Sprintf("%d:%d", leak.FirstThread, leak.FirstAllocation)
	require.Equal(t, "1:20001", number)

	result := p.in(rig.Collect(t, "--fail-allocation", number, "./paths", "loop", "always")).Run(t)
	result.Expect(t, 0)
	require.Equal(t, "always", rig.OwnFunction(result.Report.Root().Injected.Stack))
}

func TestOnlyTheUsersProgramsCount(t *testing.T) {
	p := newProject(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := p.in(way(t, "sh", "-c", "./paths overwrite; exit")).With("MEMTRACK_FAIL_ALLOCATION=2").Run(t)
		result.Expect(t, leakStatus, "definite 24 1 in overwrite")
		require.Nil(t, result.Report.Root().Injected)
		require.EqualValues(t, 2, result.Report.Leaks[0].Injected.Allocation)
	})
}

func TestAThreadCanBeChosen(t *testing.T) {
	p := newProject(t)
	result := p.in(rig.Collect(t, "--fail-allocation", "2:2", "./paths", "careful", "in_thread")).Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
}

func TestAnAllocationThatNeverComesIsNoted(t *testing.T) {
	p := newProject(t)
	result := p.in(rig.Collect(t, "--fail-allocation", "3", "./paths", "overwrite")).Run(t)
	result.Expect(t, 0)
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "no program of yours reached allocation 3")
}

func TestACrashIsNotBlamedOnAFailureThatNeverCame(t *testing.T) {
	p := newProject(t)
	rig.WriteFile(t, p.path("lock"), "", 0o644)
	result := p.in(rig.Collect(t, "--fail-allocation", "3", "./paths", "lock")).Run(t)
	require.Equal(t, syscall.SIGSEGV, result.Signal)
	require.Empty(t, result.Report.Defects)
}

func TestBadValuesAreRefused(t *testing.T) {
	for cause, arguments := range map[string][]string{
		`"0" is not an allocation`:       {"run", "--fail-allocation", "0"},
		"only one can be made to fail":   {"run", "--fail-allocation", "1,2"},
		`"@12" is not a stack`:           {"run", "--fail-allocation", "@12"},
		"leave out --sample":             {"run", "--fail-allocation", "1", "--sample", "64K"},
		`"0" is not a number of jobs`:    {"sweep", "--jobs", "0"},
		`"many" is not a number of runs`: {"sweep", "--max-runs", "many"},
		`"0" leaves no time`:             {"sweep", "--timeout", "0"},
		"does not look for growth":       {"sweep", "--fail-on", "growth"},
		"unknown flag: --sample":         {"sweep", "--sample", "64K"},
	} {
		result := rig.Subcommand(append(arguments, "--", "echo", "ran")...).Run(t)
		require.Equal(t, 125, result.Status, cause)
		require.Contains(t, result.Stderr, cause)
		require.Empty(t, result.Stdout)
	}
}

func TestAChildThatIsMeantToDieIsNoCrashUntilAnAllocationFails(t *testing.T) {
	result := rig.Collect(t, "--fail-allocation", "99999", rig.Compile(t, "behaviour/child_status_unchanged.c")).Run(t)
	require.Zero(t, result.Status, result.Stderr)
}
