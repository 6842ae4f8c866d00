package trees

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestAStaticTestAmongDynamicOnesIsNotCalledClean(t *testing.T) {
	const source = "leaks/clean_program_using_libc.c"
	static, dynamic := rig.Compile(t, source, "-static"), rig.Compile(t, source)
	script := []string{"sh", "-c", `"$0" && "$1"`, static, dynamic}
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, script...).Run(t)
		require.Equal(t, model.Error, result.Report.Verdict)
		require.Contains(t, result.Stderr, "statically linked")
		skipped := way(t, script...).With("MEMTRACK_SKIP=" + static).Run(t)
		require.Equal(t, model.Clean, skipped.Report.Verdict, skipped.Stderr)
	})
	require.Equal(t, 125, rig.Collect(t, script...).Run(t).Status)
}

// requireError checks that a run has one error, which names the cause.
func requireError(t *testing.T, result rig.Result, cause string) {
	t.Helper()
	require.Equal(t, 125, result.Status, result.Stderr)
	require.Len(t, result.Report.Errors, 1)
	require.Contains(t, result.Report.Errors[0], cause)
}

func TestAStaticChildIsAnErrorHoweverItIsStarted(t *testing.T) {
	start, hows := starts(t)
	static := rig.Compile(t, "trees/show_environment.c", "-static")
	for _, how := range hows {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			argv := []string{start, how, static, "A=1"}
			requireError(t, runAsNatively(t, rig.Collect(t, argv...), argv...), "statically linked")
		})
	}
}

func TestAStaticChildIsFoundInThePathAndBehindAScript(t *testing.T) {
	static := rig.Compile(t, "trees/leaf.c", "-static")
	requireError(t, rig.Collect(t, "env", "PATH=/missing:"+filepath.Dir(static), "leaf").Run(t), "statically linked")
	script := rig.WriteFile(t, filepath.Join(rig.Directory(t), "script"), "#!"+static+"\n", 0o755)
	requireError(t, rig.Collect(t, "env", script).Run(t), "statically linked")
}

func TestAChildForAnotherLoaderRunsAsNatively(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	for cause, build := range map[string][]string{"musl": {"musl-gcc"}, "32-bit": {"gcc", "-m32"}} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			child := filepath.Join(rig.Directory(t), "child")
			compile := append(build, rig.Repository("test", "c", "trees", "leaf.c"), "-o", child)
			compile[0] = testenv.Program(t, compile[0])
			if (rig.Command{Argv: compile}).Run(t).Status != 0 {
				testenv.Missing(t, "a compiler for "+cause+" programs")
			}
			argv := []string{"sh", "-c", `"$0" clean; "$1" leak 3; echo "status $?"; env -i "$1"`, leaf, child}
			requireError(t, runAsNatively(t, rig.Collect(t, argv...), argv...), cause)
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				runAsNatively(t, way(t, argv...).With("MEMTRACK_SKIP="+child), argv...).Expect(t, 0)
			})
		})
	}
}

func TestAMuslProgramIgnoresTheLibrary(t *testing.T) {
	program := rig.CompileWith(t, testenv.Program(t, "musl-gcc"), "trees/leaf.c")
	result := rig.Alone(t, program).Succeed(t)
	require.Equal(t, "leaf\n", result.Stdout)
	require.Empty(t, result.Stderr)
}

// The symbols that turn musl away must not be the ones that a program is linked to.
func TestAProgramCanBeLinkedWithTheLibrary(t *testing.T) {
	program := rig.Compile(t, "trees/leaf.c", "-Wl,--no-as-needed,-rpath,"+filepath.Dir(rig.Library()), rig.Library())
	rig.Collect(t, program).Run(t).Expect(t, 23, leafLeak)
}

func TestASetuidChildIsAnError(t *testing.T) {
	testenv.Root(t)
	child := rig.Compile(t, "cli/steps.c")
	require.NoError(t, os.Chown(child, rig.Nobody, rig.Nobody))
	require.NoError(t, os.Chmod(child, 0o755|os.ModeSetuid))
	result := rig.Collect(t, "env", "-i", child, "ids").Run(t)
	if result.Stdout != "uid 0 euid 65534\n" {
		testenv.Missing(t, "a temporary directory where the setuid bit works")
	}
	requireError(t, result, "setuid")
}

func TestAChildUnderValgrindIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	valgrind, leaf := testenv.Program(t, "valgrind"), rig.Compile(t, "trees/leaf.c")
	result := rig.Collect(t, "sh", "-c", `"$1" clean; env -i "$0" -q --error-exitcode=9 "$1" 2>&1`, valgrind, leaf).Run(t)
	requireError(t, result, "runs under Valgrind")
	require.Equal(t, "leaf\nleaf\n", result.Stdout)
}

func TestAChildThatNeverReportsIsAnErrorUnlessItWasKilled(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	library := rig.Compile(t, "trees/leaf.c", "-shared", "-fPIC", "-Dmain=unused")
	broken := rig.Compile(t, "trees/leaf.c", "-Wl,--no-as-needed", library)
	require.NoError(t, os.Remove(library))
	requireError(t, rig.Collect(t, "sh", "-c", `"$1"; "$0" clean`, leaf, broken).Run(t), "never reported")

	killer := rig.Compile(t, "trees/kill_child.c")
	for _, how := range []string{"kill", "sigqueue", "pidfd_send_signal", "SYS_kill", "SYS_pidfd_send_signal"} {
		t.Run(how, func(t *testing.T) {
			result := rig.Collect(t, killer, how, broken).Succeed(t)
			require.Contains(t, result.Stderr, "did not get as far as reporting")
		})
	}
}

func TestAChildThatIsKilledAsItStartsIsNoError(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	script := `for i in 1 2 3 4 5 6 7 8 9; do "$0" clean & kill -9 $!; wait; done; "$0" clean`
	result := rig.Collect(t, "sh", "-c", script, leaf).Run(t)
	require.Empty(t, result.Report.Errors)
	require.Zero(t, result.Status, result.Stderr)
}

func TestAChildUnderItsParentsFilterRunsAndIsAnError(t *testing.T) {
	argv := []string{rig.Compile(t, "trees/start.c"), "filtered execve", rig.Compile(t, "trees/show_environment.c")}
	requireError(t, runAsNatively(t, rig.Collect(t, argv...), argv...), "seccomp filter")
}

func TestAChildThatCannotReadTheLibraryRunsAndIsAnError(t *testing.T) {
	leaf, library := rig.Compile(t, "trees/leaf.c"), filepath.Join(rig.Directory(t), "libmemtrack.so")
	rig.WriteFile(t, library, rig.ReadFile(t, rig.Library()), 0o755)
	command := rig.Alone(t, "sh", "-c", `"$0" clean; rm "$1"; "$0"`, leaf, library).With("LD_PRELOAD=" + library)
	result := command.Run(t)
	require.Equal(t, "leaf\nleaf\n", result.Stdout)
	require.NotContains(t, result.Stderr, "ld.so")
	require.Equal(t, model.Error, result.Report.Verdict)
	require.Contains(t, result.Stderr, "could not load libmemtrack.so")
}

func TestAChildThatCannotReachTheCollectorIsNotPassedOver(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	leaf := rig.Compile(t, "trees/leaf.c")
	// The child has other namespaces, in which the run's socket is covered.
	cutOff := func(child string) rig.Result {
		const script = `socket=${MEMTRACK_RUN#*:}; mount --bind /dev/null "$socket" && "$0" clean`
		wrapper := stage.Unshare(t, "--mount", "--net", "--pid", "--fork")
		outer := []string{"sh", "-c", `"$0" clean; "$@"`, leaf}
		return rig.Collect(t, slices.Concat(outer, wrapper, []string{"sh", "-c", script, child})...).Run(t)
	}
	requireError(t, cutOff(leaf), "never reported")
	result := cutOff(testenv.Program(t, "true"))
	require.Zero(t, result.Status, result.Stderr)
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "the programs that it starts are not checked")
}
