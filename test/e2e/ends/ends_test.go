// Package ends tests how a process ends after a failed allocation: by a crash, by giving up, or not at all.
package ends

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) {
	// The programs are meant to crash.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	rig.Main(m)
}

// failing runs a program with an allocation of its first thread failed. The scenario's words are its arguments.
func failing(t *testing.T, allocation, program, scenario string, flags ...string) rig.Result {
	t.Helper()
	arguments := slices.Concat(flags, []string{"--fail-allocation", "1:" + allocation, "--", program})
	return rig.Collect(t, append(arguments, strings.Fields(scenario)...)...).Run(t)
}

func sweep(t *testing.T, arguments ...string) *model.Run {
	t.Helper()
	report := filepath.Join(t.TempDir(), "report.json")
	command := rig.Subcommand(append([]string{"sweep", "--report", "json=" + report}, arguments...)...)
	command.Report = report
	result := command.Run(t)
	require.NotNil(t, result.Report, result.Stderr)
	return result.Report
}

// only returns a run's one defect, which must be of a kind.
func only(t *testing.T, run *model.Run, kind model.DefectKind) model.Defect {
	t.Helper()
	require.Len(t, run.Defects, 1)
	require.Equal(t, kind, run.Defects[0].Kind)
	return run.Defects[0]
}
