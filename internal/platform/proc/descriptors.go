package proc

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Viewer reads what /proc says of a stopped process's descriptors and timers. The zero value sees nothing.
type Viewer struct {
	// TID is a living thread of the process, or 0.
	TID int
	// These have a thread of the process do the reading, for what the kernel shows to nobody else. They are nil if no
	// thread is waiting for commands. AskForDescriptor also takes the path of the descriptor's link.
	AskForFile       func(path string) []byte
	AskForMemory     func(buffer []byte, address uint64) error
	AskForDescriptor func(number int, path string) (status *unix.Stat_t, link string)
}

// Descriptors returns the fdinfo of each descriptor whose link in /proc is one of the targets. If the links are hidden,
// as those of a process that is not dumpable are, it returns that of every descriptor.
func (v *Viewer) Descriptors(targets ...string) (infos []string) {
	listed := Listed(v.TID)
	numbers := numbersIn(path(listed, "fd"))
	for _, fd := range numbers {
		target, _ := os.Readlink(path(listed, "fd/"+strconv.Itoa(fd)))
		if slices.Contains(targets, target) {
			infos = append(infos, string(readFile(path(listed, "fdinfo/"+strconv.Itoa(fd)))))
		}
	}
	if !v.mustAsk() {
		return infos
	}
	for _, slots := range numbersAfter(readFile(path(listed, "status")), "FDSize:") {
		for fd := range slots {
			infos = append(infos, string(v.AskForFile("/proc/thread-self/fdinfo/"+strconv.Itoa(fd))))
		}
	}
	return infos
}

// Timers returns the list of the process's POSIX timers.
func (v *Viewer) Timers() string {
	if v.mustAsk() {
		return string(v.AskForFile("/proc/self/timers"))
	}
	return string(readFile(path(Listed(v.TID), "timers")))
}

// mustAsk reports whether the process hides its descriptors, and can safely open files itself. A seccomp filter that
// the collector does not share might kill it for that.
func (v *Viewer) mustAsk() bool {
	if v.AskForFile == nil {
		return false
	}
	listed := Listed(v.TID)
	if _, err := os.Readlink(path(listed, "cwd")); !os.IsPermission(err) {
		return false
	}
	theirs, ours := readFile(path(listed, "status")), readFile("/proc/self/status")
	filters := numbersAfter(theirs, "Seccomp_filters:")
	return slices.Equal(numbersAfter(theirs, "Seccomp:"), []int{0}) ||
		filters != nil && slices.Equal(filters, numbersAfter(ours, "Seccomp_filters:"))
}
