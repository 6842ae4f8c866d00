// Package program prepares to start a program under collect. It finds the program and the library, and tells from their
// headers whether the library can be preloaded.
package program

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// The statuses of a program that did not start, as shells give them.
const (
	StatusCannotRun = 126
	StatusNotFound  = 127
)

// defaultPath is execvp's search path when PATH is unset.
const defaultPath = "/bin:/usr/bin"

// An Error says why a program cannot be started.
type Error struct {
	// Status is StatusCannotRun or StatusNotFound.
	Status  int
	message string
}

func (e *Error) Error() string { return e.message }

// ExitStatus returns the status for an error from [Find] or from starting the program.
func ExitStatus(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Status
	}
	if errors.Is(err, fs.ErrNotExist) {
		return StatusNotFound
	}
	return StatusCannotRun
}

func notFound(format string, args ...any) *Error {
	return &Error{StatusNotFound, fmt.Sprintf(format, args...)}
}

func cannotRun(format string, args ...any) *Error {
	return &Error{StatusCannotRun, fmt.Sprintf(format, args...)}
}

// Find returns the file that execvp would run for name. Its errors are of type [*Error].
func Find(name string) (path string, err error) {
	if name == "" {
		return "", notFound("the program's name is empty; name a program to run")
	}
	if strings.Contains(name, "/") {
		if failure := runnable(name); failure != nil {
			return "", failure
		}
		return name, nil
	}
	search, set := os.LookupEnv("PATH")
	if !set {
		search = defaultPath
	}
	var first *Error
	for dir := range strings.SplitSeq(search, ":") {
		path := strings.TrimSuffix(cmp.Or(dir, "."), "/") + "/" + name
		if _, err := os.Stat(path); err != nil {
			continue
		}
		failure := runnable(path)
		if failure == nil {
			return path, nil
		}
		first = cmp.Or(first, failure)
	}
	if first != nil {
		return "", first
	}
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		return "", notFound("%q is not in PATH; to run the file in this directory, write %q", name, "./"+name)
	}
	return "", notFound("%q is not in PATH; check its spelling, or give its path", name)
}

// runnable checks path, and each interpreter and loader that the kernel would run for it.
func runnable(path string) *Error {
	if failure := executable(path); failure != nil {
		return failure
	}
	for range maxInterpreters + 1 {
		h := readHeader(path)
		next, role := h.interpreter, "interpreter"
		switch {
		case h.elf && !h.program:
			return cannotRun("%q is an object file or a core dump, not a program; name a linked executable", path)
		case h.elf && h.loader != "" && !h.foreign: // An emulator finds a foreign program's loader in its own way.
			next, role = h.loader, "dynamic loader"
		case next == "":
			return nil
		}
		switch failure := executable(next); {
		case failure == nil && h.elf:
			return nil
		case failure == nil:
			path = next
		case strings.HasSuffix(next, "\r"):
			return notFound("the #! line of %q ends in a carriage return; convert the script to Unix line endings", path)
		case failure.Status == StatusNotFound:
			return notFound("%q needs the %s %q, which does not exist; install it", path, role, next)
		default:
			return cannotRun("%q needs the %s %q, but %v", path, role, next, failure)
		}
	}
	return cannotRun("%q is one of too many scripts that interpret each other; check their #! lines", path)
}

func executable(path string) *Error {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	switch {
	case errors.Is(err, unix.ENOENT):
		return notFound("%q does not exist; check the path, or build the program first", path)
	case err != nil:
		return cannotRun("%q cannot be reached: %v; check the directories on its path", path, err)
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return cannotRun("%q is a directory; name a program", path)
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return cannotRun("%q is not a regular file; name a program", path)
	case mountedWith(path, unix.ST_NOEXEC):
		return cannotRun("%q is on a file system mounted noexec; copy it elsewhere", path)
	case errors.Is(unix.Access(path, unix.X_OK), unix.EACCES):
		return cannotRun("%q is not executable; give it permission with chmod +x", path)
	}
	return nil
}

func mountedWith(path string, flag int64) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&flag != 0
}
