package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
)

// A project is source files by their paths. Its leaks are its allocations of 1000 to 1999 bytes.
type project map[string]string

// edited returns the project with the one occurrence of old in a file replaced.
func (p project) edited(t *testing.T, file, old, replacement string) project {
	t.Helper()
	require.Equal(t, 1, strings.Count(p[file], old), "occurrences of %q in %s", old, file)
	return p.with(file, strings.Replace(p[file], old, replacement, 1))
}

func (p project) with(file, text string) project {
	changed := project{}
	for name, text := range p {
		changed[name] = text
	}
	changed[file] = text
	return changed
}

// run builds the project in a directory of its own with a compiler and its flags, and runs it.
func (p project) run(t *testing.T, program, compiler string) *model.Run {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	exe := filepath.Join(dir, program)
	probe, err := filepath.Abs("testdata/probe.c")
	require.NoError(t, err)
	words := strings.Fields(compiler)
	args := append(words[1:], "-w", "-no-pie", "-fno-builtin", "-o", exe, probe)
	for name, text := range p {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		if !strings.HasSuffix(name, ".h") {
			args = append(args, path)
		}
	}
	output, err := exec.Command(testenv.Program(t, words[0]), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = exec.Command(exe).CombinedOutput()
	require.NoError(t, err, "%s", output)

	object := symbol.NewResolver(symbol.Config{}).Open(exe, "")
	defer object.Release()
	run := &model.Run{SampleInterval: 1, Processes: []model.Process{root(exe)}}
	for line := range strings.Lines(string(output)) {
		leak := readLeak(t, line, object)
		at := slices.IndexFunc(run.Leaks, func(other model.Leak) bool { return slices.Equal(other.Stack, leak.Stack) })
		if at < 0 {
			run.Leaks = append(run.Leaks, leak)
		} else {
			run.Leaks[at].Blocks++
		}
	}
	return run
}

// readLeak gives a leak the size of one block, which the tests use as its label.
func readLeak(t *testing.T, line string, object *symbol.Object) model.Leak {
	t.Helper()
	const librariesStart = 1 << 32
	leak := model.Leak{Process: 1, Kind: model.Definite, Blocks: 1, Stack: []model.Frame{malloc}}
	for i, word := range strings.Fields(line) {
		number, err := strconv.ParseUint(word, 0, 64)
		require.NoError(t, err)
		switch {
		case i == 0:
			leak.Bytes = number
		case leak.Stack[len(leak.Stack)-1].Function == "main":
		case number >= librariesStart:
			leak.Stack = append(leak.Stack, model.Frame{Module: libc})
		default:
			leak.Stack = append(leak.Stack, object.Frames(number-1)...)
		}
	}
	return leak
}

// gating returns the sizes of the leaks that fail a run, in order.
func gating(run *model.Run) []uint64 {
	var sizes []uint64
	for _, leak := range run.Leaks {
		if leak.Gating {
			sizes = append(sizes, leak.Bytes)
		}
	}
	slices.Sort(sizes)
	return sizes
}

func describeLeaks(run *model.Run) string {
	var text strings.Builder
	for _, leak := range run.Leaks {
		fmt.Fprintf(&text, "%d:", leak.Bytes)
		for _, frame := range leak.Stack {
			fmt.Fprintf(&text, " %s[%s]:%d", frame.Function, frame.LinkageName, frame.Line)
		}
		text.WriteString("\n")
	}
	return text.String()
}
