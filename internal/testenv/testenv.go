// Package testenv tells tests which outside programs and files this machine has.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// strictVariable is set by .ci/run, which installs everything: there, a skip would hide a test that never runs.
const strictVariable = "TEST_REQUIRE_ALL"

// Program returns the path of an outside program, or skips the test by that program's name.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// File returns the first of paths that exists, or skips the test by the name of the package that provides it.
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

// Missing skips the test because it needs something that this machine lacks. Under .ci/run it fails instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv(strictVariable) != "" {
		t.Fatalf("needs %s, and %s forbids skipping", what, strictVariable)
	}
	t.Skipf("needs %s", what)
}
