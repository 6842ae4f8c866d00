package libc

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// mappedChunks tries the start of each touched page as the header of a chunk that has a mapping to itself.
func (w *window) mappedChunks(within span.Set) (chunks []span.Range) {
	for _, r := range within {
		at := r.Start
		for _, touched := range w.memory.Touched(r) {
			for at = max(at, span.Pages(touched).Start); at < touched.End; {
				before, field := w.pair(at)
				chunk := mappedPages(at, before, field)
				if chunk.Start != at || chunk.End > r.End {
					at += arch.PageSize
					continue
				}
				chunks, at = append(chunks, chunk), chunk.End
			}
		}
	}
	return chunks
}

// CachedMappings recognises a chunk in a thread's cache by the two words that free has written to its block: a link to
// the next chunk, and a random key that is also in the library's data.
func (glibc) CachedMappings(p *Process, within span.Set) span.Set {
	if p.Layout.CachesMappings == 0 {
		return nil
	}
	var data []uint64
	writable := proc.Select(p.Mappings, func(m *proc.Mapping) bool { return m.Writable })
	for _, r := range writable.Within(span.Of(span.Pages(p.Layout.Libc))) {
		data = append(data, proc.Words(p.Memory, r.Start, int(span.Len(r)/8))...)
	}
	w := newWindow(p)
	isCached := func(block uint64) bool {
		link, key := w.pair(block)
		next := reveal(link, block)
		return key != 0 && (next == 0 || next%chunkAlignment == 0 && p.Data.Contains(next)) && slices.Contains(data, key)
	}
	return span.Of(slices.DeleteFunc(w.mappedChunks(within), func(mapping span.Range) bool {
		return !slices.ContainsFunc(w.blocksIn(mapping), isCached)
	})...)
}

// blocksIn returns the places at which the block of a mapped chunk may start. An aligned block has a second header,
// further into the mapping.
func (w *window) blocksIn(mapping span.Range) (blocks []uint64) {
	for alignment := uint64(chunkAlignment); alignment < span.Len(mapping); alignment *= 2 {
		block := (mapping.Start + chunkHeader + alignment - 1) &^ (alignment - 1)
		if before, field := w.pair(block - chunkHeader); mappedPages(block-chunkHeader, before, field) == mapping {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
