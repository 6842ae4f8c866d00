package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/platform/proc"
)

const socketPrefix, socketSuffix = "@/tmp/memtrack-", ".sock"

// SocketName returns the abstract name on which every collector answers.
func SocketName(id uint64) string { return fmt.Sprintf("%s%016x%s", socketPrefix, id, socketSuffix) }

// MemoryName returns the name for memory that a collector shares with its programs, by which their maps lead to it.
func MemoryName(id uint64) string { return fmt.Sprintf("%s-%016x", roots.SharedMemoryName, id) }

// socketsOf returns those on which the collector of a process may listen. They are certain if its memory names them.
func socketsOf(pid int) (sockets []string, certain bool, err error) {
	if !proc.Alive(pid) {
		return nil, false, fmt.Errorf("there is no process %d; `collect top` lists the tracked ones", pid)
	}
	maps, err := mapsOf(pid)
	// A collector that is tracked itself has the memory of two.
	for _, rest := range strings.Split(maps, "/memfd:"+roots.SharedMemoryName+"-")[1:] {
		var id uint64
		if _, err := fmt.Sscanf(rest, "%16x", &id); err == nil && !slices.Contains(sockets, SocketName(id)) {
			sockets = append(sockets, SocketName(id), SocketName(id)[1:])
		}
	}
	hidden := errors.Is(err, fs.ErrPermission)
	if uid, known := userOf(pid); hidden && known && uid != os.Geteuid() && os.Geteuid() != 0 {
		return nil, false, fmt.Errorf("pid %d belongs to user %d; ask as that user or as root, or name your listener's --socket", pid, uid)
	}
	// The kernel hides the maps of a process that has changed its user, and System V memory has no name.
	if sockets == nil && (hidden || strings.Contains(maps, "/SYSV") && strings.Contains(maps, "/libmemtrack")) {
		return allSockets(), false, nil
	}
	return sockets, sockets != nil, nil
}

// mapsOf goes through the threads, since the first has no maps once it has ended.
func mapsOf(pid int) (string, error) {
	for _, tid := range proc.Threads(pid) {
		if maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", proc.Listed(tid))); len(maps) > 0 || errors.Is(err, fs.ErrPermission) {
			return string(maps), err
		}
	}
	return "", nil
}

func userOf(pid int) (uid int, known bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", proc.Listed(pid)))
	_, rest, _ := strings.Cut(string(status), "\nUid:")
	_, err := fmt.Sscan(rest, &uid)
	return uid, err == nil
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
