package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
)

// pagemapScan is the ioctl PAGEMAP_SCAN, from Linux 6.7. It passes over absent page tables, so its cost follows the
// pages that a process has touched. A read of pagemap costs as much for an untouched page as for any other.
const pagemapScan = 0xc0606610

// The categories of pages that PAGEMAP_SCAN knows.
const (
	isOfFile   = 1 << 2
	isPresent  = 1 << 3
	isSwapped  = 1 << 4
	isZeroPage = 1 << 5
	isGuard    = 1 << 8 // From Linux 6.15.
)

// regionsPerScan is how many runs of pages one call returns at most.
const regionsPerScan = 128

// A scanRequest is the kernel's struct pm_scan_arg.
type scanRequest struct {
	size, flags, start, end, walkEnd  uint64
	regions                           *[regionsPerScan]struct{ start, end, _ uint64 }
	capacity, maxPages                uint64
	inverted, allOf, anyOf, described uint64
}

// scanUnguarded returns the pages that are in memory or in swap, and in none of some categories. A kernel that cannot
// tell guard regions apart counts them as swapped, and Read then finds them out.
func (m *Memory) scanUnguarded(r span.Range, noneOf uint64) (set span.Set, ok bool) {
	if set, ok := m.scan(r, isPresent|isSwapped, noneOf|isGuard); ok {
		return set, true
	}
	return m.scan(r, isPresent|isSwapped, noneOf)
}

// scan returns the parts of a range whose pages are in any of some categories, and in none of others. It reports
// whether the kernel has answered for all of the range.
func (m *Memory) scan(r span.Range, anyOf, noneOf uint64) (set span.Set, ok bool) {
	if !m.KnowsPages() || m.unknownCategories.Load()&(anyOf|noneOf) != 0 {
		return nil, false
	}
	var regions [regionsPerScan]struct{ start, end, _ uint64 }
	whole := span.Pages(r)
	request := scanRequest{
		size: uint64(unsafe.Sizeof(scanRequest{})), end: whole.End, regions: &regions, capacity: regionsPerScan,
		inverted: noneOf, allOf: noneOf, anyOf: anyOf,
	}
	for request.start = whole.Start; request.start < whole.End && r.Start < r.End; {
		count, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(m.Files.Pagemap), pagemapScan,
			uintptr(unsafe.Pointer(&request)))
		switch errno {
		case unix.ENOTTY:
			m.unknownCategories.Or(anyOf)
		case unix.EINVAL:
			m.unknownCategories.Or(noneOf & isGuard)
		}
		if errno != 0 || request.walkEnd <= request.start {
			return nil, false
		}
		// Some kernels report an end of the walk that lies before the last region's.
		request.start = request.walkEnd
		for _, found := range regions[:count] {
			set = span.Extend(set, span.Range{Start: max(found.start, r.Start), End: min(found.end, r.End)})
			request.start = max(request.start, found.end)
		}
	}
	// A process that has ended has no pages, and that must not pass for memory that was never touched.
	if len(set) == 0 && len(m.entries(make([]uint64, 1), r)) == 0 {
		return nil, false
	}
	return set, true
}
