package frames_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
	"memtrack/wire"
)

// The questions of testdata/probe.c, and the registers that hold their kind and their arguments.
const (
	askName, askLocals, askReturn, tellReturned = 1, 2, 3, 4
	kind, first, second, third                  = 0, 5, 4, 1
)

// A program is a test program under a debugger.
type program struct {
	*debugger.Session
	*frames.Inspector
	t     *testing.T
	lines []string
}

// eachBuild compiles a program in several ways, and calls handle for each of its events.
func eachBuild(t *testing.T, source string, handle func(*program) func(*debugger.Thread, debugger.Kind)) {
	t.Helper()
	for _, build := range []string{"gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4 -no-pie", "clang -O0", "clang -O2"} {
		t.Run(build, func(t *testing.T) {
			testenv.PtraceChild(t)
			debug(t, compile(t, source, build), source, handle)
		})
	}
}

func compile(t *testing.T, source, build string) string {
	t.Helper()
	if strings.HasSuffix(source, ".cc") {
		build = strings.NewReplacer("gcc", "g++", "clang", "clang++").Replace(build)
	}
	dir := t.TempDir()
	for _, line := range []string{
		"gcc -O1 -c testdata/probe.c -o DIR/probe.o", "gcc -O1 -shared -fPIC testdata/hook.c -o DIR/libmemtrack.so",
		build + " -g -w testdata/" + source + " DIR/probe.o DIR/libmemtrack.so -o DIR/app",
	} {
		words := strings.Fields(line)
		for i := range words {
			words[i] = strings.Replace(words[i], "DIR", dir, 1)
		}
		output, err := exec.Command(testenv.Program(t, words[0]), words[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return filepath.Join(dir, "app")
}

type memoryFile struct{ *os.File }

func (m memoryFile) Read(buffer []byte, address uint64) error {
	_, err := m.ReadAt(buffer, int64(address))
	return err
}

func debug(t *testing.T, path, source string, handle func(*program) func(*debugger.Thread, debugger.Kind)) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + source)
	require.NoError(t, err)
	command := exec.Command(path)
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	_, err = fmt.Fscanf(output, "ready")
	require.NoError(t, err)
	layout, memory := layoutOf(t, command.Process.Pid, path)
	require.NoError(t, debugger.Run(command.Process.Pid, func(s *debugger.Session) error {
		main := s.Threads()[0].State()
		layout.AddThread(place.Thread{ID: 1, StackPointer: main.StackPointer(), ThreadPointer: main.ThreadPointer()}, memory)
		onEvent := handle(&program{s, frames.New(layout, memory), t, strings.Split(string(text), "\n")})
		for _, err := fmt.Fprintln(input); err == nil; {
			var event debugger.Event
			event, err = s.Wait()
			if errors.Is(err, debugger.ErrEnded) {
				return nil
			}
			if event.Kind == debugger.Trapped {
				event.Thread.DiscardSignal()
			}
			onEvent(event.Thread, event.Kind)
		}
		return err
	}))
	require.NoError(t, command.Wait())
}

func layoutOf(t *testing.T, pid int, executable string) (*place.Map, proc.Reader) {
	t.Helper()
	listing, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	require.NoError(t, err)
	mappings, err := proc.ParseMaps(listing)
	require.NoError(t, err)
	resolver := symbol.NewResolver(symbol.Config{DebugDirs: []string{t.TempDir()}})
	layout := place.New(libc.Of(new(wire.Layout)), func(m *proc.Mapping) *symbol.Object { return resolver.Open(m.Path, "") })
	layout.Update(mappings)
	t.Cleanup(layout.Release)
	for _, m := range mappings {
		if filepath.Base(m.Path) == filepath.Base(executable) {
			layout.ExecutableBias = layout.Module(m.Start).Bias
		}
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, memory.Close()) })
	return layout, memoryFile{memory}
}

// comment returns the comment at the end of a frame's line.
func (p *program) comment(f model.Frame) string {
	if f.Line == 0 {
		return ""
	}
	_, comment, _ := strings.Cut(p.lines[f.Line-1], "// ")
	return comment
}
