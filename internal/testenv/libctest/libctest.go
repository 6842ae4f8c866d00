// Package libctest runs a real program that holds one of each sort of memory, for tests that read a process.
package libctest

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv"
	"memtrack/wire"
)

//go:embed testdata/subject.c
var source []byte

// A Subject is that program once it has come to rest. Its threads "main" and "running" are alive, "finished" has
// returned, and "joined" has also been joined.
type Subject struct {
	Memory   *proc.Memory
	Mappings []proc.Mapping
	Layout   wire.Layout
	values   map[string]uint64
}

// Start runs the program until the test ends.
func Start(t *testing.T) *Subject {
	program := filepath.Join(t.TempDir(), "subject")
	compile := exec.Command(testenv.Program(t, "gcc"),
		"-fPIE", "-pie", "-Wl,-z,relro", "-pthread", "-xc", "-", "-o", program)
	compile.Stdin = bytes.NewReader(source)
	output, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", output)

	command := exec.Command(program)
	command.Env = []string{} // The caller's could preload or tune an allocator.
	input, err := command.StdinPipe()
	require.NoError(t, err)
	lines, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	s := &Subject{Memory: &proc.Memory{Files: proc.NoFiles(), TID: command.Process.Pid}, values: readValues(lines)}
	t.Cleanup(func() {
		s.Memory.Files.Close()
		require.NoError(t, input.Close())
		require.NoError(t, command.Wait())
	})
	s.Memory.Files.OpenMissing(proc.Listed(command.Process.Pid))
	s.Mappings, err = s.Memory.Files.Mappings()
	require.NoError(t, err)
	libc := span.Range{Start: s.Value("libc.start"), End: s.Value("libc.end")}
	loader := span.Range{Start: s.Value("loader.start"), End: s.Value("loader.end")}
	s.Layout = wire.Layout{
		Libc: libc, Allocator: libc, Loader: loader, LoaderData: loader,
		StackEnd: s.Value("stack.end"), MainThreadPointer: s.Value("main.tp"), ExecutableEnd: s.Value("executable.end"),
	}
	return s
}

func readValues(lines io.Reader) map[string]uint64 {
	values := map[string]uint64{}
	for {
		var name string
		var value uint64
		if _, err := fmt.Fscanf(lines, "%s %x\n", &name, &value); err != nil {
			return values
		}
		values[name] = value
	}
}

// Value returns an address or a number that the program has printed. It panics for any other name.
func (s *Subject) Value(name string) uint64 {
	value, printed := s.values[name]
	if !printed {
		panic("the program printed no " + name)
	}
	return value
}
