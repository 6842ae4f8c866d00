// Package git finds the root of a Git checkout.
package git

import (
	"os"
	"path/filepath"
)

// IsRoot reports whether dir has a .git, which is a file in a submodule or a worktree.
func IsRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Root returns the nearest root from dir upwards, or "" if there is none. It never returns "/".
func Root(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if IsRoot(dir) {
			return dir
		}
	}
	return ""
}
