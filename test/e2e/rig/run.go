package rig

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

// Timeout bounds every wait. It only turns a hang into a failure; no test measures time with it.
const Timeout = 2 * time.Minute

// notInherited matches the variables that would change what memtrack or make does in a test.
var notInherited = regexp.MustCompile(`^(MEMTRACK_|GITHUB_|CI_PROJECT_DIR=|DEBUGINFOD_|MAKE|MFLAGS=|LD_PRELOAD=)`)

// A Command is something to run, in a session and a working directory of its own.
type Command struct {
	Argv []string
	// Env is added to the test's environment, from which memtrack's own variables are removed.
	Env   []string
	Dir   string
	Stdin string
	// Report is the path of the JSON report that the command is to write, if any.
	Report string
	// Attributes may change the user or the namespaces.
	Attributes syscall.SysProcAttr
}

// Collect returns `collect run` with a JSON report and these arguments: flags, if any, and then the program.
func Collect(t testing.TB, arguments ...string) Command {
	path := filepath.Join(Directory(t), "report.json")
	argv := append([]string{Product("collect"), "run", "--report", "json=" + path}, arguments...)
	return Command{Argv: argv, Report: path}
}

// Sweep is [Collect] for `collect sweep`.
func Sweep(t testing.TB, arguments ...string) Command {
	command := Collect(t, arguments...)
	command.Argv[1] = "sweep"
	return command
}

// Subcommand returns collect with exactly these arguments.
func Subcommand(arguments ...string) Command {
	return Command{Argv: append([]string{Product("collect")}, arguments...)}
}

// Alone returns a program with the library preloaded, and a JSON report asked for.
func Alone(t testing.TB, argv ...string) Command {
	path := filepath.Join(Directory(t), "report.json")
	return Command{Argv: argv, Env: []string{"LD_PRELOAD=" + Library(), "MEMTRACK_REPORT=json=" + path}, Report: path}
}

// EachWay runs a test under `collect run` and with the library alone.
func EachWay(t *testing.T, test func(t *testing.T, way func(testing.TB, ...string) Command)) {
	t.Run("collect run", func(t *testing.T) { test(t, Collect) })
	t.Run("library alone", func(t *testing.T) { test(t, Alone) })
}

// With returns the command with more variables.
func (c Command) With(assignments ...string) Command {
	c.Env = slices.Concat(c.Env, assignments)
	return c
}

// In returns the command with a working directory.
func (c Command) In(directory string) Command {
	c.Dir = directory
	return c
}

// NeedsPtrace returns the command, or skips the test if the kernel would not let its collector stop the program.
func (c Command) NeedsPtrace(t testing.TB) Command {
	t.Helper()
	if c.Argv[0] == Product("collect") {
		testenv.PtraceChild(t)
	} else {
		testenv.PtraceUnrelated(t)
	}
	return c
}

// Nobody is the other user of the tests that need one.
const Nobody = 65534

// Unprivileged returns the command for a user who is not root.
func (c Command) Unprivileged() Command {
	if os.Geteuid() == 0 {
		c.Attributes.Credential = &syscall.Credential{Uid: Nobody, Gid: Nobody}
	}
	return c
}

// Output is what a running command has printed so far.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Await returns once the output contains the text.
func (o *Output) Await(t testing.TB, text string) {
	t.Helper()
	arrived := func() bool { return strings.Contains(o.String(), text) }
	require.Eventually(t, arrived, Timeout, time.Millisecond, "no %q in %v", text, o)
}

// A Process is a command that has been started. Its process group is killed when the test ends.
type Process struct {
	PID            int
	Stdout, Stderr Output
	command        Command
	done           chan struct{}
	state          *os.ProcessState
}

// A Result is how a command ended.
type Result struct {
	// Status is -1 if Signal ended it.
	Status         int
	Signal         syscall.Signal
	Stdout, Stderr string
	// Report is nil if none was written.
	Report *model.Run
}

// Start starts the command.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	if c.Dir == "" {
		c.Dir = Directory(t)
	}
	p := &Process{command: c, done: make(chan struct{})}
	command := exec.Command(c.Argv[0], c.Argv[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), notInherited.MatchString)
	// With a runtime directory of its own, the command cannot find the user's listener or another test's.
	command.Env = slices.Concat(inherited, []string{"LC_ALL=C", "XDG_RUNTIME_DIR=" + c.Dir}, c.Env)
	command.Dir = c.Dir
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(c.Stdin), &p.Stdout, &p.Stderr
	c.Attributes.Setsid = true
	command.SysProcAttr = &c.Attributes
	require.NoError(t, command.Start())
	p.PID = command.Process.Pid
	go func() {
		defer close(p.done)
		_ = command.Wait()
		p.state = command.ProcessState
	}()
	t.Cleanup(func() { _ = syscall.Kill(-p.PID, syscall.SIGKILL) })
	return p
}

// Signal sends a signal to the command's own process.
func (p *Process) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	require.NoError(t, syscall.Kill(p.PID, signal))
}

// Wait returns when the command has ended and nothing holds its output open.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(Timeout):
		t.Fatalf("%q did not end\n%v%v", p.command.Argv, &p.Stdout, &p.Stderr)
	}
	result := Result{Status: p.state.ExitCode(), Stdout: p.Stdout.String(), Stderr: p.Stderr.String()}
	if status := p.state.Sys().(syscall.WaitStatus); status.Signaled() {
		result.Signal = status.Signal()
	}
	if p.command.Report != "" {
		result.Report = ReadReport(t, p.command.Report)
	}
	return result
}

// Run runs the command to its end.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	return c.Start(t).Wait(t)
}

// Succeed runs the command to its end, and fails the test unless its exit status is 0.
func (c Command) Succeed(t testing.TB) Result {
	t.Helper()
	result := c.Run(t)
	require.Zero(t, result.Status, "%q\n%s%s", c.Argv, result.Stdout, result.Stderr)
	return result
}
