// Package recording writes and reads the files of --record, whose format docs/recordings.md defines.
//
// The writer is linked into the preloaded library. The reader trusts nothing in a file: what it returns has every index
// in range, and took memory in proportion to the file's size.
package recording

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Magic starts every recording. As in PNG, its odd bytes show a transfer that took the file for text.
const Magic = "\x89MTRK\r\n\x1a"

// Version is the version of the format. It follows the magic.
const Version = 1

type kind byte

const (
	startChunk  kind = 'S'
	updateChunk kind = 'U'
	eventsChunk kind = 'E'
	runChunk    kind = 'R'
)

// hasEvents is a flag of the start chunk.
const hasEvents = 1

// The flags of an update chunk.
const (
	firstUpdate = 1 << iota
	withProfile
	lastUpdate
)

const (
	prefaceSize = len(Magic) + 4
	// A chunk's header is its kind, its stored and inflated sizes, the checksum of what is stored, and a checksum of
	// those. The last tells a damaged size from a file that was cut.
	headerSize = 1 + 4 + 4 + 4 + 4
	maxChunk   = 1 << 30
)

// compressors are kept because each takes about a megabyte.
var compressors sync.Pool

// pack returns a whole chunk, whose contents are the parts in a row.
func pack(k kind, parts ...[]byte) []byte {
	const level, worthOwnCodes = 6, 1024
	out := bytes.NewBuffer(make([]byte, headerSize, 1024))
	compressor, _ := compressors.Get().(*flate.Writer)
	if compressor == nil {
		compressor, _ = flate.NewWriter(out, level) // It fails only for a bad level, and a buffer takes every write.
	} else {
		compressor.Reset(out)
	}
	size := 0
	for i, part := range parts {
		if i > 0 && max(len(part), len(parts[i-1])) > worthOwnCodes {
			_ = compressor.Flush()
		}
		_, _ = compressor.Write(part)
		size += len(part)
	}
	_ = compressor.Close()
	compressors.Put(compressor)
	return seal(k, out.Bytes(), uint32(min(size, maxChunk+1)))
}

// seal fills in the header, for which chunk starts with room.
func seal(k kind, chunk []byte, inflated uint32) []byte {
	chunk[0] = byte(k)
	binary.LittleEndian.PutUint32(chunk[1:], uint32(len(chunk)-headerSize))
	binary.LittleEndian.PutUint32(chunk[5:], inflated)
	binary.LittleEndian.PutUint32(chunk[9:], crc32.ChecksumIEEE(chunk[headerSize:]))
	binary.LittleEndian.PutUint32(chunk[13:], crc32.ChecksumIEEE(chunk[:13]))
	return chunk
}

func inflatedSize(header []byte) uint32 { return binary.LittleEndian.Uint32(header[5:]) }
