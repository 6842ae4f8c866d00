package proc

import (
	"os"
	"strconv"
	"strings"
)

// Executable returns the real path of a process's program, or "".
func Executable(pid int) string {
	target, _ := os.Readlink(path(Listed(pid), "exe"))
	return TrimDeleted(target)
}

// ResidentSize returns the bytes that a process has in memory, or 0 if that cannot be read.
func ResidentSize(pid int) uint64 {
	fields := strings.Fields(string(readFile(path(Listed(pid), "statm"))))
	if len(fields) < 2 {
		return 0
	}
	pages, _ := strconv.ParseUint(fields[1], 10, 64)
	return pages * uint64(os.Getpagesize())
}
