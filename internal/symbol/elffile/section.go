package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sys/unix"
)

const (
	// inflateStep is the minimum that is inflated at a time: one deflate window.
	inflateStep = 32 << 10
	// maxRatio bounds the memory that a small hostile section can claim. Deflate cannot exceed it.
	maxRatio       = 1032
	zlibHeaderSize = 2
	// hugeSection is the size from which huge pages save more in page faults than they waste.
	hugeSection = 4 << 20
)

// A Section is the contents of a section, inflated on demand. A nil Section is empty.
// Different sections of one file may be read at the same time.
type Section struct {
	ready []byte // The prefix that can be read.
	size  uint64

	compressed []byte
	method     elf.CompressionType
	// file and index locate an SHF_COMPRESSED section for debug/elf, which inflates zstd.
	file   []byte
	index  int
	stream io.Reader
	// buffer is mapped outside the Go heap, so that the part never inflated costs nothing.
	buffer []byte
}

// NewSection returns a section that holds data.
func NewSection(data []byte) *Section { return &Section{ready: data, size: uint64(len(data))} }

func compressedSection(raw []byte) *Section {
	const headerSize = 24
	if len(raw) < headerSize {
		return NewSection(nil)
	}
	return lazySection(elf.CompressionType(le.Uint32(raw)), le.Uint64(raw[8:]), raw[headerSize:])
}

func legacySection(raw []byte) *Section {
	const headerSize = 12
	if len(raw) < headerSize || string(raw[:4]) != "ZLIB" {
		return NewSection(nil)
	}
	return lazySection(elf.COMPRESS_ZLIB, binary.BigEndian.Uint64(raw[4:]), raw[headerSize:])
}

func lazySection(method elf.CompressionType, size uint64, compressed []byte) *Section {
	return &Section{method: method, compressed: compressed, size: min(size, uint64(len(compressed))*maxRatio)}
}

// Size returns the inflated size. It shrinks if the data turn out to be damaged.
func (s *Section) Size() uint64 {
	if s == nil {
		return 0
	}
	return s.size
}

// Ready reports whether the first n bytes can be read without inflating any.
func (s *Section) Ready(n uint64) bool { return s == nil || min(n, s.size) <= uint64(len(s.ready)) }

// Prefix returns the start of the section: n bytes or more, unless it has fewer.
func (s *Section) Prefix(n uint64) []byte {
	if s == nil {
		return nil
	}
	if !s.Ready(n) {
		end := min((min(n, s.size)+inflateStep-1)&^(inflateStep-1), s.size)
		Guard(func() { s.inflate(end) })
		if uint64(len(s.ready)) < end {
			s.size = uint64(len(s.ready))
		}
		if s.Ready(s.size) {
			s.stream = nil
		}
	}
	return s.ready
}

// Bytes returns the whole section.
func (s *Section) Bytes() []byte { return s.Prefix(s.Size()) }

// Slice returns a section made of size bytes at offset, which is empty if they are not all there.
func (s *Section) Slice(offset, size uint64) *Section {
	return NewSection(slice(s.Prefix(offset+size), offset, size))
}

func (s *Section) inflate(end uint64) {
	if s.stream == nil && !s.start() {
		return
	}
	n, _ := io.ReadFull(s.stream, s.buffer[len(s.ready):end]) // Prefix notices a short read.
	end = uint64(len(s.ready) + n)
	s.ready = s.buffer[:end:end]
}

func (s *Section) start() bool {
	switch s.method {
	case elf.COMPRESS_ZLIB:
		// This skips the zlib layer. Its checksum comes last, so it is useless to a reader of prefixes.
		s.stream = flate.NewReader(bytes.NewReader(s.compressed[zlibHeaderSize:]))
	case elf.COMPRESS_ZSTD:
		// The zstd package would link 32 MiB of static data into every host, so use the decoder inside debug/elf.
		file, err := elf.NewFile(bytes.NewReader(s.file))
		if err != nil || s.index >= len(file.Sections) {
			return false
		}
		s.stream = file.Sections[s.index].Open()
	default:
		return false
	}
	const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	var err error
	s.buffer, err = unix.Mmap(-1, 0, int(s.size), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err == nil && s.size >= hugeSection {
		_ = unix.Madvise(s.buffer, unix.MADV_HUGEPAGE) // Only a hint.
	}
	return err == nil
}

func (s *Section) close() {
	if s.buffer != nil {
		_ = unix.Munmap(s.buffer)
	}
	*s = Section{}
}
