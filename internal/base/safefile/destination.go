package safefile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's limit on the symbolic links in one path.
const maxLinks = 40

const noDescriptor = -1

// readerTimeout is how long we wait for a FIFO's reader. There is a limit because a program's exit may wait for us.
var readerTimeout = 30 * time.Second

var errNoReader = errors.New("nothing reads from this FIFO")

// A destination is what a path names once its symbolic links are followed.
type destination struct {
	path     string
	existing fs.FileInfo // Nil if there is no such file yet.
	// open is set for /proc/PID/fd/N, which names an open file and not a directory entry.
	open bool
	// descriptor is that N if the process is this one, and noDescriptor otherwise.
	descriptor int
}

func (d destination) isStream() bool {
	return d.open || d.existing != nil && !d.existing.Mode().IsRegular()
}

// locate follows path, even through a link to a file that does not exist yet, and refuses what cannot be written.
func locate(path string) (destination, error) {
	for range maxLinks {
		// Split, unlike Dir, leaves "link/.." for EvalSymlinks to resolve as the kernel does.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return destination{}, err
		}
		to := destination{path: filepath.Join(dir, name), descriptor: noDescriptor}
		if strings.HasPrefix(dir, "/proc/") && filepath.Base(dir) == "fd" {
			return locateOpen(to)
		}
		to.existing, err = os.Lstat(to.path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return to, nil
		case err != nil:
			return to, err
		case to.existing.IsDir():
			return to, unix.EISDIR
		case to.existing.Mode()&fs.ModeSocket != 0:
			return to, errors.New("it is a socket")
		case to.existing.Mode()&fs.ModeSymlink == 0:
			return to, unix.Access(to.path, unix.W_OK)
		}
		path, err = os.Readlink(to.path)
		if err != nil {
			return to, err
		}
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
	}
	return destination{}, unix.ELOOP
}

func locateOpen(to destination) (destination, error) {
	to.open = true
	ours, _ := filepath.EvalSymlinks("/proc/self/fd")
	number, err := strconv.Atoi(filepath.Base(to.path))
	if err != nil || number < 0 {
		return to, unix.EBADF
	}
	if filepath.Dir(to.path) != ours {
		return to, unix.Access(to.path, unix.W_OK)
	}
	to.descriptor = number
	if !IsInheritedOutput(number) {
		return to, unix.EBADF
	}
	return to, nil
}

// IsInheritedOutput reports whether a descriptor is open for writing and came from the parent process. One that closes
// on exec was opened by this process, so the user cannot have meant it.
func IsInheritedOutput(descriptor int) bool {
	flags, flagsErr := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
	mode, modeErr := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
	return flagsErr == nil && modeErr == nil && flags&unix.FD_CLOEXEC == 0 && mode&unix.O_ACCMODE != unix.O_RDONLY
}

// Duplicate returns a file for a copy of a descriptor. A copy shares its offset with the other writers. Opening the
// descriptor's path again would not, and would fail for a socket.
func Duplicate(descriptor int, name string) (*os.File, error) {
	duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), name), nil
}

func (d destination) stream(contents Contents) error {
	file, err := d.openStream()
	if err != nil {
		return err
	}
	err = contents(file)
	return cmp.Or(err, file.Close())
}

func (d destination) openStream() (*os.File, error) {
	if d.descriptor != noDescriptor {
		return Duplicate(d.descriptor, d.path)
	}
	isFIFO := d.existing != nil && d.existing.Mode()&fs.ModeNamedPipe != 0
	for deadline := time.Now().Add(readerTimeout); ; time.Sleep(10 * time.Millisecond) {
		file, err := os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if !isFIFO || !errors.Is(err, unix.ENXIO) {
			return file, err
		}
		if time.Now().After(deadline) {
			return nil, errNoReader
		}
	}
}
