package handles

import (
	"path/filepath"
	"regexp"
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

const leftOpen = "1 open in leave_open"

// compileScenes binds every function at the start, since lazy binding needs more stack than any hook.
func compileScenes(t *testing.T) string {
	return rig.Compile(t, "handles/descriptors.c", "-fexceptions", "-Wl,-z,now")
}

func TestEveryWayToOpen(t *testing.T) {
	wanted := []string{
		"open file DIR/plain", "openat file DIR/plain", "creat file DIR/made", "mkstemp file DIR/a*",
		"mkostemps file DIR/b*.c", "memfd_create memfd scratch", "shm_open file /dev/shm/memtrack-test-* (deleted)",
		"fopen file DIR/plain", "tmpfile file /* (deleted)", "opendir directory DIR", "freopen file DIR/made", "popen pipe ",
		"dup file DIR/plain", "dup2 file DIR/plain", "dup3 file DIR/plain", "fcntl file DIR/plain",
		"eventfd eventfd ", "epoll_create1 epoll ", "timerfd_create timerfd ", "inotify_init1 inotify ",
		"signalfd signalfd ", "memfd_create memfd raw", "pipe2 pipe ", "pipe2 pipe ",
		"socket socket TCP 127.0.0.1:PORT", "socket socket TCP 127.0.0.1:* <-> 127.0.0.1:PORT",
		"accept4 socket TCP 127.0.0.1:PORT <-> 127.0.0.1:*", "socket socket UNIX door",
		"socketpair socket UNIX", "socketpair socket UNIX", "recvmsg file DIR/plain", "recvmsg file DIR/plain",
		"recvmmsg file DIR/plain", "recvmmsg file DIR/plain", "openpty device /dev/*ptmx", "openpty device /dev/pts/*",
	}
	for _, flags := range []string{"-O0", "-O2 -D_FILE_OFFSET_BITS=64 -D_FORTIFY_SOURCE=2"} {
		program, directory := rig.Compile(t, "handles/openers.c", append(strings.Fields(flags), "-lrt", "-lutil")...), rig.Directory(t)
		result := rig.Collect(t, program, "left").In(directory).Succeed(t)
		var left []string
		for _, d := range result.Report.Defects {
			require.Len(t, d.Descriptors, int(d.Count))
			for _, open := range d.Descriptors {
				left = append(left, d.Stack[0].Function+" "+open.Type+" "+open.Target)
			}
		}
		fill := strings.NewReplacer("DIR", regexp.QuoteMeta(directory), "PORT", result.Stdout, `\*`, ".*")
		for _, line := range wanted {
			at := slices.IndexFunc(left, regexp.MustCompile("^"+fill.Replace(regexp.QuoteMeta(line))+"$").MatchString)
			require.GreaterOrEqual(t, at, 0, "no %q in %q", line, left)
			left = slices.Delete(left, at, at+1)
		}
		require.Empty(t, left)
		expect(t, rig.Collect(t, "--fail-on", "descriptor", program, "closed").Run(t), 0, model.OpenDescriptor)
	}
}

func TestOnlyWhatTheProcessLeftOpenCounts(t *testing.T) {
	program := compileScenes(t)
	eachScene(t, program, model.OpenDescriptor, leftOpen, "never_allocates", "closed_unseen", "reused_unseen",
		"same_file_reused", "redirects", "forks", "execs", "vforks", "checks_early", "coroutine", "in_thread")
	eachScene(t, program, model.OpenDescriptor, "1 dup2 in replaces", "replaces")
}

func TestTheHooksAreInvisible(t *testing.T) {
	eachScene(t, compileScenes(t), model.OpenDescriptor, leftOpen,
		"keeps_errno", "cancels", "small_signal_stack", "sandboxed")
}

func TestARunThatDoesNotAskTakesNoRisk(t *testing.T) {
	program := compileScenes(t)
	expect(t, rig.Collect(t, program, "tiny_coroutine").Run(t), 0, model.OpenDescriptor, leftOpen)
	expect(t, rig.Collect(t, program, "in_thread").Run(t), 0, model.OpenDescriptor, leftOpen)
	limited := slices.Concat(stage.After("ulimit -v 100000"), []string{program, "crowd"})
	expect(t, rig.Collect(t, limited...).Run(t), 0, model.OpenDescriptor, leftOpen)
}

func TestAnotherPreloadStillWrapsOpen(t *testing.T) {
	wrapper := rig.Compile(t, "handles/wrapper.c", "-shared", "-fPIC", "-ldl")
	for _, order := range []string{rig.Library() + " " + wrapper, wrapper + " " + rig.Library()} {
		result := rig.Alone(t, compileScenes(t), "closed_unseen").With("LD_PRELOAD=" + order).Succeed(t)
		require.Len(t, result.Report.Defects, 1)
		require.Equal(t, "/dev/full", result.Report.Defects[0].Descriptors[0].Target)
	}
}

func TestAProcessThatHidesItsDescriptors(t *testing.T) {
	program := compileScenes(t)
	run := func(scene string) rig.Command { return rig.Collect(t, "--fail-on", "descriptor", program, scene) }
	t.Run("is asked for them", func(t *testing.T) {
		result := run("undumpable").Unprivileged().Run(t)
		expect(t, result, 23, model.OpenDescriptor, leftOpen)
		require.Equal(t, "/dev/zero", result.Report.Defects[0].Descriptors[0].Target)
	})
	t.Run("gets a warning if it may not be asked", func(t *testing.T) {
		result := run("hidden").Unprivileged().Run(t)
		require.Contains(t, result.Stderr, "the kernel hides them")
		require.Equal(t, model.Incomplete, result.Report.Verdict)
	})
	t.Run("by changing its user", func(t *testing.T) {
		testenv.Root(t)
		expect(t, run("drops_privileges").Run(t), 23, model.OpenDescriptor, leftOpen)
	})
}

func TestAKilledProcessHadNoChanceToClose(t *testing.T) {
	program := compileScenes(t)
	require.Empty(t, found(t, rig.Collect(t, "--fail-on", "descriptor", program, "killed").Run(t), model.OpenDescriptor))

	running := rig.Collect(t, "--fail-on", "descriptor", program, "waits").NeedsPtrace(t).Start(t)
	stage.AwaitPID(t, running, "opened")
	running.Signal(t, syscall.SIGTERM)
	result := running.Wait(t)
	require.Equal(t, []string{leftOpen}, found(t, result, model.OpenDescriptor))
	require.False(t, result.Report.Defects[0].Gating)
}

func TestASnapshotListsThemBySite(t *testing.T) {
	result := snapshotOf(t, "opened", compileScenes(t), "waits")
	expect(t, result, 0, model.OpenDescriptor, leftOpen)
	require.Regexp(t, `/dev/zero(?s:.*)> leave_open`, result.Stdout+result.Stderr)
}

func TestALostDirectoryIsStillAHeapLeak(t *testing.T) {
	result := rig.Collect(t, compileScenes(t), "loses_directory").Run(t)
	expect(t, result, 23, model.OpenDescriptor, "1 opendir in loses_directory")
	require.Len(t, result.Report.Leaks, 1)
	for _, frame := range result.Report.Leaks[0].Stack[1:] {
		require.NotEqual(t, filepath.Base(rig.Library()), filepath.Base(frame.Module))
	}
}

func TestUnderGVisor(t *testing.T) {
	result := stage.RunUnderGVisor(t, rig.Collect(t, compileScenes(t), "reused_unseen"))
	expect(t, result, 0, model.OpenDescriptor, leftOpen)
}
