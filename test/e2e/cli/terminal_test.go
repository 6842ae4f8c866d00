package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

// A terminal is a pseudo-terminal, with a command in its foreground.
type terminal struct {
	*rig.Process
	keyboard, device *os.File
	screen           rig.Output
	drained          chan struct{}
}

func onTerminal(t *testing.T, command rig.Command) *terminal {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = device.Close() })

	tty := &terminal{keyboard: keyboard, device: device, drained: make(chan struct{})}
	go func() {
		defer close(tty.drained)
		_, _ = io.Copy(&tty.screen, keyboard) // It ends in EIO, when nothing has the device open.
	}()
	// The first terminal that a session's leader opens becomes its controlling one. The variables are for the command alone.
	wrapped := after("exec <>"+device.Name()+" >&0 2>&0", under(command, append([]string{"env"}, command.Env...)...))
	wrapped.Env = []string{"TERM=xterm", "NO_COLOR="}
	tty.Process = wrapped.Start(t)
	return tty
}

func (tty *terminal) press(t *testing.T, keys string) {
	t.Helper()
	_, err := tty.keyboard.WriteString(keys)
	require.NoError(t, err)
}

// finish returns the result, with all that the screen has shown as its Stdout.
func (tty *terminal) finish(t *testing.T) rig.Result {
	t.Helper()
	result := tty.Wait(t)
	require.NoError(t, tty.device.Close())
	<-tty.drained
	result.Stdout = strings.ReplaceAll(tty.screen.String(), "\r\n", "\n")
	return result
}

func TestKeyboardSignalsArriveOnce(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "cli/signals.c")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		tty := onTerminal(t, way(t, program))
		tty.screen.Await(t, "ready in the foreground")
		tty.press(t, "\x03")
		tty.screen.Await(t, "got 2.")
		tty.press(t, "\x1c")
		tty.screen.Await(t, "got 3.")
		// collect forwards signals in order, so any duplicate of the first two would arrive before this one.
		tty.Signal(t, syscall.SIGTERM)
		result := tty.finish(t)
		require.Equal(t, 1, strings.Count(result.Stdout, "got 2."), result.Stdout)
		require.Equal(t, 1, strings.Count(result.Stdout, "got 3."), result.Stdout)
		result.Expect(t, 0)
		require.Equal(t, model.Clean, result.Report.Verdict)
	})
}

func TestCtrlCEndsTheRunWithAReport(t *testing.T) {
	t.Parallel()
	tty := onTerminal(t, rig.Collect(t, compileSteps(t), "hold", "say", "ready", "pause"))
	tty.screen.Await(t, "ready")
	tty.press(t, "\x03")
	result := tty.finish(t)
	require.Equal(t, syscall.SIGINT, result.Signal, result.Stdout)
	require.Contains(t, result.Stdout, "INCOMPLETE")
	result.Expect(t, -1, "unfreed 40 1 in hold")
}

func TestASweepShowsItsProgressUntilCtrlC(t *testing.T) {
	t.Parallel()
	sweep := rig.Sweep(t, "--timeout=1h", "--report=text", rig.Compile(t, "sweep/paths.c", "-O0"), "overwrite", "hang")
	tty := onTerminal(t, sweep.With("RUNS="+os.DevNull))
	tty.screen.Await(t, "[##########......] 2 of 3 stacks, 1 bad, ")
	tty.screen.Await(t, " left")
	tty.press(t, "\x03")
	result := tty.finish(t)
	result.Expect(t, 23, "definite 24 1 in overwrite")
	require.Contains(t, result.Stdout, "it was interrupted")
}

func TestProgramReadsTheTerminal(t *testing.T) {
	t.Parallel()
	tty := onTerminal(t, rig.Collect(t, compileSteps(t), "say", "ready", "cat"))
	// Wait for the line's end too: the terminal writes it separately, and an echo could come between the two.
	tty.screen.Await(t, "ready\r\n")
	tty.press(t, "typed\n\x04")
	result := tty.finish(t)
	require.Contains(t, result.Stdout, "ready\ntyped\ntyped\n", "the terminal's echo, and then the program's")
	result.Expect(t, 0)
}

func TestColour(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		for variable, coloured := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "NO_COLOR=0": false, "TERM=dumb": false} {
			screen := onTerminal(t, way(t, steps, "leak").With(variable)).finish(t).Stdout
			require.Contains(t, screen, "FAIL")
			require.Equal(t, coloured, strings.Contains(screen, "\x1b[0m"), "%s: %q", variable, screen)
		}
		require.NotContains(t, way(t, steps, "leak").With("TERM=xterm", "NO_COLOR=").Run(t).Stderr, "\x1b", "a pipe")
	})
	path := rig.Directory(t) + "/report.txt"
	require.NotContains(t, onTerminal(t, collect("run", "--report", "text="+path, steps, "leak")).finish(t).Stdout, "FAIL")
	require.Regexp(t, `^memtrack: FAIL [^\x1b]*$`, rig.ReadFile(t, path))
}
