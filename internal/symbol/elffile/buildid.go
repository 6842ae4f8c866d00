package elffile

import (
	"debug/elf"
	"encoding/hex"
	"io"
	"slices"
)

const (
	noteHeaderSize = 12
	noteGNUBuildID = 3
	maxNoteBytes   = 1 << 16
)

// readBuildID looks in the note segments, and then in the note sections, because a dwz file has no segments.
func readBuildID(file io.ReaderAt) string {
	read := func(offset, size uint64) []byte {
		b := make([]byte, size)
		n, _ := file.ReadAt(b, int64(offset)) // A short read leaves less to search.
		return b[:n]
	}
	header := read(0, fileHeaderSize)
	if len(header) < fileHeaderSize || string(header[:len(magic)]) != magic {
		return ""
	}
	segments := read(le.Uint64(header[32:]), uint64(le.Uint16(header[56:]))*programHeaderSize)
	for b := range slices.Chunk(segments, programHeaderSize) {
		if len(b) == programHeaderSize && elf.ProgType(le.Uint32(b)) == elf.PT_NOTE {
			s := parseSegment(b)
			if id := buildIDNote(read(s.Offset, min(s.FileSize, maxNoteBytes)), s.Align); id != "" {
				return id
			}
		}
	}
	sections := read(le.Uint64(header[40:]), uint64(le.Uint16(header[60:]))*sectionHeaderSize)
	for b := range slices.Chunk(sections, sectionHeaderSize) {
		if len(b) < sectionHeaderSize {
			break
		}
		if h := parseSectionHeader(b); h.kind == elf.SHT_NOTE {
			if id := buildIDNote(read(h.offset, min(h.size, maxNoteBytes)), le.Uint64(b[48:])); id != "" {
				return id
			}
		}
	}
	return ""
}

func buildIDNote(notes []byte, alignment uint64) string {
	if alignment != 8 {
		alignment = 4
	}
	align := func(n uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
	for len(notes) >= noteHeaderSize {
		nameSize, valueSize := uint64(le.Uint32(notes)), uint64(le.Uint32(notes[4:]))
		valueAt := align(noteHeaderSize + nameSize)
		if le.Uint32(notes[8:]) == noteGNUBuildID && string(slice(notes, noteHeaderSize, nameSize)) == "GNU\x00" {
			return hex.EncodeToString(slice(notes, valueAt, valueSize))
		}
		notes = notes[min(align(valueAt+valueSize), uint64(len(notes))):]
	}
	return ""
}
