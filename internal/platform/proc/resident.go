package proc

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/wire"
)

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

// Resident returns the pages of a range that count in the process's resident size, if KnowsPages. Unlike Touched it
// leaves out swapped pages, and those that have only been read, which are all the kernel's one page of zeros.
func (m *Memory) Resident(r span.Range) span.Set {
	if set, ok := m.scanResident(r); ok {
		return set
	}
	return m.inferResident(r)
}

// scanResident uses PAGEMAP_SCAN, from Linux 6.7.
func (m *Memory) scanResident(r span.Range) (set span.Set, ok bool) {
	const pagemapScan, isPresent, isZeroPage = 0xc0606610, 1 << 3, 1 << 5
	type region struct{ start, end, _ uint64 }
	type request struct {
		size, flags, start, end, walkEnd  uint64
		regions                           *[512]region
		capacity, maxPages                uint64
		inverted, allOf, anyOf, described uint64
	}
	scan := request{
		size: uint64(unsafe.Sizeof(request{})), end: r.End, regions: new([512]region), capacity: 512,
		inverted: isZeroPage, allOf: isPresent | isZeroPage, described: isPresent,
	}
	for scan.start = r.Start; scan.start < r.End; scan.start = scan.walkEnd {
		count, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(m.Files.Pagemap), pagemapScan, uintptr(unsafe.Pointer(&scan)))
		if errno != 0 || scan.walkEnd <= scan.start {
			return nil, false
		}
		for _, found := range scan.regions[:count] {
			set = append(set, span.Range{Start: found.start, End: found.end})
		}
	}
	return span.Of(set...), true
}

// inferResident takes a page for the page of zeros if it is anonymous, shared, and blank. A blank page that is shared
// since a fork looks the same, and is missed.
func (m *Memory) inferResident(r span.Range) span.Set {
	var blank []span.Range
	page, zeros := make([]byte, wire.Page), make([]byte, wire.Page)
	for _, shared := range m.pages(r, pagePresent, pageOfFile|pageExclusive) {
		for at := shared.Start; at < shared.End; at += wire.Page {
			if m.Read(page, at) == nil && bytes.Equal(page, zeros) {
				blank = append(blank, span.Range{Start: at, End: at + wire.Page})
			}
		}
	}
	return m.pages(r, pagePresent, 0).Without(span.Of(blank...))
}
