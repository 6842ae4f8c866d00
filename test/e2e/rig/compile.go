package rig

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

// compiled maps a compiler's command line to the contents of the file that it made.
var compiled sync.Map

// Compile builds a file of test/c, named relative to that folder, with gcc or g++ and -O1 -g -pthread before the flags.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler := "gcc"
	if strings.HasSuffix(source, ".cc") {
		compiler = "g++"
	}
	return CompileWith(t, compiler, source, append([]string{"-O1", "-g", "-pthread"}, flags...)...)
}

// CompileWith builds a file of test/c with exactly these flags, and returns the result's path. The file is in a new
// directory, and the test may change it. A command line that has run before is not run again.
func CompileWith(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	output := filepath.Join(Directory(t), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	key := strings.Join(append([]string{compiler, source}, flags...), "\x00")
	if contents, known := compiled.Load(key); known {
		WriteFile(t, output, contents.(string), 0o755)
		return output
	}
	arguments := append([]string{Repository("test", "c", source), "-o", output}, flags...)
	require.NoError(t, execute(testenv.Program(t, compiler), arguments...))
	outputs, err := os.ReadDir(filepath.Dir(output))
	require.NoError(t, err)
	// The result cannot be reused if it has side files, or if a flag names a temporary file, which a test may change.
	if !strings.Contains(key, directoryPrefix) && len(outputs) == 1 {
		compiled.Store(key, ReadFile(t, output))
	}
	return output
}

// ReadFile returns the contents of the file whose path has these elements.
func ReadFile(t testing.TB, elements ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elements...))
	require.NoError(t, err)
	return string(data)
}

// WriteFile writes a file and any missing directories, and returns its path.
func WriteFile(t testing.TB, path, contents string, mode os.FileMode) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// If another test forked while the file is open, its child would hold the file, and running it would fail with
	// ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(path, []byte(contents), mode))
	return path
}
