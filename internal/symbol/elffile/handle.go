package elffile

import (
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// A Stamp tells one version of one file from every other.
type Stamp struct {
	device, inode uint64
	size          int64
	modified      unix.Timespec
}

func stampOf(stat *unix.Stat_t) Stamp {
	return Stamp{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim}
}

// A Handle is an open regular file of which nothing has been read yet.
type Handle struct {
	fd    int
	stamp Stamp
}

// Hold opens path. It never blocks on a FIFO.
func Hold(path string) (*Handle, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("%s: %w", path, ErrNotELF)
	}
	return &Handle{fd: fd, stamp: stampOf(&stat)}, nil
}

// Close closes the descriptor. Mappings outlive it.
func (h *Handle) Close() { _ = unix.Close(h.fd) }

// Stamp identifies the file as it was when it was opened.
func (h *Handle) Stamp() Stamp { return h.stamp }

// Current reports whether the file still has a name and has not been written since it was opened.
func (h *Handle) Current() bool {
	var stat unix.Stat_t
	return unix.Fstat(h.fd, &stat) == nil && stat.Nlink > 0 && stampOf(&stat) == h.stamp
}

// Intact reports whether the file holds what it held when it was opened. A new modification time
// alone, as from touch, is forgiven if the file still has buildID.
func (h *Handle) Intact(buildID string) bool {
	var stat unix.Stat_t
	if unix.Fstat(h.fd, &stat) != nil || stat.Size != h.stamp.size {
		return false
	}
	return stat.Mtim == h.stamp.modified || buildID != "" && h.BuildID() == buildID
}

// BuildID returns the file's GNU build ID in lower-case hex, or "".
func (h *Handle) BuildID() string { return readBuildID(h) }

// ReadAt implements [io.ReaderAt].
func (h *Handle) ReadAt(b []byte, offset int64) (int, error) {
	n, err := unix.Pread(h.fd, b, offset)
	if err != nil {
		return 0, fmt.Errorf("read at %d: %w", offset, err)
	}
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

// Map maps the file and reads its section table.
func (h *Handle) Map() (*File, error) {
	mapping, err := unix.Mmap(h.fd, 0, int(h.stamp.size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("map: %w", err)
	}
	var file *File
	err = ErrNotELF
	Guard(func() { file, err = Parse(mapping) })
	if err != nil {
		_ = unix.Munmap(mapping)
		return nil, err
	}
	file.mapped, file.stamp = true, h.stamp
	return file, nil
}

// Open maps the file at path and keeps no descriptor.
func Open(path string) (*File, error) {
	handle, err := Hold(path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	file, err := handle.Map()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file.Path = path
	return file, nil
}

// Overwritten reports whether a file from [Open] has since been written in place, which shows through
// the mapping. Deleting or replacing the file does not.
func (f *File) Overwritten() bool {
	var stat unix.Stat_t
	if f.Path == "" || unix.Stat(f.Path, &stat) != nil {
		return false
	}
	return stat.Dev == f.stamp.device && stat.Ino == f.stamp.inode && stampOf(&stat) != f.stamp
}
