package faults

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
	"memtrack/wire"
)

const leafLeak = "definite 70 1 in lose_in_leaf"

func listenCommand(socket string) rig.Command {
	report := filepath.Join(filepath.Dir(socket), "report.json")
	return rig.Command{Argv: []string{rig.Product("collect"), "listen", "--socket", socket, "--report", "json=" + report}, Report: report}
}

func listen(t *testing.T, socket string) *rig.Process {
	listener := listenCommand(socket).Start(t)
	listener.Stderr.Await(t, "\n")
	return listener
}

func stop(t *testing.T, listener *rig.Process) rig.Result {
	listener.Signal(t, syscall.SIGTERM)
	return listener.Wait(t)
}

func client(library, socket string, argv ...string) rig.Command {
	return rig.Command{Argv: argv, Env: []string{"LD_PRELOAD=" + library, "MEMTRACK_SOCKET=" + socket}}
}

func newSocket(t *testing.T) string { return filepath.Join(rig.Directory(t), "socket") }

// sendGarbage sends messages that the library never would. The connections that it leaves open last until the test ends.
func sendGarbage(t *testing.T, socket string) {
	hello := wire.Bytes(&wire.Hello{Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash, Route: wire.RouteSocket})
	messages := [][]byte{nil, {1}, hello[:len(hello)/2], hello[:len(hello)-1], bytes.Repeat([]byte("garbage "), 1000)}
	for _, message := range messages {
		for _, hangsUp := range []bool{false, true} {
			conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = conn.Write(message)
			if hangsUp {
				_ = conn.CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}
		}
	}
}

func TestBadClientsDoNotHarmAListener(t *testing.T) {
	socket := newSocket(t)
	listener := listen(t, socket)
	good := client(rig.Library(), socket, rig.Compile(t, "trees/ends.c"), "wait").Start(t)
	pid := stage.AwaitPID(t, good, "ready")
	sendGarbage(t, socket)
	require.Equal(t, rig.Result{Stdout: "leaf\n"}, client(rig.Library(), socket, rig.Compile(t, "trees/leaf.c")).Run(t))
	stage.Resume(t, pid)
	require.Empty(t, good.Wait(t).Stderr)
	result := stop(t, listener)
	result.Expect(t, 23, leafLeak, "definite 90 1 in lose")
	require.Contains(t, result.Stderr, "not a hello")
	require.NoFileExists(t, socket)
}

func TestClientThatStopsAfterItsHello(t *testing.T) {
	for name, rest := range map[string][]byte{"with nothing": nil, "with garbage": []byte("garbage")} {
		t.Run(name, func(t *testing.T) {
			socket := newSocket(t)
			listener := listen(t, socket)
			conn, err := net.Dial("unix", socket)
			require.NoError(t, err)
			hello := wire.Hello{Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash, Route: wire.RouteSocket}
			_, err = conn.Write(slices.Concat(wire.Bytes(&hello), rest))
			require.NoError(t, err)
			_, err = io.ReadFull(conn, wire.Bytes(&wire.Welcome{}))
			require.NoError(t, err)
			require.NoError(t, conn.Close())
			require.Empty(t, client(rig.Library(), socket, rig.Compile(t, "trees/leaf.c"), "clean").Run(t).Stderr)
			result := stop(t, listener)
			require.Empty(t, result.Leaks(t))
			require.True(t, slices.ContainsFunc(result.Report.Processes, func(p model.Process) bool { return p.Scanned }))
			require.NotEqual(t, model.Clean, result.Report.Verdict, result.Stderr)
		})
	}
}

func TestBadClientsDoNotHarmARunsPrograms(t *testing.T) {
	worker := rig.Compile(t, "faults/worker.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		s := begin(t, way(t, worker))
		sendGarbage(t, s.socket())
		stage.Resume(t, s.program)
		result := s.Wait(t)
		require.Empty(t, result.Leaks(t))
		require.Len(t, result.Report.Processes, 2)
		require.True(t, result.Report.Processes[0].Scanned && result.Report.Processes[1].Scanned)
		require.Equal(t, model.Error, result.Report.Verdict)
		require.Contains(t, result.Report.Errors[0], "not a hello")
	})
}

func TestStaleSocketAndSecondListener(t *testing.T) {
	socket, leaf := newSocket(t), rig.Compile(t, "trees/leaf.c")
	first := listen(t, socket)
	first.Signal(t, syscall.SIGKILL)
	first.Wait(t)
	require.FileExists(t, socket)
	result := client(rig.Library(), socket, leaf).Run(t)
	require.Regexp(t, `^memtrack: no collector listens on .*not checked\n$`, result.Stderr)
	require.Equal(t, rig.Result{Stdout: "leaf\n", Stderr: result.Stderr}, result)

	second := listen(t, socket)
	result = listenCommand(socket).Run(t)
	require.Equal(t, 125, result.Status)
	require.Contains(t, result.Stderr, "already listens")
	require.Empty(t, client(rig.Library(), socket, leaf).Run(t).Stderr)
	stop(t, second).Expect(t, 23, leafLeak)
}

func TestProgramThatMeetsAStoppedListener(t *testing.T) {
	t.Parallel()
	socket := newSocket(t)
	listener := listen(t, socket)
	s := &scene{collector: listener.PID}
	s.stopCollector(t)
	result := client(rig.Library(), socket, rig.Compile(t, "trees/leaf.c")).Run(t)
	require.Equal(t, rig.Result{Stdout: "leaf\n", Stderr: "memtrack: the collector does not answer; the program runs, not checked\n"}, result)
	s.continueCollector(t)
	result = stop(t, listener)
	require.Equal(t, 125, result.Status)
	require.Contains(t, result.Stderr, "handshake")
}

// otherVersion builds the C half of the library from wire's headers, with each pattern replaced.
func otherVersion(t *testing.T, edits map[string]string) string {
	directory := rig.Directory(t)
	for _, folder := range []string{"include", "preload", "sampler", "wire"} {
		require.NoError(t, os.CopyFS(filepath.Join(directory, folder), os.DirFS(rig.Repository(folder))))
	}
	require.NoError(t, exec.Command("cp", rig.Repository("shim.c"), directory).Run())
	headers, err := filepath.Glob(filepath.Join(directory, "wire", "*.h"))
	require.NoError(t, err)
	for pattern, replacement := range edits {
		edit := regexp.MustCompile(pattern)
		at := slices.IndexFunc(headers, func(header string) bool { return edit.MatchString(rig.ReadFile(t, header)) })
		require.NotEqual(t, -1, at, "no header matches %s", pattern)
		rig.WriteFile(t, headers[at], edit.ReplaceAllString(rig.ReadFile(t, headers[at]), replacement), 0o644)
	}
	build := exec.Command("sh", "-c", "rm preload/entry_* && gcc -shared -fPIC -D_GNU_SOURCE -fno-builtin -Wl,-z,now -o libmemtrack.so preload/*.c")
	build.Dir = directory
	messages, err := build.CombinedOutput()
	require.NoError(t, err, "%s", messages)
	return filepath.Join(directory, "libmemtrack.so")
}

func TestOtherVersions(t *testing.T) {
	t.Parallel()
	leaf := rig.Compile(t, "trees/leaf.c")
	for name, edits := range map[string]map[string]string{
		"older library": {`MT_PROTOCOL = (\d+)`: "MT_PROTOCOL = $1 - 1", `MT_RUN_VALUE_BYTES = \d+`: "MT_RUN_VALUE_BYTES = 176"},
		"newer library": {`MT_PROTOCOL = (\d+)`: "MT_PROTOCOL = $1 + 1", `(struct mt_(hello|welcome) \{[^}]*)\}`: "$1 char more[64]; }"},
	} {
		t.Run(name, func(t *testing.T) {
			library := otherVersion(t, edits)
			check := func(t *testing.T, program, collector rig.Result) {
				require.Equal(t, "leaf\n", program.Stdout)
				require.Contains(t, program.Stderr, "different versions")
				require.Equal(t, model.Error, collector.Report.Verdict)
				require.Contains(t, collector.Report.Errors[0], "another version")
			}
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				result := way(t, "env", "LD_PRELOAD="+library, leaf).Run(t)
				check(t, result, result)
			})
			socket := newSocket(t)
			listener := listen(t, socket)
			program := client(library, socket, leaf).Run(t)
			require.Zero(t, program.Status)
			collector := stop(t, listener)
			check(t, program, collector)
			require.Equal(t, 125, collector.Status)
		})
	}
}
