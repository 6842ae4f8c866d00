package rerun

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
)

// A Stamp is the state of a file at one moment. Only a regular file has more than its path.
type Stamp struct {
	Path     string
	inode    uint64
	size     int64
	modified unix.Timespec
}

func stampOf(path string) (stamp Stamp, exists bool) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return Stamp{}, false
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Stamp{Path: path}, true
	}
	return Stamp{path, stat.Ino, stat.Size, stat.Mtim}, true
}

// IsGone reports whether the file has been removed since.
func (s Stamp) IsGone() bool {
	_, exists := stampOf(s.Path)
	return !exists
}

// HasChanged reports whether the file has been written or replaced since.
func (s Stamp) HasChanged() bool {
	now, exists := stampOf(s.Path)
	return exists && now != s
}

// stampsOf returns the files that a program's arguments name, as in FILE, --out=FILE or --output=xml:FILE, and the one
// on its standard input. The invocation may be nil.
func stampsOf(v *proc.Invocation) (stamps []Stamp) {
	if v == nil {
		return nil
	}
	var names []string
	for _, word := range v.Argv[1:] {
		names = append(names, word, word[strings.Index(word, "=")+1:], word[strings.Index(word, ":")+1:])
	}
	if stdin := v.Stdin(); stdin.Type == unix.S_IFREG {
		names = append(names, stdin.Path)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		path := name
		if !filepath.IsAbs(name) {
			path = v.Directory.Path + "/" + name
		}
		// Such a path as /dev/stdout would lead to a file of the collector's.
		if name == "" || strings.HasPrefix(path, "/dev/std") || proc.NamedDescriptor(path) >= 0 {
			continue
		}
		if stamp, exists := stampOf(path); exists {
			stamps = append(stamps, stamp)
		}
	}
	return stamps
}
