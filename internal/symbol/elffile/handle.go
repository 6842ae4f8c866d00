package elffile

import (
	"bytes"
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

// A Handle holds on to a regular file, whatever becomes of its name. It does so by a descriptor, or after
// [Handle.SpareDescriptor] by a mapping.
type Handle struct {
	fd      int
	mapping []byte
	path    string
	version Version
}

// Hold opens path. It never blocks on a FIFO.
func Hold(path string) (*Handle, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		noteShortage(path, err)
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("%s: %w", path, ErrNotELF)
	}
	return &Handle{fd: fd, path: path, version: versionOf(&stat)}, nil
}

// SpareDescriptor trades the descriptor for a mapping once a quarter of this process's descriptors are in use. A
// program can load more libraries than it may open files. Call it before the handle is shared.
func (h *Handle) SpareDescriptor() {
	// The kernel hands out the lowest free number.
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || uint64(h.fd) < limit.Cur/4 {
		return
	}
	if mapping, err := h.mapAll(); err == nil {
		_ = unix.Close(h.fd)
		h.fd, h.mapping = -1, mapping
	}
}

func (h *Handle) mapAll() ([]byte, error) {
	return unix.Mmap(h.fd, 0, int(h.version.size), unix.PROT_READ, unix.MAP_PRIVATE)
}

// Close lets go of the file. A [File] from [Handle.Map] outlives it, unless the handle has spared its descriptor.
func (h *Handle) Close() {
	if h.mapping != nil {
		_ = unix.Munmap(h.mapping)
	} else {
		_ = unix.Close(h.fd)
	}
}

// stat describes the file as it is now. Without a descriptor, that works only while its path still leads to it.
func (h *Handle) stat() (stat unix.Stat_t, ok bool) {
	if h.mapping == nil {
		err := unix.Fstat(h.fd, &stat)
		return stat, err == nil
	}
	err := unix.Stat(h.path, &stat)
	return stat, err == nil && stat.Dev == h.version.device && stat.Ino == h.version.inode
}

// Version identifies the file as it was when it was opened.
func (h *Handle) Version() Version { return h.version }

// Current reports whether the file still has a name and has not been written since it was opened.
func (h *Handle) Current() bool {
	stat, ok := h.stat()
	return ok && stat.Nlink > 0 && versionOf(&stat) == h.version
}

// Intact reports whether the file still has the contents that it had when it was opened. A new modification time alone,
// as from touch, does not count as a change if the file still has buildID.
func (h *Handle) Intact(buildID string) bool {
	stat, ok := h.stat()
	if !ok && h.mapping != nil {
		return h.BuildID() == buildID || buildID == ""
	}
	if !ok || stat.Size != h.version.size {
		return false
	}
	return stat.Mtim == h.version.modified || buildID != "" && h.BuildID() == buildID
}

// BuildID returns the file's GNU build ID in lower-case hex, or "".
func (h *Handle) BuildID() string { return readBuildID(h) }

// ReadAt implements [io.ReaderAt].
func (h *Handle) ReadAt(b []byte, offset int64) (n int, err error) {
	if h.mapping != nil {
		err = io.EOF
		Guard(func() { n, err = bytes.NewReader(h.mapping).ReadAt(b, offset) })
		return n, err
	}
	n, err = unix.Pread(h.fd, b, offset)
	if err != nil {
		return 0, fmt.Errorf("read at %d: %w", offset, err)
	}
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

// Map maps the file and reads its section table.
func (h *Handle) Map() (file *File, err error) {
	mapping, isNew := h.mapping, h.mapping == nil
	if isNew {
		mapping, err = h.mapAll()
	}
	if err != nil {
		noteShortage(h.path, err)
		return nil, fmt.Errorf("map: %w", err)
	}
	err = ErrNotELF
	Guard(func() { file, err = Parse(mapping) })
	if err != nil {
		if isNew {
			_ = unix.Munmap(mapping)
		}
		return nil, err
	}
	file.mapped, file.version = isNew, h.version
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
