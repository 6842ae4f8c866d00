package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// A listener has a directory of its own, which rig also makes the runtime directory of whatever runs there.
type listener struct {
	*rig.Process
	directory, socket string
}

func listenIn(t *testing.T, command rig.Command) listener {
	t.Helper()
	command.Report = rig.Directory(t) + "/all.json"
	command.Argv = append(command.Argv, "--report", "json="+command.Report)
	process := command.Start(t)
	process.Stderr.Await(t, "\n")
	socket, ready := strings.CutPrefix(process.Stderr.String(), "memtrack: listening on ")
	require.True(t, ready, "%v", &process.Stderr)
	return listener{process, command.Dir, strings.TrimSuffix(socket, "\n")}
}

func listen(t *testing.T, flags ...string) listener {
	t.Helper()
	return listenIn(t, collect(append([]string{"listen"}, flags...)...).In(rig.Directory(t)))
}

// beside returns a preloaded program that finds the listener by its default socket, with no MEMTRACK_ variable.
func (l listener) beside(argv ...string) rig.Command {
	return rig.Command{Argv: argv, Dir: l.directory}.With("LD_PRELOAD=" + rig.Library())
}

// named returns a preloaded program that knows the listener only by MEMTRACK_SOCKET.
func (l listener) named(argv ...string) rig.Command {
	return rig.Command{Argv: argv}.With("LD_PRELOAD="+rig.Library(), "MEMTRACK_SOCKET="+l.socket)
}

func (l listener) stop(t *testing.T) rig.Result {
	t.Helper()
	l.Signal(t, syscall.SIGINT)
	return l.Wait(t)
}

func TestAListenersRecordingHasEveryProgram(t *testing.T) {
	t.Parallel()
	recording := rig.Directory(t) + "/all.mtrk"
	l, program := listen(t, "--record", recording), rig.Compile(t, "recording/known.c")
	for range 3 {
		l.beside(program).Run(t)
	}
	heard := l.stop(t).Report
	require.Len(t, heard.Processes, 3)
	require.Len(t, heard.Leaks, 3)
	again := collect("report", recording, "--report", "json="+recording+".json")
	again.Report = recording + ".json"
	require.Equal(t, heard, again.Run(t).Report)
}

func TestDefaultSocket(t *testing.T) {
	t.Parallel()
	steps, l := compileSteps(t), listen(t)
	require.Equal(t, l.directory+"/memtrack/collect.sock", l.socket)
	info, err := os.Stat(l.directory + "/memtrack")
	require.NoError(t, err)
	require.Equal(t, os.ModeDir|0o700, info.Mode())

	require.Equal(t, rig.Result{}, l.beside(steps, "hold").Run(t))
	l.Stderr.Await(t, "PASS")
	require.Equal(t, rig.Result{Status: 23}, l.beside(steps, "leak").Run(t), "the listener reports, and the program says nothing")
	l.Stderr.Await(t, "held = malloc(24);")
	require.Equal(t, rig.Result{Status: 3}, l.beside(steps, "leak", "exit", "3").Run(t))
	require.Equal(t, rig.Result{Status: 23, Stdout: "child exited with 0\n"}, l.beside(steps, "fork", "exec", steps, "leak").Run(t))

	own := l.beside(steps, "leak").With("MEMTRACK_SHOW=definite").Run(t)
	require.Contains(t, own.Stderr, "FAIL", "a program with settings has a collector of its own")

	result := l.stop(t)
	result.Expect(t, 23, "definite 72 3 in lose")
	require.Len(t, result.Report.Processes, 6)
	require.Empty(t, result.Stdout)
	require.NoFileExists(t, l.socket)
	require.Contains(t, l.beside(steps, "leak").Run(t).Stderr, "FAIL", "with the listener gone, so has any program")
}

func TestDefaultSocketWithoutRuntimeDirectory(t *testing.T) {
	t.Parallel()
	// Namespaces give this listener a /tmp and abstract sockets of its own, away from those of the real user.
	unshare := []string{testenv.Program(t, "unshare"), "--map-root-user", "--mount", "--net"}
	if under(rig.Command{Argv: []string{"mount", "--bind", ".", "/tmp"}}, unshare...).Run(t).Status != 0 {
		testenv.Missing(t, "user and mount namespaces")
	}
	directory := rig.Directory(t)
	copyProduct(t, "collect", directory)
	copyProduct(t, "libmemtrack.so", directory)
	rig.WriteFile(t, directory+"/steps", rig.ReadFile(t, compileSteps(t)), 0o755)
	const script = `mount --bind . /tmp; cd /tmp; unset XDG_RUNTIME_DIR; mkfifo said
		./collect listen 2>said &
		exec <said; read -r line; echo "$line"; stat -c %a memtrack-0
		LD_PRELOAD=/tmp/libmemtrack.so ./steps leak || echo "program $?"
		kill $!; cat >/dev/null; wait $! || echo "listener $?"`
	result := under(rig.Command{Argv: []string{"sh", "-ec", script}, Dir: directory}, unshare...).Run(t)
	require.Equal(t, rig.Result{Stdout: "memtrack: listening on /tmp/memtrack-0/collect.sock\n700\nprogram 23\nlistener 23\n"}, result)
}

func TestListenersSettingsApply(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	lenient := listen(t, "--fail-on", "none")
	require.Equal(t, rig.Result{}, lenient.beside(steps, "leak").Run(t))
	lenient.stop(t).Expect(t, 0, theLeak)

	strict := listen(t, "--fail-on", "possible", "--error-exitcode", "9")
	require.Equal(t, rig.Result{Status: 9}, strict.beside(steps, "hold-middle").Run(t))
	strict.stop(t).Expect(t, 9, "possible 40 1 in hold")
}

func TestNamedSocket(t *testing.T) {
	t.Parallel()
	steps, l := compileSteps(t), listen(t, "--socket", "my socket")
	require.Equal(t, l.directory+"/my socket", l.socket)
	require.Equal(t, rig.Result{}, l.named(steps, "leak").Run(t), "its status is never changed")
	relative := l.beside(steps, "chdir", "/", "exec", steps, "leak").With("MEMTRACK_SOCKET=my socket")
	require.Equal(t, rig.Result{}, relative.Run(t), "a relative path is resolved when the root starts")
	l.stop(t).Expect(t, 23, "definite 48 2 in lose")

	untracked := l.named(steps, "leak", "say", "ran").Run(t)
	requireLine(t, untracked.Stderr, l.socket, "not checked")
	require.Equal(t, "ran\n", untracked.Stdout)
	require.Zero(t, untracked.Status)
}

func TestListenerEnds(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	t.Run("clean, on SIGTERM", func(t *testing.T) {
		l := listenIn(t, collect("listen").With("MEMTRACK_SOCKET=s").In(rig.Directory(t)))
		require.Equal(t, l.directory+"/s", l.socket)
		l.named(steps, "hold").Succeed(t)
		l.Signal(t, syscall.SIGTERM)
		result := l.Wait(t)
		result.Expect(t, 0)
		require.Equal(t, model.Clean, result.Report.Verdict)
	})
	t.Run("with nothing checked", func(t *testing.T) {
		result := listen(t).stop(t)
		result.Expect(t, 125)
		require.Contains(t, result.Stderr, "nothing was checked")
	})
	t.Run("on a SIGINT that its shell had ignored", func(t *testing.T) {
		l := listenIn(t, after("trap '' INT", collect("listen")).In(rig.Directory(t)))
		l.beside(steps, "leak").Run(t)
		l.stop(t).Expect(t, 23, theLeak)
	})
	t.Run("before a program does", func(t *testing.T) {
		l := listen(t)
		l.beside(steps).Succeed(t)
		program := l.beside(rig.Compile(t, "cli/signals.c")).Start(t)
		program.Stdout.Await(t, "ready")
		result := l.stop(t)
		require.Zero(t, result.Status, result.Stderr)
		require.Equal(t, model.Incomplete, result.Report.Verdict)
		program.Signal(t, syscall.SIGTERM)
		require.Zero(t, program.Wait(t).Status, "the program goes on by itself")
	})
}

func TestSocketIsTaken(t *testing.T) {
	t.Parallel()
	steps, first := compileSteps(t), listen(t)
	requireRefusal(t, collect("listen").In(first.directory).Run(t), 125, "already listens", first.socket)
	require.Equal(t, rig.Result{Status: 23}, first.beside(steps, "leak").Run(t), "the first is unharmed")

	first.Signal(t, syscall.SIGKILL)
	first.Wait(t)
	require.FileExists(t, first.socket)
	require.Contains(t, first.beside(steps, "leak").Run(t).Stderr, "FAIL", "a program passes a stale socket by")
	second := listenIn(t, collect("listen").In(first.directory))
	require.Equal(t, rig.Result{Status: 23}, second.beside(steps, "leak").Run(t))
	second.stop(t).Expect(t, 23, theLeak)
}

func TestBadSocket(t *testing.T) {
	t.Parallel()
	directory := rig.Directory(t)
	rig.WriteFile(t, directory+"/file", "precious", 0o644)
	for socket, word := range map[string]string{"file": "not a socket", "absent/s": "absent/s", strings.Repeat("s", 120): "shorter"} {
		requireRefusal(t, collect("listen", "--socket", socket).In(directory).Run(t), 125, word)
	}
	require.Equal(t, "precious", rig.ReadFile(t, directory, "file"))

	require.NoError(t, os.Mkdir(directory+"/memtrack", 0o700))
	require.NoError(t, os.Chmod(directory+"/memtrack", 0o755))
	requireRefusal(t, collect("listen").In(directory).Run(t), 125, "0700")
}

func TestAnotherUser(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	steps := compileSteps(t)
	const third = nobody - 1
	asThird := func(command rig.Command) rig.Command {
		command.Attributes.Credential = &syscall.Credential{Uid: third, Gid: third}
		return command
	}
	listenAsNobody := func(t *testing.T, flags ...string) listener {
		return listenIn(t, collect(append([]string{"listen", "--socket", "s"}, flags...)...).In(rig.Directory(t)).Unprivileged())
	}
	trust := fmt.Sprint("MEMTRACK_ALLOW_UID=", nobody)

	t.Run("the listener refuses", func(t *testing.T) {
		l := listenAsNobody(t)
		result := asThird(l.named(steps, "leak")).With(trust).Succeed(t)
		requireLine(t, result.Stderr, "--allow-uid", "not checked")
		l.Stderr.Await(t, fmt.Sprintf("of user %d", third))
		l.stop(t).Expect(t, 125)
	})
	t.Run("the program refuses", func(t *testing.T) {
		l := listenAsNobody(t, "--allow-uid", fmt.Sprint(third))
		requireLine(t, asThird(l.named(steps, "leak")).Succeed(t).Stderr, "MEMTRACK_ALLOW_UID", "not checked")
		l.stop(t).Expect(t, 125)
	})
	t.Run("both allow", func(t *testing.T) {
		l := listenAsNobody(t, "--allow-uid", fmt.Sprint(third))
		require.Equal(t, rig.Result{}, asThird(l.named(steps, "leak")).With(trust).Run(t))
		l.stop(t).Expect(t, 23, theLeak)
	})
	t.Run("a process that drops privileges still belongs", func(t *testing.T) {
		dropping := []string{steps, "fork", "setuid", fmt.Sprint(nobody), "exec", steps, "leak"}
		rig.Collect(t, dropping...).Run(t).Expect(t, 23, theLeak)
		l := listen(t)
		require.Equal(t, rig.Result{Status: 23, Stdout: "child exited with 0\n"}, l.beside(dropping...).Run(t))
		l.stop(t).Expect(t, 23, theLeak)

		l = listen(t, "--socket", "s")
		require.Equal(t, rig.Result{Stdout: "child exited with 0\n"}, l.named(dropping...).Run(t))
		l.stop(t).Expect(t, 23, theLeak)
	})
}
