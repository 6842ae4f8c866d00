// Package released checks that today's build keeps the promises of the released one: it reads the files that the
// release wrote, has its flags and symbols, and prints the same output. testdata/README.md describes the files.
package released

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

var update = flag.Bool("update", false, "rewrite testdata/golden with the output of today's build")

func TestMain(m *testing.M) { rig.Main(m) }

// A session runs commands in a copy of testdata/shop, and keeps a transcript of them to compare with a golden file.
type session struct {
	t         *testing.T
	directory string
	// normalize removes from the transcript whatever differs between two runs or two machines.
	normalize  func(string) string
	transcript strings.Builder
}

func newSession(t *testing.T) *session {
	s := &session{t: t, directory: rig.Directory(t), normalize: func(text string) string { return text }}
	require.NoError(t, os.CopyFS(s.directory, os.DirFS("testdata/shop")))
	require.NoError(t, os.CopyFS(s.path("stored"), os.DirFS("testdata/stored")))
	return s
}

// newLiveSession returns a session in which the programs of testdata/shop are built.
func newLiveSession(t *testing.T) *session {
	testenv.Program(t, "gcc")
	s := newSession(t)
	s.normalize = s.normalizeLive
	rig.Command{Argv: []string{"sh", "build.sh", rig.Repository("include")}, Dir: s.directory}.Succeed(t)
	return s
}

func (s *session) path(name string) string { return filepath.Join(s.directory, name) }

func (s *session) read(name string) string { return rig.ReadFile(s.t, s.path(name)) }

// command parses a line of words: variables, then a program and its arguments. memtrack's products need no path.
func (s *session) command(line string) rig.Command {
	command := rig.Command{Argv: strings.Fields(line), Dir: s.directory}
	for strings.Contains(command.Argv[0], "=") {
		assignment := strings.Replace(command.Argv[0], "libmemtrack.so", rig.Library(), 1)
		command.Env = append(command.Env, assignment)
		command.Argv = command.Argv[1:]
	}
	if !strings.Contains(command.Argv[0], "/") {
		command.Argv[0] = rig.Product(command.Argv[0])
	}
	return command
}

// run runs each line, and adds it to the transcript with its output and exit status.
func (s *session) run(lines ...string) {
	for _, line := range lines {
		s.record(line, s.command(line).Run(s.t))
	}
}

func (s *session) record(line string, result rig.Result) {
	fmt.Fprintf(&s.transcript, "$ %s\nstatus %d\n", line, result.Status)
	s.section("stdout", result.Stdout)
	s.section("stderr", result.Stderr)
	s.transcript.WriteString("\n")
}

// show adds a file that a command wrote to the transcript.
func (s *session) show(name string) { s.section(name, s.read(name)) }

func (s *session) section(title, text string) {
	if text != "" {
		fmt.Fprintf(&s.transcript, "--- %s\n%s", title, readable(s.t, text))
	}
}

// compare fails the test at the first line where the transcript differs from the golden file.
func (s *session) compare(name string) {
	s.t.Helper()
	path := filepath.Join("testdata", "golden", name+".txt")
	transcript := s.normalize(s.transcript.String())
	if *update {
		require.NoError(s.t, os.WriteFile(path, []byte(transcript), 0o644))
	}
	want := strings.SplitAfter(rig.ReadFile(s.t, path), "\n")
	got := strings.SplitAfter(transcript, "\n")
	command := ""
	same := 0
	for ; same < min(len(want), len(got)) && want[same] == got[same]; same++ {
		if strings.HasPrefix(want[same], "$ ") {
			command = want[same]
		}
	}
	around := func(lines []string) string { return strings.Join(lines[max(0, same-3):min(len(lines), same+12)], "") }
	require.Equal(s.t, around(want), around(got), "%s:%d, in the output of\n%s", path, same+1, command)
}

func (s *session) write(name, text string) {
	require.NoError(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
}
