package faults

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/platform/unixsock"
	"memtrack/test/e2e/rig"
)

func TestAListenerThatCannotPrintHoldsNoProgramUp(t *testing.T) {
	directory, program := rig.Directory(t), rig.Compile(t, "leaks/lost_list_and_tree.c")
	rig.Command{Argv: []string{"sh", "-c", `"$0" listen 2>&1 | sleep 1000`, rig.Product("collect")}, Dir: directory}.Start(t)
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(directory, "memtrack", "collect.sock"))
		return err == nil
	}, rig.Timeout, time.Millisecond)
	// Each report takes about 8 KiB of the pipe's 64.
	for range 14 {
		result := rig.Command{Argv: []string{program}, Dir: directory, Env: []string{"LD_PRELOAD=" + rig.Library()}}.Run(t)
		require.Equal(t, 23, result.Status)
	}
}

// fullPipe returns the path of a FIFO that has a reader and no room.
func fullPipe(t *testing.T) string {
	path := filepath.Join(rig.Directory(t), "pipe")
	require.NoError(t, unix.Mkfifo(path, 0o666))
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	for err == nil {
		_, err = unix.Write(fd, make([]byte, 4096))
	}
	return path
}

func TestAListenerThatCannotPrintObeysSignals(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "trees/leaf.c")
	for name, c := range map[string]struct {
		signal          unix.Signal
		flags, argument string
		status          int
	}{
		"SIGTERM":            {unix.SIGTERM, "", "leak", 23},
		"SIGINT":             {unix.SIGINT, "", "clean", 0},
		"a report to stdout": {unix.SIGTERM, "--report sarif", "clean", 125},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directory := rig.Directory(t)
			script := `exec "$0" listen ` + c.flags + ` --report json=all.json >"$1" 2>&1`
			listener := rig.Command{
				Argv: []string{"sh", "-c", script, rig.Product("collect"), fullPipe(t)},
				Dir:  directory, Report: filepath.Join(directory, "all.json"),
			}.Start(t)
			socket := filepath.Join(directory, "memtrack", "collect.sock")
			eventually(t, func() bool {
				_, err := os.Stat(socket)
				return err == nil && unixsock.Answers(socket)
			})
			preloaded(program, c.argument).In(directory).Run(t)
			listener.Signal(t, c.signal)
			result := listener.Wait(t)
			require.Equal(t, c.status, result.Status)
			require.Len(t, result.Report.Processes, 1)
		})
	}
}
