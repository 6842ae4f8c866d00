// Package safefile writes files that appear whole or not at all.
//
// A path means what it means to a shell's ">": symbolic links are followed, an existing file keeps its
// mode, a read-only file is refused, and devices, FIFOs and /dev/fd/N are written to, never replaced.
package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Write gives the file at path the contents data. If it fails, an earlier file is left as it was.
func Write(path string, data []byte) error { return WriteFrom(path, Bytes(data)) }

// Contents writes all of a file. It may be called several times, and must write the same bytes each time.
type Contents func(io.Writer) error

// Bytes returns the contents that are data.
func Bytes(data []byte) Contents {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// WriteFrom is Write for contents that are too large to keep in memory.
func WriteFrom(path string, contents Contents) error {
	to, err := locate(path)
	switch {
	case err != nil:
	case to.isStream():
		err = to.stream(contents)
	default:
		err = to.replace(contents)
	}
	return explain(path, err)
}

// Check reports whether Write could write to path. It changes nothing, and does not open a FIFO or a device.
func Check(path string) error {
	to, err := locate(path)
	if err == nil && to.existing == nil && !to.isStream() {
		// Permission bits are not enough: root passes them in /proc, where no file can be made.
		var probe *os.File
		probe, err = to.createSibling()
		if err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	return explain(path, err)
}

// Append adds data to the end of the file at path, which it creates if need be. If it fails, it adds nothing.
func Append(path string, data []byte) error {
	return explain(path, appendWhole(path, data))
}

func appendWhole(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	// With the lock, truncating after a failure cannot cut off another appender's data. Appending works without it.
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	before, err := file.Stat()
	if err == nil {
		_, err = file.Write(data)
		if err != nil {
			_ = file.Truncate(before.Size())
		}
	}
	return cmp.Or(err, file.Close())
}

func (d destination) replace(contents Contents) error {
	err := d.renameOver(contents)
	// A writable file cannot always be renamed over: its directory may be read-only or sticky, or it may be a
	// mount point, as a file mapped into a container is.
	refused := errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EROFS)
	if refused && d.existing != nil {
		return d.overwrite(contents)
	}
	return err
}

func (d destination) renameOver(contents Contents) error {
	temporary, err := d.createSibling()
	if err != nil {
		return err
	}
	if d.existing != nil {
		// Only root may give a file away, and some file systems have no modes. We write the data regardless.
		if stat, ok := d.existing.Sys().(*syscall.Stat_t); ok {
			_ = temporary.Chown(int(stat.Uid), int(stat.Gid))
		}
		_ = temporary.Chmod(d.existing.Mode().Perm())
	}
	err = contents(temporary)
	err = cmp.Or(err, temporary.Close())
	if err == nil {
		err = os.Rename(temporary.Name(), d.path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name())
	}
	return err
}

// overwrite writes in place. It writes the part beyond the old end first, so a full disk leaves the old contents.
func (d destination) overwrite(contents Contents) error {
	file, err := os.OpenFile(d.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	oldSize := d.existing.Size()
	tail := &window{file: file, from: oldSize, to: math.MaxInt64}
	if err := contents(tail); err != nil {
		_ = file.Truncate(oldSize)
		return cmp.Or(err, file.Close())
	}
	err = contents(&window{file: file, to: oldSize})
	if err == nil {
		err = file.Truncate(tail.offset)
	}
	return cmp.Or(err, file.Close())
}

// A window is given all of a file's contents, and writes only those at the offsets from one to another.
type window struct {
	file             *os.File
	from, to, offset int64
}

func (w *window) Write(data []byte) (int, error) {
	start, end := max(w.from, w.offset), min(w.to, w.offset+int64(len(data)))
	if start < end {
		if _, err := w.file.WriteAt(data[start-w.offset:end-w.offset], start); err != nil {
			return 0, err
		}
	}
	w.offset += int64(len(data))
	return len(data), nil
}

// createSibling makes a hidden file beside the destination. Unlike [os.CreateTemp], it lets the umask set the mode.
func (d destination) createSibling() (*os.File, error) {
	name := filepath.Join(filepath.Dir(d.path), fmt.Sprintf(".memtrack-%016x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// explain returns an error that names the user's path in place of the temporary one, and gives advice.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	advice := "choose another path"
	switch errno {
	case unix.ENOENT:
		advice = "create its directory or choose another path"
	case unix.EISDIR:
		advice = "name a file"
	case unix.ENOSPC, unix.EDQUOT:
		advice = "free some space or choose another path"
	}
	return fmt.Errorf("cannot write %q: %w; %s", path, err, advice)
}
