package elffile

import (
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// A Version identifies a file's contents by its inode, size and modification time.
type Version struct {
	device, inode uint64
	size          int64
	modified      unix.Timespec
}

func versionOf(stat *unix.Stat_t) Version {
	return Version{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim}
}

// A Handle is an open regular file of which nothing has been read yet.
type Handle struct {
	fd      int
	version Version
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
	return &Handle{fd: fd, version: versionOf(&stat)}, nil
}

// Close closes the descriptor. Mappings outlive it.
func (h *Handle) Close() { _ = unix.Close(h.fd) }

// Version identifies the file as it was when it was opened.
func (h *Handle) Version() Version { return h.version }

// Current reports whether the file still has a name and has not been written since it was opened.
func (h *Handle) Current() bool {
	var stat unix.Stat_t
	return unix.Fstat(h.fd, &stat) == nil && stat.Nlink > 0 && versionOf(&stat) == h.version
}

// Intact reports whether the file still has the contents that it had when it was opened. A new modification time alone,
// as from touch, does not count as a change if the file still has buildID.
func (h *Handle) Intact(buildID string) bool {
	var stat unix.Stat_t
	if unix.Fstat(h.fd, &stat) != nil || stat.Size != h.version.size {
		return false
	}
	return stat.Mtim == h.version.modified || buildID != "" && h.BuildID() == buildID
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
	mapping, err := unix.Mmap(h.fd, 0, int(h.version.size), unix.PROT_READ, unix.MAP_PRIVATE)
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
	file.mapped, file.version = true, h.version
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
	return stat.Dev == f.version.device && stat.Ino == f.version.inode && versionOf(&stat) != f.version
}
