// Package elffile reads the sections and symbols of 64-bit little-endian ELF files in place.
//
// Unlike debug/elf it copies nothing, makes no string per symbol and inflates a section only as far as
// it is read. Files are not trusted, and one can shrink under its mapping: read them inside [Guard].
// Each section and each symbol table is for one goroutine at a time.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"iter"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// ErrNotELF says that a file is not a whole 64-bit little-endian ELF file.
var ErrNotELF = errors.New("not a 64-bit ELF file")

const (
	magic             = "\x7fELF\x02\x01"
	fileHeaderSize    = 64
	sectionHeaderSize = 64
	programHeaderSize = 56
)

var le = binary.LittleEndian

// Guard runs read. A panic, or a fault in a mapping, ends read early and goes no further.
func Guard(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	read()
}

// A File is an ELF file in memory.
type File struct {
	// Path is set by [Open].
	Path string

	data    []byte
	mapped  bool
	version Version
	headers []byte
	names   []byte

	mu     sync.Mutex // Guards opened.
	opened map[int]*Section
}

type sectionHeader struct {
	name, link   uint32
	kind         elf.SectionType
	flags        elf.SectionFlag
	offset, size uint64
}

// Parse reads the section table of the ELF file in data.
func Parse(data []byte) (*File, error) {
	if len(data) < fileHeaderSize || string(data[:len(magic)]) != magic {
		return nil, ErrNotELF
	}
	f := &File{data: data, opened: map[int]*Section{}}
	offset, count, names := le.Uint64(data[40:]), uint64(le.Uint16(data[60:])), int(le.Uint16(data[62:]))
	f.headers = slice(data, offset, sectionHeaderSize)
	if offset == 0 || f.headers == nil {
		return nil, ErrNotELF
	}
	// Numbers too large for the file header are kept in the first section header.
	if count == 0 {
		count = uint64(uint32(f.header(0).size))
	}
	if names == int(elf.SHN_XINDEX) {
		names = int(f.header(0).link)
	}
	f.headers = slice(data, offset, count*sectionHeaderSize)
	if f.headers == nil {
		return nil, ErrNotELF
	}
	f.names = f.contents(f.header(names))
	return f, nil
}

// Close unmaps the file and its inflated sections. Nothing read from it in place may be used afterwards.
func (f *File) Close() {
	for _, section := range f.opened {
		section.close()
	}
	if f.mapped {
		_ = unix.Munmap(f.data)
	}
	f.data, f.headers, f.names, f.mapped = nil, nil, nil, false
}

// Bytes returns the whole file.
func (f *File) Bytes() []byte { return f.data }

// BuildID returns the file's GNU build ID in lower-case hex, or "".
func (f *File) BuildID() string { return readBuildID(bytes.NewReader(f.data)) }

// Section returns the first section of that name that has contents, or nil.
func (f *File) Section(name string) *Section {
	for section := range f.Sections(name) {
		return section
	}
	return nil
}

// Sections yields the sections of that name that have contents. A .zdebug section counts as its .debug one.
func (f *File) Sections(name string) iter.Seq[*Section] {
	legacyName := strings.Replace(name, ".debug", ".zdebug", 1)
	return func(yield func(*Section) bool) {
		for i := range f.sectionCount() {
			found := CString(f.names, uint64(f.header(i).name))
			if string(found) != name && string(found) != legacyName {
				continue
			}
			if section := f.sectionAt(i); section.Size() > 0 && !yield(section) {
				return
			}
		}
	}
}

func (f *File) sectionAt(i int) *Section {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.opened[i] == nil {
		h := f.header(i)
		switch raw := f.contents(h); {
		case h.flags&elf.SHF_COMPRESSED != 0:
			f.opened[i] = compressedSection(raw)
			f.opened[i].file, f.opened[i].index = f.data, i
		case bytes.HasPrefix(CString(f.names, uint64(h.name)), []byte(".zdebug")):
			f.opened[i] = legacySection(raw)
		default:
			f.opened[i] = NewSection(raw)
		}
	}
	return f.opened[i]
}

func (f *File) sectionCount() int { return len(f.headers) / sectionHeaderSize }

func (f *File) header(i int) sectionHeader {
	if i >= f.sectionCount() {
		return sectionHeader{}
	}
	return parseSectionHeader(f.headers[i*sectionHeaderSize:])
}

func parseSectionHeader(b []byte) sectionHeader {
	return sectionHeader{
		name: le.Uint32(b), kind: elf.SectionType(le.Uint32(b[4:])), flags: elf.SectionFlag(le.Uint64(b[8:])),
		offset: le.Uint64(b[24:]), size: le.Uint64(b[32:]), link: le.Uint32(b[40:]),
	}
}

func (f *File) contents(h sectionHeader) []byte {
	if h.kind == elf.SHT_NOBITS || h.kind == elf.SHT_NULL {
		return nil
	}
	return slice(f.data, h.offset, h.size)
}

// slice returns size bytes at offset, or nil if they are not all there.
func slice(data []byte, offset, size uint64) []byte {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil
	}
	return data[offset : offset+size : offset+size]
}

// CString returns the string at offset without its NUL, or nil if there is none.
func CString(data []byte, offset uint64) []byte {
	if offset >= uint64(len(data)) {
		return nil
	}
	text, _, terminated := bytes.Cut(data[offset:], []byte{0})
	if !terminated {
		return nil
	}
	return text
}
