package page

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/recording"
	"memtrack/test/e2e/rig"
)

// page runs a subcommand of collect with an html report, and returns the report's path.
func page(t *testing.T, status int, subcommand string, arguments ...string) string {
	t.Helper()
	path := filepath.Join(rig.Directory(t), "report.html")
	command := rig.Subcommand(append([]string{subcommand, "--report", "html=" + path}, arguments...)...)
	result := command.With("MEMTRACK_SEED=7").Run(t)
	require.Equal(t, status, result.Status, result.Stderr)
	return path
}

func shop(t *testing.T, flags ...string) string {
	return rig.Compile(t, "page/shop.c", append(flags, "-O0")...)
}

func wide(t *testing.T) string { return rig.Compile(t, "page/wide.c", "-O0") }

// record returns the path of a recording of a program.
func record(t *testing.T, argv ...string) string {
	t.Helper()
	path := filepath.Join(rig.Directory(t), "run.mtrk")
	result := rig.Collect(t, append([]string{"--record", path}, argv...)...).Run(t)
	require.FileExists(t, path, result.Stderr)
	return path
}

// asJSON saves a hand-made run as a JSON report, for cases that no real program produces reliably.
func asJSON(t *testing.T, run *model.Run) string {
	t.Helper()
	data, err := json.Marshal(run)
	require.NoError(t, err)
	path := filepath.Join(rig.Directory(t), "run.json")
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

// asRecording saves a hand-made run as a recording, which unlike JSON keeps its profiles.
func asRecording(t *testing.T, run *model.Run) string {
	t.Helper()
	path := filepath.Join(rig.Directory(t), "run.mtrk")
	writer, err := recording.Create(path, run.SampleInterval, false)
	require.NoError(t, err)
	for i := range run.Processes {
		run.Processes[i].Image = uint64(i + 1)
		writer.End(&run.Processes[i], nil)
	}
	require.NoError(t, writer.Close(run))
	return path
}

// cleanRun returns a run of one scanned process with no leaks.
func cleanRun() *model.Run {
	return &model.Run{Version: model.Version, Verdict: model.Clean, SampleInterval: 1, Leaks: []model.Leak{}, Processes: []model.Process{
		{ID: 1, PID: 400, Exe: "/srv/app", Argv: []string{"app"}, Own: true, End: model.Exited, Status: new(0), Scanned: true},
	}}
}

// stackOf returns malloc, and then the user's functions from the innermost.
func stackOf(functions ...string) []model.Frame {
	stack := []model.Frame{{Function: "malloc", Module: "/opt/lib/libmemtrack.so", Address: 0x100}}
	for i, function := range functions {
		stack = append(stack, model.Frame{Function: function, File: "/src/app.c", Line: 10 * (i + 1), Module: "/srv/app", Address: 0x200, Own: true})
	}
	return stack
}
