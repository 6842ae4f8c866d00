// Package exits tests the end of a process that has other threads, open streams or little stack.
package exits

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const lost = "definite 77 1 in lose"

// eachScene runs a test for each line of arguments, under `collect run` and with the library alone.
func eachScene(t *testing.T, program string, scenes []string, test func(*testing.T, rig.Command)) {
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			t.Parallel()
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				test(t, way(t, append([]string{program}, strings.Fields(scene)...)...))
			})
		})
	}
}

func expectLeak(t *testing.T, command rig.Command) { command.Run(t).Expect(t, 23, lost) }

func TestExitDuringTheScan(t *testing.T) {
	var scenes []string
	for _, first := range []string{"return", "_exit", "quick_exit"} {
		for _, second := range []string{"exit", "_exit", "quick_exit"} {
			scenes = append(scenes, first+" "+second)
		}
	}
	eachScene(t, rig.Compile(t, "exits/latecomer.c", "-rdynamic"), scenes, expectLeak)
}

func TestExitsAtOnce(t *testing.T) {
	scenes := []string{"return exit 1", "return exit 40", "quick_exit quick_exit 40", "exit _exit 8", "return errx 8"}
	eachScene(t, rig.Compile(t, "exits/together.c"), scenes, func(t *testing.T, command rig.Command) {
		for range 3 {
			expectLeak(t, command)
		}
	})
}

func TestCrashes(t *testing.T) {
	program := rig.Compile(t, "exits/latecomer.c", "-rdynamic")
	t.Run("after the exit are not seen", func(t *testing.T) {
		eachScene(t, program, []string{"return crash", "return abort"}, expectLeak)
	})
	flushing := rig.Compile(t, "exits/crash_in_flush.c")
	t.Run("during the flush are not seen", func(t *testing.T) { eachScene(t, flushing, []string{"detach"}, expectLeak) })
	t.Run("that keep the exit from ending are", func(t *testing.T) {
		require.Equal(t, syscall.SIGSEGV, rig.Collect(t, flushing, "join").Run(t).Signal)
	})
	t.Run("before the exit are", func(t *testing.T) {
		require.Equal(t, syscall.SIGSEGV, rig.Collect(t, program, "crash", "exit").Run(t).Signal)
	})
}

func TestThreadUsesAStream(t *testing.T) {
	scenes := []string{"reopen", "read", "hold", "drain"}
	eachScene(t, rig.Compile(t, "exits/streams.c"), scenes, func(t *testing.T, command rig.Command) {
		result := command.Run(t)
		result.Expect(t, 23, lost)
		require.Equal(t, "main\n", result.Stdout)
	})
}

func TestThreadsOutputIsWrittenOnce(t *testing.T) {
	eachScene(t, rig.Compile(t, "exits/streams.c"), []string{"count"}, func(t *testing.T, command rig.Command) {
		result := command.Run(t)
		result.Expect(t, 23, lost)
		lines := strings.Split(result.Stdout, "\n")
		require.Equal(t, "main", lines[0])
		require.Greater(t, len(lines), 5000)
		for i, line := range lines[1 : len(lines)-1] {
			require.Equal(t, strconv.Itoa(i), line)
		}
	})
}

func TestStreamsEndAsNatively(t *testing.T) {
	input := rig.WriteFile(t, filepath.Join(rig.Directory(t), "input"), "first\nsecond\n", 0o644)
	argv := []string{"sh", "-c", `{ "$0" 2>wide; cat; cat wide; } <"$1"`, rig.Compile(t, "exits/flushed.c"), input}
	result := rig.Collect(t, argv...).Run(t)
	result.Expect(t, 23, lost)
	require.Equal(t, "first\nsecond\nfirst\n", result.Stdout)
}

func TestLittleStack(t *testing.T) {
	program := rig.Compile(t, "exits/stacks.c", "-Wl,-z,now")
	t.Run("without ptrace", func(t *testing.T) {
		scenes := []string{"own sleep", "own spin", "dangling sleep", "own exit", "coroutine exit", "handler exit"}
		eachScene(t, program, scenes, func(t *testing.T, command rig.Command) {
			expectLeak(t, stage.Within(command, stage.Denying(t, "ptrace")...))
		})
	})
	t.Run("with ptrace", func(t *testing.T) {
		scenes := []string{"given sleep", "given spin", "coroutine sleep", "handler sleep", "handler spin"}
		eachScene(t, program, scenes, func(t *testing.T, command rig.Command) { expectLeak(t, command.NeedsPtrace(t)) })
	})
}

func TestGoWithoutBuildID(t *testing.T) {
	t.Parallel()
	program, source := filepath.Join(rig.Directory(t), "cgo"), rig.Repository("test", "c", "hosts", "testdata", "cgo.go")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-buildid=", "-o", program, source)
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	messages, err := build.CombinedOutput()
	require.NoError(t, err, "%s", messages)
	rig.Collect(t, program).Run(t).Expect(t, 23, "definite 432 1 in lose_in_c")
}
