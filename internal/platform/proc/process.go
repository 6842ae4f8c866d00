package proc

import (
	"os"
	"strconv"
	"strings"

	"memtrack/internal/platform/arch"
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
	return pages * arch.PageSize
}

// Totals are the kernel's own figures for a process, in bytes.
type Totals struct{ Mapped, Resident uint64 }

// ReadTotals returns the VmSize and VmRSS of a thread's process, if /proc shows them.
func ReadTotals(tid int) (totals Totals, known bool) {
	text := readFile(path(Listed(tid), "status"))
	mapped, resident := numbersAfter(text, "VmSize:"), numbersAfter(text, "VmRSS:")
	if len(mapped) == 0 || len(resident) == 0 {
		return totals, false
	}
	return Totals{uint64(mapped[0]) << 10, uint64(resident[0]) << 10}, true
}
