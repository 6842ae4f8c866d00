package sweep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func source(name string) string { return rig.Repository("test", "c", "sweep", name) }

func shelfTest(t *testing.T, level string) string {
	return rig.Compile(t, "sweep/shelf_test.c", level, source("shelf.c"))
}

func TestOnlyWhatTheLibraryLosesIsALeak(t *testing.T) {
	testenv.Watchpoints(t)
	for _, level := range []string{"-O0", "-O2"} {
		for test, leaks := range map[string][]string{
			"returns": nil, "jumps": nil, "parses": nil,
			"constructs badly": {"definite 16 1 in book_new_badly"},
			"grows badly":      {"definite 8 1 in shelf_add_badly", "indirect 22 2 in book_new"},
			"lends badly":      {"definite 16 1 in book_new", "indirect 5 1 in book_new"},
		} {
			t.Run(test+level, func(t *testing.T) {
				t.Parallel()
				result := rig.Sweep(t, shelfTest(t, level), test).Run(t)
				result.Expect(t, min(len(leaks), 1)*leakStatus, leaks...)
				require.Empty(t, result.Report.Warnings)
				require.Equal(t, test == "lends badly", result.Report.Sweep.Abandoned.Blocks == 0, result.Stderr)
			})
		}
	}
}

func TestAFreeWithoutALineIsStillTheLibrarys(t *testing.T) {
	testenv.Watchpoints(t)
	program := rig.CompileWith(t, "clang", "sweep/shelf_test.c", "-O2", "-g", source("shelf.c"))
	result := rig.Sweep(t, "--explain", program, "frees badly").Run(t)
	result.Expect(t, leakStatus, "definite 8 1 in book_new_twice_badly")
	loss := result.Report.Leaks[0].LostAt
	require.Equal(t, "book_new_twice_badly", loss.Stack[loss.Blamed(nil)].Function)
}

func TestAMacroShowsATestThatHasNoSuchName(t *testing.T) {
	testenv.Watchpoints(t)
	result := rig.Sweep(t, rig.Compile(t, "sweep/harness.c", "-O0", source("shelf.c"))).Run(t)
	result.Expect(t, leakStatus, "definite 16 1 in book_new", "indirect 4 1 in book_new")
	require.Equal(t, 3, result.Report.Sweep.Abandoned.Runs)
}

func TestAHalfBuiltObjectIsNotTheTests(t *testing.T) {
	testenv.Watchpoints(t)
	program := rig.Compile(t, "sweep/objects.cc", "-O0")
	rig.Sweep(t, program, "constructor").Run(t).Expect(t, leakStatus, "definite 400 1 in Image")
	rig.Sweep(t, program, "init").Run(t).Expect(t, leakStatus, "definite 100 1 in table_init")
}

func TestAConstructorThatFailsIsMarkedAndNotItsCaller(t *testing.T) {
	stack := rig.Sweep(t, shelfTest(t, "-O0"), "constructs badly").Run(t).Report.Leaks[0].Stack
	require.Equal(t, "book_new_badly", stack[model.Blame{}.Frame(stack)].Function)
}

func TestAbandonedBlocksAreCountedAndListedOnRequest(t *testing.T) {
	testenv.Watchpoints(t)
	program := shelfTest(t, "-O0")
	// Two failures of the second book leave the first. Then both books are left, once alone and once with the array.
	const first, second, array = 16 + len("first\x00"), 16 + len("second\x00"), 8
	want := model.Abandoned{Runs: 4, Bytes: uint64(4*first + 2*second + array), Blocks: 4*2 + 2*2 + 1}

	result := rig.Sweep(t, "--report=text", program, "returns").Succeed(t)
	require.Equal(t, want, result.Report.Sweep.Abandoned)
	require.Empty(t, result.Report.Leaks)
	require.NotContains(t, result.Stderr, "book_new")

	result = rig.Sweep(t, "--report=text", "--show=abandoned", program, "returns").Succeed(t)
	require.Equal(t, want, result.Report.Sweep.Abandoned)
	require.Contains(t, result.Stderr, "book_new")
}

func TestWithoutADebuggerTheStacksDecide(t *testing.T) {
	command := rig.Sweep(t, shelfTest(t, "-O0"), "constructs badly")
	command.Argv = append([]string{rig.Compile(t, "hosts/deny.c"), "ptrace"}, command.Argv...)
	result := command.Run(t)
	result.Expect(t, leakStatus, "definite 16 1 in book_new_badly")
	require.Equal(t, 2, result.Report.Sweep.Abandoned.Runs)
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "ptrace")
}

func TestACrashAfterATestIgnoredTheFailureSaysSo(t *testing.T) {
	result := rig.Sweep(t, shelfTest(t, "-O0"), "trusts").Run(t)
	result.Expect(t, leakStatus)
	require.Len(t, result.Report.Defects, 1)
	require.True(t, result.Report.Defects[0].Injected.InTest)
}

func TestAnExceptionAbandonsOnlyWhatTheTestHeld(t *testing.T) {
	testenv.Watchpoints(t)
	testenv.File(t, "libgtest-dev", "/usr/include/gtest/gtest.h")
	program := rig.Compile(t, "sweep/shelf_gtest.cc", "-O0", source("shelf.c"), source("label.cc"), "-lgtest_main", "-lgtest")
	result := rig.Sweep(t, program).Run(t)
	result.Expect(t, leakStatus, "definite 32 1 in label_badly")
	require.Equal(t, 4, result.Report.Sweep.Abandoned.Runs)
	require.Less(t, result.Report.Sweep.Stacks, 20, "the framework's own stacks are left out")
}
