package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"memtrack/collector"
	"memtrack/internal/platform/proc"
)

// socketsOf returns the sockets on which the collector of a process may listen. certain is set if they come from the
// process's memory map, and are not just all that there are.
func socketsOf(pid int) (sockets []string, certain bool, err error) {
	if !proc.Alive(pid) {
		return nil, false, fmt.Errorf("there is no process %d; `collect top` lists the tracked ones", pid)
	}
	maps, err := mapsOf(pid)
	// A collector that is tracked itself has the memory of two.
	for _, rest := range strings.Split(maps, "/memfd:"+collector.HeartbeatPrefix)[1:] {
		var id uint64
		_, err := fmt.Sscanf(rest, "%16x", &id)
		if name := collector.QuerySocket(id); err == nil && !slices.Contains(sockets, name) {
			sockets = append(sockets, name, strings.TrimPrefix(name, "@"))
		}
	}
	hidden := errors.Is(err, fs.ErrPermission)
	if uid, known := userOf(pid); hidden && known && uid != os.Geteuid() && os.Geteuid() != 0 {
		return nil, false, fmt.Errorf("pid %d belongs to user %d; "+
			"ask as that user or as root, or name your listener's --socket", pid, uid)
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
		maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", proc.Listed(tid)))
		if len(maps) > 0 || errors.Is(err, fs.ErrPermission) {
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

// allSockets lists the query sockets of the collectors in this network namespace.
func allSockets() (names []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for word := range strings.FieldsSeq(string(table)) {
		if collector.IsQuerySocket(word) {
			names = append(names, word)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
