package sweep

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestALeakNamesTheAllocationThatFailed(t *testing.T) {
	p := newProject(t)
	result := p.sweep("./paths", "overwrite").Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
	requireStacks(t, result, 2, 2, 0)
	require.Equal(t, 3, p.runs("runs.log"))

	failure := result.Report.Leaks[0].Injected
	require.Equal(t, "realloc", failure.Stack[0].Function)
	require.Equal(t, "collect run --fail-allocation 1:2 -- ./paths overwrite", failure.Command)
	p.repeat(failure, "definite 24 1 in overwrite")
}

func TestTwoCallsFromOneFunctionAreOneLeak(t *testing.T) {
	result := newProject(t).sweep("./paths", "overwrite_twice").Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
	requireStacks(t, result, 4, 4, 0)
	require.Equal(t, 2, result.Report.Leaks[0].Injected.Runs)
}

func TestGivingUpIsNoFinding(t *testing.T) {
	result := newProject(t).sweep("./paths", "careful", "give_up").Run(t)
	result.Expect(t, 0)
	requireStacks(t, result, 4, 4, 0)
	require.Equal(t, model.Clean, result.Report.Verdict)
	require.Empty(t, result.Report.Defects)
	require.Zero(t, result.Report.Sweep.Unchecked)
}

func TestWhatIsLostOnTheWayToGivingUpIsOneLeak(t *testing.T) {
	for _, scene := range []string{"forget", "forget_and_abort", "forget_and_die"} {
		t.Run(scene, func(t *testing.T) {
			result := newProject(t).sweep("./paths", scene).Run(t)
			result.Expect(t, leakStatus, "definite 40 1 in forget")
			require.Equal(t, 3, result.Report.Leaks[0].Injected.Runs)
			require.Nil(t, result.Report.Leaks[0].LostAt)
		})
	}
}

func TestExplainGivesThePlaceOfLoss(t *testing.T) {
	testenv.Watchpoints(t)
	result := newProject(t).sweep("--explain", "./paths", "forget").Run(t)
	result.Expect(t, leakStatus, "definite 40 1 in forget")
	source := strings.Split(rig.ReadFile(t, rig.Repository("test", "c", "sweep", "paths.c")), "\n")
	require.Contains(t, source[result.Report.Leaks[0].LostAt.Stack[0].Line-1], "// loses name")
}

func TestOtherFindings(t *testing.T) {
	for scene, c := range map[string]struct {
		flag string
		kind model.DefectKind
	}{
		"free_twice": {"--jobs=1", model.DoubleFree}, "crash": {"--fail-on=none", model.Crash},
		"hang": {"--jobs=1", model.Hang}, "leave_open": {"--strict", model.OpenDescriptor},
	} {
		t.Run(scene, func(t *testing.T) {
			result := newProject(t).sweep(c.flag, "./paths", scene).Run(t)
			result.Expect(t, leakStatus)
			require.Len(t, result.Report.Defects, 1, result.Stderr)
			d := result.Report.Defects[0]
			require.Equal(t, c.kind, d.Kind)
			require.True(t, d.Gating)
			require.Equal(t, c.flag != "--jobs=1", strings.Contains(d.Injected.Command, " "+c.flag+" "), d.Injected.Command)
			require.Equal(t, scene, rig.OwnFunction(d.Injected.Stack))
		})
	}
}

func TestARunThatIsHeldUpOnceIsNoHang(t *testing.T) {
	result := newProject(t).sweep("./paths", "stall").Succeed(t)
	require.Equal(t, model.Clean, result.Report.Verdict)
}

func TestWhatThePlainRunLeaksIsOnlyAWarning(t *testing.T) {
	result := newProject(t).sweep("./paths", "always", "overwrite").Run(t)
	result.Expect(t, leakStatus, "definite 24 1 in overwrite")
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "the plain run has 1 leak (7 B in 1 block)")
}

func TestALeakOfThePlainRunStaysOutBesideANewOneOfItsRecursion(t *testing.T) {
	newProject(t).sweep("./paths", "lose_tree").Run(t).Expect(t, leakStatus, "definite 16 1 in copy_tree")
}

func TestAFunctionThatGivesUpStillHoldsItsBlocks(t *testing.T) {
	p := newProject(t)
	p.in(rig.Collect(t, "--fail-allocation=2", "./paths", "give_up_deeper")).Run(t).Expect(t, 1)
}

func TestABlockThatLookedLostBeforeTheFailureIsNoLeakAtAnAbort(t *testing.T) {
	p := newProject(t)
	p.in(rig.Collect(t, "--fail-allocation=2", "./paths", "hold_by_end")).Run(t).Expect(t, -1, "definite 608 1 in hold_by_end")
	result := p.sweep("./paths", "hold_by_end").Run(t)
	result.Expect(t, 0)
	require.Equal(t, model.Clean, result.Report.Verdict)

	rig.Sweep(t, rig.Compile(t, "sweep/resize.c", "-O2")).Run(t).Expect(t, leakStatus, "definite 24 1 in main")
}

func TestALeakBeforeAnExecIsAWarning(t *testing.T) {
	result := newProject(t).sweep("./paths", "forget_and_exec").Run(t)
	require.Len(t, result.Report.Warnings, 1, result.Stderr)
	require.Contains(t, result.Report.Warnings[0], "in 1 run, paths had lost 24 B in 1 block")
}

func TestAProgramThatAllocatesNothingGetsAWarning(t *testing.T) {
	require.Contains(t, newProject(t).sweep("./paths").Succeed(t).Report.Warnings[0], "no allocation to fail")
}

func TestThePlainRunsOwnStatusComesFirst(t *testing.T) {
	newProject(t).sweep("./paths", "overwrite", "fail").Run(t).Expect(t, 3, "definite 24 1 in overwrite")
}

func TestARunThatProvesNothingMakesTheSweepIncomplete(t *testing.T) {
	for scene, warning := range map[string]string{
		"vanish":          "without a scan, .* collect run --fail-allocation 1:1 -- ./paths vanish$",
		"vanish_in_child": "without a scan",
		"lock":            "went wrong with no failure too",
	} {
		t.Run(scene, func(t *testing.T) {
			result := newProject(t).sweep("./paths", scene).Run(t)
			result.Expect(t, 0)
			require.Equal(t, 1, result.Report.Sweep.Unchecked)
			require.Equal(t, model.Incomplete, result.Report.Verdict)
			require.Len(t, result.Report.Warnings, 1)
			require.Regexp(t, warning, result.Report.Warnings[0])
		})
	}
}

func TestAHandlersDeadFramesHideNoLeak(t *testing.T) {
	newProject(t).sweep("./paths", "after_signal").Run(t).Expect(t, leakStatus, "definite 24 1 in after_signal")
}

func TestWhatOnlyTheOptimiserDropsIsNoLeak(t *testing.T) {
	testenv.Watchpoints(t)
	program := rig.Compile(t, "sweep/optimised.c", "-O2")
	rig.Collect(t, "--fail-allocation=2", program).Run(t).Expect(t, leakStatus, "definite 24 1 in work")
	rig.Sweep(t, program).Run(t).Expect(t, 0)
}

func TestALibrarysOwnMistakeCountsOnlyIfItIsTheUsers(t *testing.T) {
	testenv.Watchpoints(t)
	library := rig.Compile(t, "sweep/careless.c", "-O0", "-shared", "-fPIC")
	program := rig.Compile(t, "sweep/careless.c", "-O0", "-DCALLER", library)
	require.Equal(t, leakStatus, rig.Sweep(t, program).Run(t).Status)

	result := rig.Sweep(t, "--report=text", "--skip", library, program).Succeed(t)
	require.Equal(t, model.InSystemLibrary, result.Report.Defects[0].SuppressedBy)
	require.Contains(t, result.Stderr, "not counted: 8 B (inside a system library), 1 crash (inside a system library)")
}

func TestWhatALibraryHandsOverAsItFailsIsTheUsers(t *testing.T) {
	result := newProject(t).sweep("./paths", "from_library").Run(t)
	result.Expect(t, leakStatus, "definite 120 1 in from_library")
	require.True(t, result.Report.Leaks[0].Gating)
}

func TestAnExceptionThatTerminatesTheProgramIsNoLeak(t *testing.T) {
	testenv.Watchpoints(t)
	for _, level := range []string{"-O0", "-O2"} {
		result := rig.Sweep(t, rig.Compile(t, "sweep/objects.cc", level, "-std=c++20"), "terminate").Run(t)
		result.Expect(t, 0)
		require.Empty(t, result.Report.Warnings)
	}
}
