package proc

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// The bits of an entry of pagemap.
const (
	pagePresent   = 1 << 63
	pageSwapped   = 1 << 62
	pageOfFile    = 1 << 61
	pageGuard     = 1 << 58
	pageExclusive = 1 << 56
)

// KnowsPages reports whether pagemap is open.
func (m *Memory) KnowsPages() bool { return m.Files.Pagemap != None }

// Touched returns the parts of a range that are in memory or in swap.
func (m *Memory) Touched(r span.Range) span.Set {
	return m.pages(r, pagePresent|pageSwapped, pageGuard)
}

// Copied returns the parts of a private mapping that the process has written to.
func (m *Memory) Copied(r span.Range) span.Set {
	return m.pages(r, pagePresent|pageSwapped, pageGuard|pageOfFile)
}

// entries returns pagemap's entries for the first pages of a range, as many as fit the space, or none if it cannot.
func (m *Memory) entries(space []uint64, r span.Range) []uint64 {
	count := min(uint64(len(space)), span.Len(span.Pages(r))/arch.PageSize)
	if !m.KnowsPages() || count == 0 {
		return nil
	}
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&space[0])), 8*count)
	n, _ := unix.Pread(m.Files.Pagemap, raw, int64(r.Start/arch.PageSize*8))
	return space[:max(n, 0)/8]
}

// pages returns the parts of a range whose entries have any of the wanted bits, and none of the unwanted.
func (m *Memory) pages(r span.Range, wanted, unwanted uint64) span.Set {
	if !m.KnowsPages() {
		return span.Of(r)
	}
	var set span.Set
	whole := span.Pages(r)
	pageSize := arch.PageSize
	space := make([]uint64, min(span.Len(whole)/pageSize, 16<<10))
	for at := whole.Start; at < whole.End; {
		entries := m.entries(space, span.Range{Start: at, End: whole.End})
		if len(entries) == 0 {
			return set.With(span.Range{Start: max(at, r.Start), End: r.End})
		}
		for _, entry := range entries {
			if entry&wanted != 0 && entry&unwanted == 0 {
				set = span.Extend(set, span.Range{Start: max(at, r.Start), End: min(at+pageSize, r.End)})
			}
			at += pageSize
		}
	}
	return set
}

// Resident returns the parts of a range that count in the process's resident size. It uses PAGEMAP_SCAN, from
// Linux 6.7.
func (m *Memory) Resident(r span.Range) span.Set {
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
	var set []span.Range
	for scan.start = r.Start; scan.start < r.End; scan.start = scan.walkEnd {
		count, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(m.Files.Pagemap), pagemapScan,
			uintptr(unsafe.Pointer(&scan)))
		if errno != 0 || scan.walkEnd <= scan.start {
			return m.inferResident(r)
		}
		for _, found := range scan.regions[:count] {
			set = append(set, span.Range{Start: found.start, End: found.end})
		}
	}
	return span.Of(set...)
}

// inferResident serves older kernels. It assumes that a page is the kernel's zero page if it is anonymous, shared and
// blank. A blank page that has been shared since a fork looks the same, and so is not counted.
func (m *Memory) inferResident(r span.Range) span.Set {
	var blank []span.Range
	page, zeros := make([]byte, arch.PageSize), make([]byte, arch.PageSize)
	for _, shared := range m.pages(r, pagePresent, pageOfFile|pageExclusive) {
		for at := shared.Start; at < shared.End; at += arch.PageSize {
			if m.Read(page, at) == nil && bytes.Equal(page, zeros) {
				blank = append(blank, span.Range{Start: at, End: at + arch.PageSize})
			}
		}
	}
	return m.pages(r, pagePresent, 0).Without(span.Of(blank...))
}
