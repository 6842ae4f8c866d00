package program

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

const (
	// scriptLineSize and maxInterpreters are the kernel's limits on a #! line and on a chain of scripts.
	scriptLineSize  = 256
	maxInterpreters = 5
	maxDynamicSize  = 1 << 16
)

// A header is what the start of a file says about running it. It is empty for a file that cannot be read.
type header struct {
	// interpreter and argument come from a script's #! line.
	interpreter, argument string

	elf bool
	// program is set for an executable or a shared object.
	program bool
	// narrow is set for a 32-bit file, and foreign for one that this processor does not run.
	narrow, foreign bool
	machine         elf.Machine
	loader          string
	soname          string
}

// readHeader does not use [elf.NewFile], which reads the section table and refuses files that the kernel runs.
func readHeader(path string) header {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return header{}
	}
	defer func() { _ = file.Close() }()
	start := readAt(file, 0, scriptLineSize)
	if line, ok := bytes.CutPrefix(start, []byte("#!")); ok {
		return scriptHeader(cString(line))
	}
	if bytes.HasPrefix(start, []byte(elf.ELFMAG)) {
		return elfHeader(file, start)
	}
	return header{}
}

func scriptHeader(text string) header {
	const blanks = " \t"
	line, _, _ := strings.Cut(text, "\n")
	line = strings.Trim(line, blanks)
	if end := strings.IndexAny(line, blanks); end >= 0 {
		return header{interpreter: line[:end], argument: strings.TrimLeft(line[end:], blanks)}
	}
	return header{interpreter: line}
}

func elfHeader(file io.ReaderAt, start []byte) header {
	var wide elf.Header64
	order := binary.ByteOrder(binary.LittleEndian)
	if len(start) > elf.EI_DATA && elf.Data(start[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	if _, err := binary.Decode(start, order, &wide); err != nil {
		return header{}
	}
	// The fields up to Machine are laid out alike in both classes.
	h := header{
		elf:     true,
		program: elf.Type(wide.Type) == elf.ET_EXEC || elf.Type(wide.Type) == elf.ET_DYN,
		narrow:  elf.Class(wide.Ident[elf.EI_CLASS]) == elf.ELFCLASS32,
		machine: elf.Machine(wide.Machine),
	}
	h.foreign = h.machine != arch.Machine && h.machine != arch.Machine32
	var segments []elf.Prog64
	if h.narrow {
		segments = narrowSegments(file, start, order)
	} else {
		segments = readTable[elf.Prog64](file, order, wide.Phoff, uint64(wide.Phnum))
	}
	for _, segment := range segments {
		switch kind := elf.ProgType(segment.Type); {
		case kind == elf.PT_INTERP:
			h.loader = cString(readAt(file, segment.Off, min(segment.Filesz, unix.PathMax)))
		case kind == elf.PT_DYNAMIC && !h.narrow:
			count := min(segment.Filesz, maxDynamicSize) / uint64(binary.Size(elf.Dyn64{}))
			h.soname = readSoname(file, readTable[elf.Dyn64](file, order, segment.Off, count), segments)
		}
	}
	return h
}

func narrowSegments(file io.ReaderAt, start []byte, order binary.ByteOrder) []elf.Prog64 {
	var narrow elf.Header32
	if _, err := binary.Decode(start, order, &narrow); err != nil {
		return nil
	}
	var segments []elf.Prog64
	for _, s := range readTable[elf.Prog32](file, order, uint64(narrow.Phoff), uint64(narrow.Phnum)) {
		segments = append(segments, elf.Prog64{Type: s.Type, Off: uint64(s.Off), Filesz: uint64(s.Filesz)})
	}
	return segments
}

func readSoname(file io.ReaderAt, dynamic []elf.Dyn64, segments []elf.Prog64) (soname string) {
	var table uint64
	for _, entry := range dynamic {
		for _, s := range segments {
			if elf.DynTag(entry.Tag) == elf.DT_STRTAB && elf.ProgType(s.Type) == elf.PT_LOAD && entry.Val-s.Vaddr < s.Filesz {
				table = s.Off + entry.Val - s.Vaddr
			}
		}
	}
	for _, entry := range dynamic {
		switch tag := elf.DynTag(entry.Tag); {
		case tag == elf.DT_NULL || table == 0:
			return soname
		case tag == elf.DT_SONAME:
			soname = cString(readAt(file, table+entry.Val, unix.PathMax))
		}
	}
	return soname
}

// readTable returns nil if the file ends before the table does.
func readTable[T any](file io.ReaderAt, order binary.ByteOrder, offset, count uint64) []T {
	table := make([]T, count)
	if _, err := binary.Decode(readAt(file, offset, uint64(binary.Size(table))), order, table); err != nil {
		return nil
	}
	return table
}

// readAt returns as much of the range as can be read.
func readAt(file io.ReaderAt, offset, size uint64) []byte {
	data := make([]byte, size)
	n, _ := file.ReadAt(data, int64(offset))
	return data[:n]
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
