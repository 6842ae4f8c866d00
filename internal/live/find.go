package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"memtrack/internal/roots"
)

const socketPrefix, socketSuffix = "@/tmp/memtrack-", ".sock"

// SocketName returns the abstract name on which every collector answers.
func SocketName(id uint64) string { return fmt.Sprintf("%s%016x%s", socketPrefix, id, socketSuffix) }

// MemoryName returns the name for memory that a collector shares with its programs, by which their maps lead to it.
func MemoryName(id uint64) string { return fmt.Sprintf("%s-%016x", roots.SharedMemoryName, id) }

// socketsOf returns those on which the collector of a process may listen.
func socketsOf(pid int) ([]string, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no process %d", pid)
	}
	var id uint64
	if _, rest, found := strings.Cut(string(maps), "/memfd:"+roots.SharedMemoryName+"-"); found {
		if _, err := fmt.Sscanf(rest, "%16x", &id); err == nil {
			return []string{SocketName(id), SocketName(id)[1:]}, nil
		}
	}
	// The kernel hides the maps of a process that has changed its user, and System V memory has no name.
	if err != nil || len(maps) == 0 || strings.Contains(string(maps), "/SYSV") {
		return allSockets(), nil
	}
	return nil, nil
}

// allSockets lists those of the collectors in this network namespace.
func allSockets() (names []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for word := range strings.FieldsSeq(string(table)) {
		if len(word) == len(SocketName(0)) && strings.HasPrefix(word, socketPrefix) && strings.HasSuffix(word, socketSuffix) {
			names = append(names, word)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
