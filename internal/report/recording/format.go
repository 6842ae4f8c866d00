// Package recording writes and reads the files of --record, whose format docs/recordings.md defines.
//
// The writer is linked into the preloaded library. The reader trusts nothing in a file: it checks every index, and
// limits the memory that it uses in proportion to the file's size.
//
// An image is one program in one process, so a fork or an exec starts a new one. It is numbered by Process.Image.
package recording

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"

	"memtrack/internal/model"
)

// Magic starts every recording. As in PNG, its unusual bytes reveal a transfer that converted the file as text.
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
	withOwnPeaks
	withDefects
)

const (
	prefaceSize = len(Magic) + 4
	// A chunk's header holds its kind, its stored size, its inflated size, the checksum of the stored bytes, and the
	// checksum of those four fields. The last one lets a reader tell a damaged size from a file that was cut short.
	headerSize = 1 + 4 + 4 + 4 + 4
	maxChunk   = 1 << 30
)

// compressors are reused because each takes about a megabyte.
var compressors sync.Pool

// pack compresses the parts, one after another, and returns the whole chunk. A large part starts a new deflate block,
// so that it gets Huffman codes of its own.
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

// seal fills in the header, which is the first headerSize bytes of chunk.
func seal(k kind, chunk []byte, inflated uint32) []byte {
	chunk[0] = byte(k)
	binary.LittleEndian.PutUint32(chunk[1:], uint32(len(chunk)-headerSize))
	binary.LittleEndian.PutUint32(chunk[5:], inflated)
	binary.LittleEndian.PutUint32(chunk[9:], crc32.ChecksumIEEE(chunk[headerSize:]))
	binary.LittleEndian.PutUint32(chunk[13:], crc32.ChecksumIEEE(chunk[:13]))
	return chunk
}

func inflatedSize(header []byte) uint32 { return binary.LittleEndian.Uint32(header[5:]) }

func byImage(run *model.Run) map[uint64]*model.Process {
	processes := map[uint64]*model.Process{}
	for i := range run.Processes {
		processes[run.Processes[i].Image] = &run.Processes[i]
	}
	return processes
}
