// Package sweep tests --fail-allocation, and which runs `collect sweep` makes and what it takes from them. Package ends
// tests how a process ends after a failure, and package sweepreports the reports.
package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

const leakStatus = 23

func TestMain(m *testing.M) { rig.Main(m) }

// A project is a directory with test/c/sweep/paths.c built as ./paths.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	t.Helper()
	t.Parallel()
	dir, err := filepath.EvalSymlinks(filepath.Dir(rig.Compile(t, "sweep/paths.c", "-O0")))
	require.NoError(t, err)
	return project{t, dir}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) in(command rig.Command) rig.Command {
	return command.In(p.dir).With("RUNS=" + p.path("runs.log"))
}

func (p project) sweep(arguments ...string) rig.Command { return p.in(rig.Sweep(p.t, arguments...)) }

// script sweeps a shell's script, which notes each of its own runs in script.log.
func (p project) script(text string) rig.Command {
	return p.sweep("sh", "-c", "echo >>script.log\n"+text+"\nexit")
}

// runs counts the lines of a log.
func (p project) runs(log string) int {
	text, _ := os.ReadFile(p.path(log))
	return strings.Count(string(text), "\n")
}

// repeat runs the command of a finding in a shell, and requires the same leaks.
func (p project) repeat(failure *model.Injection, leaks ...string) {
	p.t.Helper()
	report := filepath.Join(rig.Directory(p.t), "report.json")
	path := "PATH=" + filepath.Dir(rig.Product("collect")) + ":" + os.Getenv("PATH")
	command := rig.Command{Argv: []string{"sh", "-c", failure.Command}, Report: report}
	result := p.in(command).With(path, "MEMTRACK_REPORT=json="+report).Run(p.t)
	require.ElementsMatch(p.t, leaks, result.Leaks(p.t), "%s\n%s", failure.Command, result.Stderr)
}

// requireStacks checks how many stacks a sweep has had, tried, and not reached again.
func requireStacks(t *testing.T, result rig.Result, stacks, tried, unreached int) {
	t.Helper()
	require.NotNil(t, result.Report, result.Stderr)
	s := result.Report.Sweep
	require.Equal(t, []int{stacks, tried, unreached}, []int{s.Stacks, s.Tried, s.Unreached}, result.Stderr)
}
