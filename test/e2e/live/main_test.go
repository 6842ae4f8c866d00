// Package live tests the commands that reach a running collector, and the listener's HTTP endpoints.
package live

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var collect = rig.Subcommand

// eventually is require.Eventually on the test's own goroutine, so that the condition may fail the test.
func eventually(t *testing.T, condition func() (holds bool, seen string)) {
	t.Helper()
	for deadline := time.Now().Add(rig.Timeout); ; time.Sleep(20 * time.Millisecond) {
		holds, seen := condition()
		if holds {
			return
		}
		require.True(t, time.Now().Before(deadline), "it never came to that:\n%s", seen)
	}
}

type listener struct {
	*rig.Process
	socket, url string
}

func listen(t *testing.T, flags ...string) listener {
	t.Helper()
	l := listener{socket: rig.Directory(t) + "/s"}
	l.Process = collect(append([]string{"listen", "--socket", l.socket}, flags...)...).Start(t)
	l.Stderr.Await(t, "\n")
	require.Contains(t, l.Stderr.String(), "memtrack: listening on "+l.socket)
	l.url = regexp.MustCompile(`http://\S+`).FindString(l.Stderr.String())
	return l
}

func (l listener) track(_ testing.TB, argv ...string) rig.Command {
	return rig.Command{Argv: argv}.With("LD_PRELOAD="+rig.Library(), "MEMTRACK_SOCKET="+l.socket)
}

// A way runs a program under `collect run`, with the library alone, or under a listener.
type way func(testing.TB, ...string) rig.Command

func eachWay(t *testing.T, test func(*testing.T, way)) {
	rig.EachWay(t, func(t *testing.T, w func(testing.TB, ...string) rig.Command) { test(t, w) })
	t.Run("listener", func(t *testing.T) { test(t, listen(t).track) })
}

// A server is a running program that takes lines on its input.
type server struct {
	*rig.Process
	// pid is the program's own, even when Process is a `collect run` around it.
	pid   string
	input *os.File
	lines int
}

func start(t *testing.T, command rig.Command) *server {
	t.Helper()
	pipe := rig.Directory(t) + "/input"
	require.NoError(t, syscall.Mkfifo(pipe, 0o666))
	input, err := os.OpenFile(pipe, os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = input.Close() })
	// The shell is not tracked, so the program is the root.
	command.Argv = append(append([]string{"sh", "-c", `exec "$@" <"$0"`, pipe, "env"}, command.Env...), command.Argv...)
	command.Env = nil
	s := &server{Process: command.Start(t), input: input}
	s.Stdout.Await(t, "ready\n")
	s.pid = strconv.Itoa(s.PID)
	if exe, _ := os.Readlink("/proc/" + s.pid + "/exe"); filepath.Base(exe) == "collect" {
		s.pid = childOf(t, s.pid)
	}
	return s
}

func childOf(t *testing.T, parent string) string {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(t, err)
	for _, file := range files {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), "\nPPid:\t"+parent+"\n") {
			return filepath.Base(filepath.Dir(file))
		}
	}
	require.FailNow(t, "no child", parent)
	return ""
}

// do sends each line to test/c/live/server.c, and waits until it has been carried out.
func (s *server) do(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		_, err := fmt.Fprintln(s.input, line)
		require.NoError(t, err)
		s.lines++
		s.Stdout.Await(t, fmt.Sprintf("done %d\n", s.lines))
	}
}

func (s *server) finish(t *testing.T) rig.Result {
	t.Helper()
	require.NoError(t, s.input.Close())
	return s.Wait(t)
}

func compileServer(t *testing.T) string { return rig.Compile(t, "live/server.c") }

func requireRefusal(t *testing.T, result rig.Result, words ...string) {
	t.Helper()
	require.Equal(t, 125, result.Status, result.Stderr)
	require.Empty(t, result.Stdout)
	require.Equal(t, 1, strings.Count(result.Stderr, "\n"), result.Stderr)
	for _, word := range words {
		require.Contains(t, result.Stderr, word)
	}
}
