package place

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
)

const pageSize = 4096

// Heaps recognises the heaps of glibc's malloc by their mappings alone, for a process that does not stand still. That of a
// thread arena is the writable start of 64 MiB at a multiple of that size.
func Heaps(mappings []proc.Mapping) span.Set {
	const arenaHeap = 64 << 20
	var heaps []span.Range
	for i := range mappings {
		m := &mappings[i]
		if m.Path == "[heap]" {
			heaps = append(heaps, m.Range)
		}
		if m.Path != "" || !m.Writable || m.Start%arenaHeap != 0 || i+1 == len(mappings) {
			continue
		}
		if rest := &mappings[i+1]; rest.Start == m.End && rest.Path == "" && !rest.Readable && rest.End%arenaHeap == 0 {
			heaps = append(heaps, m.Range)
		}
	}
	return span.Of(heaps...)
}

// MappedChunk returns the large block around an address that glibc's malloc has mapped by itself, with its header and
// slack, or nothing. The kernel joins such mappings, so the header may be at the start of any page before the address.
func (m *Map) MappedChunk(memory Memory, address uint64) span.Range {
	const isMapped, maxPages = 2, 1 << 16
	mapping := m.Mapping(address)
	if mapping == nil || mapping.Path != "" || !mapping.Writable || mapping.Shared {
		return span.Range{}
	}
	for start, n := address&^(pageSize-1), 0; start >= mapping.Start && n < maxPages; start, n = start-pageSize, n+1 {
		header := wordAt(memory, start+8)
		if size := header - isMapped; size%pageSize == 0 && size > address-start && size <= mapping.End-start && wordAt(memory, start) == 0 {
			return span.Range{Start: start, End: start + size}
		}
	}
	return span.Range{}
}
