// Package recording tests --record, and the commands that read a recording.
package recording

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/recording"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A workplace is a directory that holds the program "known".
type workplace struct {
	*testing.T
	directory string
}

func newWorkplace(t *testing.T) workplace {
	t.Parallel()
	return workplace{t, filepath.Dir(rig.Compile(t, "recording/known.c"))}
}

func (w workplace) path(name string) string { return filepath.Join(w.directory, name) }

func (w workplace) command(line string) rig.Command {
	return rig.Command{Dir: w.directory, Argv: append([]string{rig.Product("collect")}, strings.Fields(line)...)}
}

// collect runs a command line, which must end with the status.
func (w workplace) collect(status int, line string) rig.Result {
	w.Helper()
	result := w.command(line).Run(w)
	require.Equal(w, status, result.Status, "collect %s\n%s%s", line, result.Stdout, result.Stderr)
	return result
}

func (w workplace) read(name string) []byte {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	require.NoError(w, err)
	return data
}

func (w workplace) write(name string, data []byte) {
	require.NoError(w, os.WriteFile(w.path(name), data, 0o644))
}

func (w workplace) open(name string) *recording.Recording {
	w.Helper()
	r, err := recording.Read(bytes.NewReader(w.read(name)))
	require.NoError(w, err)
	return r
}

// usage is a site's allocated, peak, live, temporary and leaked amounts.
type usage [5]model.Amount

func usageByFunction(profile *model.Profile) map[string]usage {
	all := map[string]usage{}
	for _, site := range profile.Sites {
		stack, _ := profile.Stack(site.Call)
		sum := all[rig.OwnFunction(stack)]
		for i, amount := range (usage{site.Allocated, site.Peak, site.Live, site.Temporary, site.Leaked}) {
			sum[i].Add(amount)
		}
		all[rig.OwnFunction(stack)] = sum
	}
	return all
}

type event struct {
	Op                    string
	Process, PID          int
	Thread, Ordinal, Size uint64
	Address               model.Address
	Stack                 []model.Frame
}

func parseEvents(t testing.TB, lines string) (events []event) {
	for line := range strings.Lines(lines) {
		var e event
		require.NoError(t, json.Unmarshal([]byte(line), &e), line)
		events = append(events, e)
	}
	return events
}
