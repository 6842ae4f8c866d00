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
	if set, ok := m.scanUnguarded(r, 0); ok {
		return set
	}
	return m.pages(r, pagePresent|pageSwapped, pageGuard)
}

// Copied returns the parts of a private mapping that the process has written to.
func (m *Memory) Copied(r span.Range) span.Set {
	if set, ok := m.scanUnguarded(r, isOfFile); ok {
		return set
	}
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
	m.entriesRead.Add(uint64(max(n, 0) / 8))
	return space[:max(n, 0)/8]
}

// entriesPerRead is how many entries of pagemap one read asks for at most.
const entriesPerRead = 16 << 10

// pages returns the parts of a range whose entries have any of the wanted bits, and none of the unwanted. The wanted
// bits are among pagePresent and pageSwapped.
func (m *Memory) pages(r span.Range, wanted, unwanted uint64) span.Set {
	if !m.KnowsPages() {
		return span.Of(r)
	}
	var set span.Set
	space := make([]uint64, min(span.Len(span.Pages(r))/arch.PageSize, entriesPerRead))
	for _, part := range span.Of(r).Without(m.vacantAround(r)) {
		whole := span.Pages(part)
		for at := whole.Start; at < whole.End; {
			entries := m.entries(space, span.Range{Start: at, End: whole.End})
			if len(entries) == 0 {
				return set.With(span.Range{Start: max(at, r.Start), End: r.End})
			}
			for _, entry := range entries {
				if entry&wanted != 0 && entry&unwanted == 0 {
					set = span.Extend(set, span.Range{Start: max(at, r.Start), End: min(at+arch.PageSize, r.End)})
				}
				at += arch.PageSize
			}
		}
	}
	return set
}

// Resident returns the parts of a range that count in the process's resident size.
func (m *Memory) Resident(r span.Range) span.Set {
	if set, ok := m.scan(r, isPresent, isZeroPage); ok {
		return set
	}
	return m.inferResident(r)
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
