package libc

import (
	"bytes"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

func (glibc) StaticTLS(threadPointer, tlsBytes uint64) span.Range {
	// The loader adds this much for the libraries that may be opened later.
	const surplus = 2 << 10
	r := arch.StaticTLS(threadPointer, tlsBytes+surplus)
	return span.Range{Start: r.Start &^ 7, End: r.End &^ 7}
}

// LoaderMemory takes the pages that the loader's data and its list of modules point to, the main thread's TLS and
// record, and the small leftovers beside those.
func (g glibc) LoaderMemory(p *Process, unknown span.Set, tlsBytes uint64) span.Set {
	const maxRecordBytes = 3 << 10
	record := g.ThreadRecord(p.Layout.MainThreadPointer)
	record.End = record.Start + maxRecordBytes
	pages := []span.Range{span.Pages(g.StaticTLS(p.Layout.MainThreadPointer, tlsBytes)), span.Pages(record)}
	pointers, _ := readLoader(p)
	for _, address := range pointers {
		if unknown.Contains(address) {
			pages = append(pages, span.Pages(span.Range{Start: address, End: address + 1}))
		}
	}
	known := span.Of(pages...).Within(unknown)
	// The loader's allocator leaves at most this much unused, or uses it for nothing that is recognised here.
	maxLeftover := 3 * arch.PageSize
	var leftovers []span.Range
	for _, r := range unknown.Without(known) {
		if span.Len(r) <= maxLeftover && (known.Contains(r.Start-1) || known.Contains(r.End)) {
			leftovers = append(leftovers, r)
		}
	}
	return known.With(leftovers...)
}

// LoaderBreak looks for the copy of GLIBC_TUNABLES that versions before 2.35 put there.
func (glibc) LoaderBreak(p *Process, breakHeap span.Set) span.Range {
	if len(breakHeap) == 0 {
		return span.Range{}
	}
	start := breakHeap[0].Start
	text := make([]byte, min(arch.PageSize, span.Len(breakHeap[0])))
	if p.Memory.Read(text, start) != nil || !bytes.HasPrefix(text, []byte("GLIBC_TUNABLES=")) {
		return span.Range{}
	}
	length := bytes.IndexByte(text, 0) + 1
	// The rest of the page is the allocator's only if that has started a heap in it.
	if len(bytes.TrimRight(text, "\x00")) < length {
		length = len(text)
	}
	return span.Range{Start: start, End: start + uint64(length)}
}

// ModuleExtents looks for l_map_start and l_map_end. The first is the last word of a link_map to repeat its first.
func (glibc) ModuleExtents(p *Process) (extents []span.Range) {
	_, linkMaps := readLoader(p)
	for _, fields := range linkMaps {
		for at := len(fields) - 2; at > 0; at-- {
			if fields[at] == fields[0] && fields[at+1] > fields[at] {
				extents = append(extents, span.Range{Start: fields[at], End: fields[at+1]})
				break
			}
		}
	}
	return extents
}

// readLoader returns the words of the loader's data and of each struct link_map that they lead to, and those of each
// such struct by themselves.
func readLoader(p *Process) (pointers []uint64, linkMaps [][]uint64) {
	// These count words of a link_map. It is recognised by l_real, which points to the struct itself.
	const linkWord, realWord, linkMapWords = 3, 5, 128
	loader := span.Of(span.Pages(p.Layout.LoaderData))
	data := proc.Select(p.Mappings, func(m *proc.Mapping) bool { return m.Readable && m.Writable }).Within(loader)
	mayHoldLinkMap := proc.Select(p.Mappings, (*proc.Mapping).PrivateAnonymous).With(data...)
	visited := map[uint64]bool{}
	for _, r := range data {
		for _, word := range proc.Words(p.Memory, r.Start, int(span.Len(r)/8)) {
			// A pointer to the start of a page may be one past the end of the loader's memory.
			if word&(arch.PageSize-1) != 0 {
				pointers = append(pointers, word)
			}
			for linkMap := word; !visited[linkMap] && mayHoldLinkMap.Contains(linkMap); {
				visited[linkMap] = true
				fields := proc.Words(p.Memory, linkMap, linkMapWords)
				if fields == nil || fields[realWord] != linkMap {
					break
				}
				pointers, linkMaps = append(pointers, fields...), append(linkMaps, fields)
				linkMap = fields[linkWord]
			}
		}
	}
	return pointers, linkMaps
}
