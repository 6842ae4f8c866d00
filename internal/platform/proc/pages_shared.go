package proc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
)

// Filled returns the parts of a shared mapping that may hold data. It asks the mapping's file for its holes, since a
// read of a hole would allocate it.
func (m *Memory) Filled(r span.Range) (set span.Set) {
	mapping := Find(m.Mappings, r.Start)
	if mapping == nil {
		return span.Of(r)
	}
	fd := m.openShared(mapping)
	if fd == None {
		return span.Of(r)
	}
	defer func() { _ = unix.Close(fd) }()
	toAddress := mapping.Start - mapping.Offset
	for at := r.Start; at < r.End; {
		start, err := unix.Seek(fd, int64(at-toAddress), unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && uint64(start) >= r.End-toAddress {
			break
		}
		end, endErr := unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil || endErr != nil || end <= start {
			return span.Of(r)
		}
		// The last page of a file can be used to its end.
		at = min(span.Pages(span.Range{End: uint64(end) + toAddress}).End, r.End)
		set = span.Extend(set, span.Range{Start: uint64(start) + toAddress, End: at})
	}
	return set
}

// openShared opens the file behind a mapping of shared memory, or returns None. Only a privileged collector can open
// one that has no name. Other files are left alone, because to open one can break a lease, or wait for a server that
// is the stopped process itself.
func (m *Memory) openShared(mapping *Mapping) int {
	isNamed := func(prefix string) bool { return strings.HasPrefix(mapping.Path, prefix) }
	inMemory := []string{"/dev/zero", "/memfd:", "/SYSV", "/dev/shm/", "[anon_shmem:"}
	if m.TID <= 0 || !slices.ContainsFunc(inMemory, isNamed) {
		return None
	}
	candidates := []string{fmt.Sprintf("map_files/%x-%x", mapping.Start, mapping.End)}
	if isNamed("/dev/shm/") {
		candidates = append(candidates, "root"+mapping.Path)
	}
	for _, candidate := range candidates {
		var stat unix.Stat_t
		name := path(Listed(m.TID), candidate)
		if unix.Stat(name, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Ino == mapping.Inode {
			return open(name)
		}
	}
	return None
}
