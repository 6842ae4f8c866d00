package symbol_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/testenv"
)

// A project is a scratch directory that holds a copy of testdata, in which "app" gets built.
type project struct {
	t   testing.TB
	dir string
	// calls has the address of each call of probe, by its label.
	calls   map[string]uint64
	buildID string
	fetcher symbol.Fetcher
}

func newProject(t testing.TB) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	p := &project{t: t, dir: dir}
	p.run("gcc -c -fPIC probe.c")
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

// run runs command lines, split at spaces, and returns the output of the last.
func (p *project) run(lines ...string) (output string) {
	p.t.Helper()
	for _, line := range lines {
		words := strings.Fields(line)
		command := exec.Command(testenv.Program(p.t, words[0]), words[1:]...)
		command.Dir = p.dir
		combined, err := command.CombinedOutput()
		require.NoError(p.t, err, "%s\n%s", line, combined)
		output = string(combined)
	}
	return output
}

// build runs the commands that make app, then runs app to learn its calls.
func (p *project) build(lines ...string) *project {
	p.t.Helper()
	p.run(lines...)
	output, err := exec.Command(p.path("app")).Output()
	require.NoError(p.t, err)
	p.calls = map[string]uint64{}
	for line := range strings.Lines(string(output)) {
		cut := strings.LastIndexByte(line, ' ')
		p.calls[line[:cut]], err = strconv.ParseUint(strings.TrimSpace(line[cut:]), 10, 64)
		require.NoError(p.t, err)
	}
	p.buildID = buildIDOf(p.t, p.path("app"))
	return p
}

// buildList builds list.c with gcc -O2 and debug info.
func buildList(t testing.TB, flags string) *project {
	t.Helper()
	return newProject(t).build("gcc -g -O2 -Wl,--build-id " + flags + " list.c probe.o -o app")
}

func buildIDOf(t testing.TB, path string) string {
	t.Helper()
	handle, err := elffile.Hold(path)
	require.NoError(t, err)
	defer handle.Close()
	return handle.BuildID()
}

// open opens app in a new resolver whose debug directory is the project's "debug".
func (p *project) open() *symbol.Object {
	resolver := symbol.NewResolver(symbol.Config{DebugDirs: []string{p.path("debug")}, Fetcher: p.fetcher})
	object := resolver.Open(p.path("app"), p.buildID)
	p.t.Cleanup(object.Release)
	return object
}

func (p *project) move(from, to string) {
	p.t.Helper()
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.path(to)), 0o755))
	require.NoError(p.t, os.Rename(p.path(from), p.path(to)))
}

func (p *project) read(name string) []byte {
	p.t.Helper()
	data, err := os.ReadFile(p.path(name))
	require.NoError(p.t, err)
	return data
}

// write overwrites a file in place.
func (p *project) write(name string, data []byte) {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(p.path(name), data, 0o755))
}

func buildIDPath(id string) string { return "debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug" }

// at describes a frame of function on the line of file that is marked "@marker".
func (p *project) at(function, file, marker string) string {
	p.t.Helper()
	before, _, found := strings.Cut(string(p.read(file)), "@"+marker+" ")
	require.True(p.t, found, marker)
	return fmt.Sprintf("%s %s:%d", function, p.path(file), strings.Count(before, "\n")+1)
}

func describe(frames []model.Frame) (lines []string) {
	for _, frame := range frames {
		if frame.File == "" {
			lines = append(lines, frame.Function)
		} else {
			lines = append(lines, fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
		}
	}
	return lines
}

// requireWholeList checks every frame of every call in list.c.
func (p *project) requireWholeList(object *symbol.Object) {
	p.t.Helper()
	newNode := p.at("new_node", "list.h", "new_node")
	for label, want := range map[string][]string{
		"nested": {newNode, p.at("append", "list.c", "append"), p.at("fill", "list.c", "fill")},
		"cold":   {newNode, p.at("check", "list.c", "check")},
		"direct": {p.at("main", "list.c", "direct")},
	} {
		frames := object.Frames(p.calls[label])
		require.Equal(p.t, want, describe(frames), label)
		for i, frame := range frames {
			require.Equal(p.t, i < len(frames)-1, frame.Inlined)
			require.Equal(p.t, p.path("app"), frame.Module)
			require.Equal(p.t, model.Address(p.calls[label]), frame.Address)
		}
	}
}

// requireNested checks the frames of list.c's call from fill.
func (p *project) requireNested(object *symbol.Object, want ...string) {
	p.t.Helper()
	require.Equal(p.t, want, describe(object.Frames(p.calls["nested"])))
}

// requireOption skips the test unless the help of program mentions option.
func (p *project) requireOption(program, option string) {
	p.t.Helper()
	if !strings.Contains(p.run(program+" --help"), option) {
		testenv.Missing(p.t, program+" with "+option)
	}
}

func (p *project) symbolAddress(file, name string) uint64 {
	p.t.Helper()
	return symbolAddress(p.t, p.path(file), name)
}

// symbolAddress asks debug/elf, which shares no code with the package under test.
func symbolAddress(t testing.TB, path, name string) uint64 {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	full, _ := file.Symbols()
	dynamic, _ := file.DynamicSymbols()
	for _, s := range append(full, dynamic...) {
		if s.Name == name {
			return s.Value
		}
	}
	require.FailNow(t, "no such symbol", name)
	return 0
}
