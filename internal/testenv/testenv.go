// Package testenv skips the tests that need a program, a file or a right that this machine lacks. It is the only way
// in which a test may skip.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// strictVariable turns every skip into a failure. .ci/run installs everything and sets it, so that no test goes unrun.
const strictVariable = "TEST_REQUIRE_ALL"

// Program returns the path of an outside program, or skips the test if it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// File returns the first of paths that exists, or skips the test and names the package that provides the file.
func File(t testing.TB, provider string, paths ...string) string {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	Missing(t, provider)
	return ""
}

// Slow skips the test under -short. It marks the tests that take more than about a second.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		Missing(t, "a run without -short")
	}
}

// Missing skips the test because it needs something that this machine lacks. Under .ci/run it fails instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv(strictVariable) != "" {
		t.Fatalf("needs %s, and %s forbids skipping", what, strictVariable)
	}
	t.Skipf("needs %s", what)
}
