package libc

import (
	"encoding/binary"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// maxWindow fits the processor's cache.
const maxWindow = 256 << 10

// A window caches a stretch of a process's memory. It grows while the addresses asked for follow each other closely, so
// a heap of small chunks is streamed, whereas a large chunk costs one page.
type window struct {
	memory proc.AddressSpace
	// allowed keeps the window off files and devices, which a read could change.
	allowed span.Set
	start   uint64
	bytes   []byte
}

// pair returns the two words at an address, or zeros if that is unreadable or not aligned as a chunk is.
func (w *window) pair(address uint64) (first, second uint64) {
	if address%chunkAlignment != 0 || address-w.start >= uint64(len(w.bytes)) && !w.move(address) {
		return 0, 0
	}
	words := w.bytes[address-w.start:]
	return binary.LittleEndian.Uint64(words), binary.LittleEndian.Uint64(words[8:])
}

func (w *window) move(address uint64) bool {
	page := arch.PageSize
	start, size := address&^(page-1), page
	if !w.allowed.Contains(start) {
		return false
	}
	if length := uint64(len(w.bytes)); start-(w.start+length) <= page {
		size = min(max(2*length, page), maxWindow, w.allowed.From(start)[0].End-start)
	}
	// The second try is for a later page that the program has made inaccessible.
	return w.fill(start, size) || size > page && w.fill(start, page)
}

func (w *window) fill(start, size uint64) bool {
	if w.bytes == nil {
		w.bytes = make([]byte, 0, maxWindow)
	}
	w.start, w.bytes = start, w.bytes[:size]
	if w.memory.Read(w.bytes, start) != nil {
		w.bytes = w.bytes[:0]
	}
	return len(w.bytes) > 0
}
