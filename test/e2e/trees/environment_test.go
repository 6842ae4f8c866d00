package trees

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// starts returns trees/start.c and all that it can be told to start a program by.
func starts(t *testing.T) (start string, hows []string) {
	start = rig.Compile(t, "trees/start.c")
	listed := rig.Command{Argv: []string{start}}.Succeed(t).Stdout
	return start, append(strings.Fields(listed), "threaded system", "threaded popen", "threaded execve")
}

// runAsNatively runs a command with and without memtrack, and checks that it prints the same lines. A shell passes its
// variables on in no particular order.
func runAsNatively(t *testing.T, command rig.Command, argv ...string) rig.Result {
	t.Helper()
	directory := rig.Directory(t)
	native, result := rig.Command{Argv: argv}.In(directory).Succeed(t), command.In(directory).Run(t)
	require.NotEmpty(t, native.Stdout)
	require.ElementsMatch(t, strings.Split(native.Stdout, "\n"), strings.Split(result.Stdout, "\n"), result.Stderr)
	require.NotContains(t, result.Stderr, "ld.so")
	return result
}

func requireFollowed(t *testing.T, way stage.Way, argv ...string) {
	t.Helper()
	result := runAsNatively(t, way(t, argv...), argv...)
	result.Expect(t, 23, leafLeak)
	require.Empty(t, result.Report.Errors)
	require.Empty(t, result.Report.Warnings)
}

func TestAChildIsFollowedHoweverItIsStarted(t *testing.T) {
	start, hows := starts(t)
	show := rig.Compile(t, "trees/show_environment.c")
	eachCase(t, hows, func(t *testing.T, way stage.Way, how string) {
		requireFollowed(t, way, start, how, show)
		requireFollowed(t, way, start, how, show, "LD_PRELOAD=libm.so.6", "QUOTE=it's")
	})
}

func TestAChildSeesOnlyTheEnvironmentThatItWasGiven(t *testing.T) {
	start, show := rig.Compile(t, "trees/start.c"), rig.Compile(t, "trees/show_environment.c")
	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprintf("V%d=%d", i, i))
	}
	environments := map[string][]string{
		"one":           {"A=1"},
		"empty preload": {"LD_PRELOAD=", "A=1"},
		"two preloads":  {"LD_PRELOAD=libm.so.6", "LD_PRELOAD=libdl.so.2 libm.so.6"},
		"empty run":     {"MEMTRACK_RUN=", "MEMTRACK_SOCKET="},
		"malformed":     {"no equals sign", "=", "A=1", "A=2"},
		"many":          many,
	}
	for name, variables := range environments {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireFollowed(t, rig.Collect, slices.Concat([]string{start, "vfork", show}, variables)...)
		})
	}
}

func TestTheSanitizersOptionsStayTheChildsOwn(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	requireFollowed(t, rig.Collect, "env", "-i", "ASAN_OPTIONS=verbosity=0", "/bin/sh", "-c", `"$0"; /usr/bin/env`, leaf)
}

func TestAPartOfTheEnvironmentIsEnoughToLose(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	changes := []string{"unset LD_PRELOAD", "unset MEMTRACK_RUN", "LD_PRELOAD=libm.so.6", `LD_PRELOAD="libc.so.6 $LD_PRELOAD"`}
	eachCase(t, changes, func(t *testing.T, way stage.Way, change string) {
		result := way(t, "sh", "-c", change+`; "$0"; true`, leaf).Run(t)
		result.Expect(t, 23, leafLeak)
		require.Equal(t, 1, strings.Count(result.Stderr, "memtrack: "), result.Stderr)
	})
}

func TestAShellThatKeepsOnlyTheLibraryStaysInTheRun(t *testing.T) {
	start, leaf := rig.Compile(t, "trees/start.c"), rig.Compile(t, "trees/leaf.c")
	eachCase(t, []string{"system", "threaded system"}, func(t *testing.T, way stage.Way, how string) {
		result := way(t, start, how, leaf, "LD_PRELOAD="+rig.Library()).Run(t)
		result.Expect(t, 23, leafLeak)
		require.Equal(t, 1, strings.Count(result.Stderr, "memtrack: "), result.Stderr)
		require.Empty(t, result.Report.Warnings)
	})
}

func TestDescendantsOfAFollowedChildAreFollowed(t *testing.T) {
	show := rig.Compile(t, "trees/show_environment.c")
	script := rig.WriteFile(t, filepath.Join(rig.Directory(t), "script"), "#!/usr/bin/env sh\n(env B=2 "+show+"); true", 0o755)
	rig.EachWay(t, func(t *testing.T, way stage.Way) { requireFollowed(t, way, "env", "-i", "A=1", script) })
}

func TestInterpretersThatChooseAnEnvironment(t *testing.T) {
	show := rig.Compile(t, "trees/show_environment.c")
	for name, arguments := range map[string][]string{
		"python3": {"-c", "import subprocess, sys; subprocess.run(sys.argv[1], env={})"},
		"perl":    {"-e", `%ENV = (A => 1); system $ARGV[0]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			argv := slices.Concat([]string{testenv.Program(t, name)}, arguments, []string{show})
			runAsNatively(t, rig.Collect(t, append([]string{"--only", show}, argv...)...), argv...).Expect(t, 23, leafLeak)
		})
	}
}

func TestASkippedChildIsLeftUntouched(t *testing.T) {
	start, show := rig.Compile(t, "trees/start.c"), rig.Compile(t, "trees/show_environment.c")
	eachCase(t, []string{show, "*/sh?w_[a-f]nvironment"}, func(t *testing.T, way stage.Way, glob string) {
		argv := []string{start, "posix_spawn", show, "A=1"}
		result := runAsNatively(t, way(t, argv...).With("MEMTRACK_SKIP="+glob), argv...)
		result.Expect(t, 0)
		require.Equal(t, []string{"1<- start exit 0", "2<1 start exec -"}, lineage(result.Report))
	})
}

func TestAListenerFollowsAChildWithoutAnEnvironment(t *testing.T) {
	start, show := rig.Compile(t, "trees/start.c"), rig.Compile(t, "trees/show_environment.c")
	directory := rig.Directory(t)
	socket, report := filepath.Join(directory, "socket"), filepath.Join(directory, "report.json")
	command := rig.Subcommand("listen", "--socket", socket, "--report", "json="+report)
	command.Report = report
	listener := command.Start(t)
	listener.Stderr.Await(t, socket)
	argv := []string{start, "fork", show}
	runAsNatively(t, rig.Command{Argv: argv}.With("LD_PRELOAD="+rig.Library(), "MEMTRACK_SOCKET="+socket), argv...)
	listener.Signal(t, syscall.SIGTERM)
	listener.Wait(t).Expect(t, 23, leafLeak)
}

func TestTheStandInFollowsAChildWithoutAnEnvironment(t *testing.T) {
	argv := []string{"env", "-i", "A=1", rig.Compile(t, "trees/show_environment.c")}
	command := rig.Command{Argv: append([]string{rig.Product("memtrack-valgrind"), "--leak-check=full", "--error-exitcode=7"}, argv...)}
	result := runAsNatively(t, command, argv...)
	require.Equal(t, 7, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, "70 bytes in 1 blocks are definitely lost")
}

func TestAChildThatIsGivenAnotherCollectorReportsToThatOne(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	script := `"$1" clean; "$0" run -- env -i "$1"; echo "inner $?"`
	result := rig.Collect(t, "sh", "-c", script, rig.Product("collect"), leaf).Run(t)
	result.Expect(t, 0)
	require.Equal(t, model.Clean, result.Report.Verdict)
	require.Contains(t, result.Stdout, "inner 23\n")
}

func TestListingAProgramsLibrariesDoesNotStartIt(t *testing.T) {
	script := `"$0" clean; env -i LD_TRACE_LOADED_OBJECTS=1 "$0"`
	result := rig.Collect(t, "sh", "-c", script, rig.Compile(t, "trees/leaf.c")).Succeed(t)
	require.Contains(t, result.Stdout, "libc.so")
	require.NotContains(t, result.Stdout, "memtrack.so")
}
