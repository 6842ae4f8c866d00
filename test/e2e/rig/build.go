// Package rig builds memtrack and test programs, and runs the one under the other as a user would.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

// buildVariable names a directory that already holds the products, as `make test` provides.
const buildVariable = "TEST_BUILD"

var products string

// Main is the TestMain of an end-to-end package. It copies the products to where any user can read them.
func Main(m *testing.M) {
	// A background job inherits these as ignored. A handler here makes them the default again in the programs.
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	// Programs that count their descriptors must not get those of whatever runs the tests.
	for descriptor := 3; descriptor < 1024; descriptor++ {
		syscall.CloseOnExec(descriptor)
	}
	directory, err := os.MkdirTemp("", "memtrack-test-")
	if err == nil {
		products = directory
		err = provideProducts()
	}
	status := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build memtrack:", err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(directory)
	os.Exit(status)
}

func provideProducts() error {
	command := exec.Command("make", "-s", "-C", Repository(), "BUILD="+products)
	if built := os.Getenv(buildVariable); built != "" {
		command = exec.Command("cp", "-a", built+"/.", products)
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Chmod(products, 0o755)
}

// Repository returns a path in the checkout.
func Repository(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", "..", ".."}, elements...)...)
}

// Product returns the path of something that make builds, such as "collect".
func Product(name string) string { return filepath.Join(products, name) }

// Library returns the path of libmemtrack.so.
func Library() string { return Product("libmemtrack.so") }

// Directory returns a new directory that any user can enter and write, with a path short enough for a socket.
func Directory(t testing.TB) string {
	t.Helper()
	directory, err := os.MkdirTemp("", "memtrack-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	require.NoError(t, os.Chmod(directory, 0o777))
	directory, err = filepath.EvalSymlinks(directory)
	require.NoError(t, err)
	return directory
}

// Compile builds a file of test/c, named relative to that folder, with gcc or g++ and -O1 -g -pthread before the flags.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler := "gcc"
	if strings.HasSuffix(source, ".cc") {
		compiler = "g++"
	}
	return CompileWith(t, compiler, source, append([]string{"-O1", "-g", "-pthread"}, flags...)...)
}

// CompileWith builds a file of test/c with exactly these flags, and returns the result's path.
func CompileWith(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	output := filepath.Join(Directory(t), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	arguments := append([]string{Repository("test", "c", source), "-o", output}, flags...)
	messages, err := exec.Command(testenv.Program(t, compiler), arguments...).CombinedOutput()
	require.NoError(t, err, "%s", messages)
	return output
}
