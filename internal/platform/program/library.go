package program

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

const (
	libraryName     = "libmemtrack.so"
	libraryVariable = "MEMTRACK_LIB"
	// loaderSpecial holds the characters that the loader splits at or expands in LD_PRELOAD. They cannot be quoted.
	loaderSpecial = " :$"
)

// FindLibrary returns the absolute path of the library: MEMTRACK_LIB, else beside this executable, else in ../lib.
func FindLibrary() (path string, err error) {
	if named := os.Getenv(libraryVariable); named != "" {
		path, err = filepath.Abs(named)
		if err == nil {
			err = checkLibrary(path)
		}
		if err != nil {
			return "", fmt.Errorf("%s=%q: %w; set it to the path of %s, or unset it", libraryVariable, named, err, libraryName)
		}
		return path, nil
	}
	// This comes from /proc/self/exe, where the kernel has followed every symbolic link.
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where collect is: %w; set %s to the path of %s", err, libraryVariable, libraryName)
	}
	dirs := []string{filepath.Dir(self), filepath.Join(filepath.Dir(self), "../lib")}
	for _, dir := range dirs {
		path = filepath.Join(dir, libraryName)
		err = checkLibrary(path)
		if err == nil {
			return path, nil
		}
		if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			return "", fmt.Errorf("%q: %w; install memtrack again, or set %s", path, err, libraryVariable)
		}
	}
	return "", fmt.Errorf("%s is in neither %q nor %q; set %s to its path", libraryName, dirs[0], dirs[1], libraryVariable)
}

// checkLibrary rejects a file that the loader could not load. The loader would only warn, and run the program
// unchecked.
func checkLibrary(path string) error {
	if err := unix.Access(path, unix.R_OK); err != nil {
		return err
	}
	if h := readHeader(path); !h.program || h.narrow || h.foreign {
		return errors.New("not a shared library for " + arch.Name)
	}
	return nil
}

// PreloadPath returns a name for library that LD_PRELOAD can hold, and that works from any directory and for any
// user who can read the library. Call cleanup when no more programs will start with it.
func PreloadPath(library string) (path string, cleanup func(), err error) {
	library, err = filepath.Abs(library)
	if err != nil {
		return "", nil, fmt.Errorf("cannot resolve the library's path: %w; set %s to an absolute one", err, libraryVariable)
	}
	if !strings.ContainsAny(library, loaderSpecial) {
		return library, func() {}, nil
	}
	// TMPDIR comes late, because it is often private to one user.
	for _, parent := range []string{"/tmp", "/dev/shm", os.TempDir(), "/var/tmp"} {
		if !filepath.IsAbs(parent) || strings.ContainsAny(parent, loaderSpecial) {
			continue
		}
		path, cleanup, err = linkIn(parent, library)
		if err == nil {
			return path, cleanup, nil
		}
	}
	return "", nil, fmt.Errorf("LD_PRELOAD cannot hold the space, colon or $ in %q, and no link to it could be made: %w; "+
		"set TMPDIR to a writable directory, or move the library", library, err)
}

// linkIn makes a symbolic link to the library in a new directory under parent. In a sticky directory such as /tmp
// itself, the kernel would let no other user follow the link.
func linkIn(parent, library string) (string, func(), error) {
	dir, err := os.MkdirTemp(parent, "memtrack-")
	if err != nil {
		return "", nil, err
	}
	link := filepath.Join(dir, libraryName)
	cleanup := func() { _ = os.RemoveAll(dir) }
	err = os.Symlink(library, link)
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		cleanup()
		return "", nil, err
	}
	return link, cleanup, nil
}
