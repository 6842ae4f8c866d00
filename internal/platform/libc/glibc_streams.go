package libc

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// These are indexes of words in a FILE. Its pointers into its buffer come first, and the buffer's start and end are the
// last two of them. The record of a wide stream begins with the same pointers.
const (
	firstBufferPointer, bufferPointers = 1, 8
	nextStream, wideRecord, streamMode = 13, 20, 24
)

// maxStreams bounds the walk of a damaged list.
const maxStreams = 1 << 20

func (glibc) BufferEnds(memory proc.Reader, layout *wire.Layout) span.Set {
	var ends []span.Range
	seen := map[uint64]bool{0: true}
	for stream := proc.Word(memory, layout.StreamList); !seen[stream] && len(seen) <= maxStreams; {
		seen[stream] = true
		words := proc.Words(memory, stream, streamMode+1)
		if words == nil {
			break
		}
		ends = appendBufferEnds(ends, stream+8*firstBufferPointer, words[firstBufferPointer:][:bufferPointers])
		if int32(words[streamMode]) > 0 { // The stream is a wide one.
			ends = appendBufferEnds(ends, words[wideRecord], proc.Words(memory, words[wideRecord], bufferPointers))
		}
		stream = words[nextStream]
	}
	return span.Of(ends...)
}

// appendBufferEnds takes a stream's pointers into its buffer, which lie at an address. They are nil if unreadable.
func appendBufferEnds(ends []span.Range, address uint64, pointers []uint64) []span.Range {
	for i, pointer := range pointers {
		if start, end := pointers[bufferPointers-2], pointers[bufferPointers-1]; pointer == end && start < end {
			at := address + 8*uint64(i)
			ends = append(ends, span.Range{Start: at, End: at + 8})
		}
	}
	return ends
}
