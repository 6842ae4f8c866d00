// Package rig builds memtrack and test programs, and runs the one under the other as a user would.
package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// buildVariable names a directory that already holds the products, as `make test` provides.
const buildVariable = "TEST_BUILD"

// directoryPrefix starts the name of every temporary directory.
const directoryPrefix = "memtrack-"

// products is this process's own copy of the products, which any user can read and no other build can change.
var products string

// Main is the TestMain of an end-to-end package.
func Main(m *testing.M) {
	// A shell's background job ignores these signals, and so would the programs that the tests start. Once this
	// process has a handler, exec resets them to the default.
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	// Programs that count their descriptors must not inherit those of whatever runs the tests.
	for descriptor := 3; descriptor < 1024; descriptor++ {
		syscall.CloseOnExec(descriptor)
	}
	status := 1
	if err := provideProducts(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot build memtrack:", err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(products)
	os.Exit(status)
}

func provideProducts() (err error) {
	products, err = os.MkdirTemp("", directoryPrefix+"test-")
	if err != nil {
		return err
	}
	if err := os.Chmod(products, 0o755); err != nil {
		return err
	}
	if built := os.Getenv(buildVariable); built != "" {
		return copyProducts(built)
	}
	// The packages of a `go test ./...` take turns to run make on one directory. The first builds the products, and
	// the others find them up to date. Each checkout and each user has a directory of its own.
	shared := Repository("build", fmt.Sprint("test-", os.Geteuid()))
	lock, err := lockDirectory(shared)
	if err != nil {
		return makeProducts(products) // This user may not write to the checkout.
	}
	defer func() { _ = lock.Close() }()
	// A relative path, because make cannot handle a space in the checkout's.
	if err := makeProducts(filepath.Join("build", filepath.Base(shared))); err != nil {
		return err
	}
	return copyProducts(shared)
}

// lockDirectory creates a directory if need be, and holds a lock on it until the result is closed.
func lockDirectory(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(path, "lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}

func makeProducts(directory string) error {
	return execute("make", "-s", "-C", Repository(), "BUILD="+directory, "library", "commands")
}

func copyProducts(from string) error {
	return execute("cp", "-a", from+"/collect", from+"/memtrack-valgrind", from+"/libmemtrack.so", products)
}

// execute runs a program, and returns its output as part of the error if it fails.
func execute(program string, arguments ...string) error {
	if output, err := exec.Command(program, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// dependOnSources lists the checkout's directories. Go's test cache cannot see what make and gcc read, but it does
// discard a result when a file changes in a directory that the test listed.
var dependOnSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(Repository(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == Repository(".git") || path == Repository("build")) {
			return filepath.SkipDir
		}
		return nil
	})
})

// Repository returns a path in the checkout.
func Repository(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", "..", ".."}, elements...)...)
}

// Product returns the path of something that make builds, such as "collect".
func Product(name string) string {
	dependOnSources()
	return filepath.Join(products, name)
}

// Library returns the path of libmemtrack.so.
func Library() string { return Product("libmemtrack.so") }

// Directory returns a new directory that any user can enter and write, with a path short enough for a socket.
func Directory(t testing.TB) string {
	t.Helper()
	directory, err := os.MkdirTemp("", directoryPrefix)
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	require.NoError(t, os.Chmod(directory, 0o777))
	directory, err = filepath.EvalSymlinks(directory)
	require.NoError(t, err)
	return directory
}
