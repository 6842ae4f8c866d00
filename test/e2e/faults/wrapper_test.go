package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/proc"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// An exported is a directory that has the results of a run, and the variables that made them.
type exported struct{ directory, program string }

var resultFiles = []string{"app.mtrk", "app.json", "app.baseline"}

func export(t *testing.T) exported {
	e := exported{rig.Directory(t), rig.Compile(t, "trees/leaf.c")}
	e.command(e.program).Succeed(t)
	return e
}

func (e exported) command(argv ...string) rig.Command {
	return preloaded(argv...).In(e.directory).
		With("MEMTRACK_RECORD=app.mtrk", "MEMTRACK_REPORT=json=app.json", "MEMTRACK_WRITE_BASELINE=app.baseline")
}

func (e exported) results(t *testing.T) (contents []string) {
	for _, name := range resultFiles {
		contents = append(contents, rig.ReadFile(t, e.directory, name))
	}
	return contents
}

// recorded returns the JSON report of the recording.
func (e exported) recorded(t *testing.T) string {
	return rig.Subcommand("report", "app.mtrk", "--report", "json").In(e.directory).Run(t).Stdout
}

func TestAWrapperLeavesTheResultsAlone(t *testing.T) {
	t.Parallel()
	e, collect := export(t), rig.Product("collect")
	before := e.results(t)
	for _, argv := range [][]string{
		{"timeout", "100", collect, "report", "app.mtrk", "--report", "text=-"},
		{"env", collect, "report", "app.json", "--report", "text=-"},
		{"sh", "-c", `sleep 0.3; "$0" report app.mtrk --report text=-; true`, collect},
		{"sh", "-c", "read line <app.json; echo $line"},
		{"sh", "-c", "ls | wc"},
		{"cat", "app.json"},
		{"sort", "app.baseline"},
		{"ls", "-l", "app.mtrk"},
	} {
		result := e.command(argv...).Succeed(t)
		require.NotEmpty(t, result.Stdout, argv)
		require.Contains(t, result.Stderr, "kept the earlier", argv)
		require.True(t, slices.Equal(before, e.results(t)), argv)
	}
	files, err := os.ReadDir(e.directory)
	require.NoError(t, err)
	require.Len(t, files, len(resultFiles))
}

func TestARunOnPurposeReplacesTheResults(t *testing.T) {
	t.Parallel()
	e := export(t)
	for program, argv := range map[string][]string{`/sort"`: {"sort"}, `/leaf"`: {"timeout", "100", e.program}} {
		for _, name := range resultFiles[:2] {
			rig.WriteFile(t, filepath.Join(e.directory, name), "earlier", 0o644)
		}
		require.NotContains(t, e.command(argv...).Succeed(t).Stderr, "kept")
		require.Contains(t, e.recorded(t), program)
		require.Contains(t, rig.ReadFile(t, e.directory, "app.json"), program)
	}
}

func TestARecordingOverAnEarlierOneSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	worker := rig.Compile(t, "faults/worker.c")
	for program, argv := range map[string][]string{
		`/worker"`: {"sh", "-c", `"$0"; true`, worker},
		`"1000"`:   {"sleep", "1000"},
	} {
		t.Run(argv[0], func(t *testing.T) {
			t.Parallel()
			e := export(t)
			earlier, path := e.results(t)[0], filepath.Join(e.directory, "app.mtrk")
			before, err := os.Stat(path)
			require.NoError(t, err)
			// sleep allocates only to load a locale.
			e.command(argv...).With("LC_ALL=C.UTF-8").Start(t)
			// Reading the file too early would mark the run as its viewer.
			eventually(t, func() bool {
				now, err := os.Stat(path)
				return err == nil && !now.ModTime().Equal(before.ModTime())
			})
			eventually(t, func() bool { return strings.Contains(e.recorded(t), program) })
			for _, pid := range stage.ProcessesIn(e.directory) {
				if strings.Contains(proc.Executable(pid), "/ld-") {
					socket := privateSocket(t, pid)
					t.Cleanup(func() { _ = os.Remove(socket) })
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			require.NotEqual(t, earlier, e.results(t)[0])
			require.Contains(t, e.recorded(t), program)
		})
	}
}
