package inventory

import (
	"encoding/binary"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// maxWindow fits the processor's cache.
const maxWindow = 256 << 10

// A reader reads a process through a window, which grows while the addresses that it is asked for follow each other
// closely. So a heap of small chunks is streamed, and a large chunk costs a page.
type reader struct {
	memory proc.Reader
	// allowed keeps the window off files and devices, which a read could change.
	allowed span.Set
	start   uint64
	window  []byte
}

// pair returns the two words at an address, or zeros if that is unreadable or not aligned as a chunk is.
func (r *reader) pair(address uint64) (first, second uint64) {
	if address%chunkAlignment != 0 || address-r.start >= uint64(len(r.window)) && !r.move(address) {
		return 0, 0
	}
	bytes := r.window[address-r.start:]
	return binary.LittleEndian.Uint64(bytes), binary.LittleEndian.Uint64(bytes[8:])
}

func (r *reader) move(address uint64) bool {
	start, size := address&^(wire.Page-1), uint64(wire.Page)
	if !r.allowed.Contains(start) {
		return false
	}
	if length := uint64(len(r.window)); start-(r.start+length) <= wire.Page {
		size = min(max(2*length, wire.Page), maxWindow, from(r.allowed, start)[0].End-start)
	}
	if r.window == nil {
		r.window = make([]byte, 0, maxWindow)
	}
	r.start = start
	if r.window = r.window[:size]; r.memory.Read(r.window, start) == nil {
		return true
	}
	// A later page may be one that the program has made inaccessible.
	if r.window = r.window[:wire.Page]; size > wire.Page && r.memory.Read(r.window, start) == nil {
		return true
	}
	r.window = r.window[:0]
	return false
}
