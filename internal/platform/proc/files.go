package proc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/wire"
)

// None stands for a descriptor that is not open.
const None = -1

// Files are a process's mem, maps and pagemap. One that the process opened itself stays usable after it has changed
// user, and under Yama.
type Files struct {
	Mem, Maps, Pagemap int
}

// NoFiles returns files of which none is open.
func NoFiles() Files { return Files{None, None, None} }

// OpenMissing opens, as far as it is allowed, the files that are not open yet. It takes a thread's id, because those
// of a process whose first thread has ended are empty.
func (f *Files) OpenMissing(tid int) {
	for name, fd := range map[string]*int{"mem": &f.Mem, "maps": &f.Maps, "pagemap": &f.Pagemap} {
		if *fd == None && tid > 0 {
			*fd = open(path(tid, name))
		}
	}
}

// Close closes the files.
func (f *Files) Close() {
	for _, fd := range []int{f.Mem, f.Maps, f.Pagemap} {
		if fd != None {
			_ = unix.Close(fd)
		}
	}
	*f = NoFiles()
}

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func open(path string) int {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return None
	}
	return fd
}

func readAll(fd int) ([]byte, error) {
	text := make([]byte, 0, 2*wire.Page)
	for {
		text = slices.Grow(text, wire.Page)
		n, err := unix.Pread(fd, text[len(text):cap(text)], int64(len(text)))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return text, err
		}
		text = text[:len(text)+n]
	}
}

func readFile(path string) []byte {
	fd := open(path)
	if fd == None {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	text, _ := readAll(fd)
	return text
}

// Mappings reads the process's mappings. There are none if it has ended.
func (f *Files) Mappings() ([]Mapping, error) {
	text, err := readAll(f.Maps)
	if err != nil {
		return nil, fmt.Errorf("read its memory map: %w", err)
	}
	return ParseMaps(text)
}

// Memory reads a process. It is safe for concurrent use.
type Memory struct {
	Files Files
	// TID is a living thread of the process, or 0.
	TID int
	// Fallback, if set, reads when the kernel allows no other way.
	Fallback func(buffer []byte, address uint64) error

	refused atomic.Bool
}

// Read fills the buffer, or fails.
func (m *Memory) Read(buffer []byte, address uint64) error {
	if m.TID > 0 && len(buffer) > 0 && !m.refused.Load() {
		local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
		n, err := unix.ProcessVMReadv(m.TID, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
		m.refused.Store(err != nil && !errors.Is(err, unix.EFAULT))
		buffer, address = buffer[max(n, 0):], address+uint64(max(n, 0))
	}
	// This way is slower, but it also reads pages that the program has made inaccessible.
	for len(buffer) > 0 && m.Files.Mem != None {
		n, err := unix.Pread(m.Files.Mem, buffer, int64(address))
		if n <= 0 && !errors.Is(err, unix.EINTR) {
			break
		}
		buffer, address = buffer[max(n, 0):], address+uint64(max(n, 0))
	}
	if len(buffer) == 0 {
		return nil
	}
	if m.Files.Mem == None && m.Fallback != nil {
		return m.Fallback(buffer, address)
	}
	return fmt.Errorf("cannot read its memory at %#x", address)
}

// The bits of an entry of pagemap.
const (
	pagePresent   = 1 << 63
	pageSwapped   = 1 << 62
	pageOfFile    = 1 << 61
	pageGuard     = 1 << 58
	pageExclusive = 1 << 56
)

// KnowsPages reports whether Touched and Copied can tell pages apart. If not, they return all that they are asked about.
func (m *Memory) KnowsPages() bool { return m.Files.Pagemap != None }

// Touched returns the parts of a range that are in memory or in swap.
func (m *Memory) Touched(r span.Range) span.Set {
	return m.pages(r, pagePresent|pageSwapped, pageGuard)
}

// Copied returns the parts of a private mapping that the process has written to.
func (m *Memory) Copied(r span.Range) span.Set {
	return m.pages(r, pagePresent|pageSwapped, pageGuard|pageOfFile)
}

// pages returns the parts of a range whose entries have any of the wanted bits, and none of the unwanted.
func (m *Memory) pages(r span.Range, wanted, unwanted uint64) span.Set {
	if !m.KnowsPages() {
		return span.Of(r)
	}
	var set span.Set
	whole := span.Pages(r)
	entries := make([]uint64, min((whole.End-whole.Start)/wire.Page, 16<<10))
	for at := whole.Start; at < whole.End; {
		batch := entries[:min(uint64(len(entries)), (whole.End-at)/wire.Page)]
		n, _ := unix.Pread(m.Files.Pagemap, unsafe.Slice((*byte)(unsafe.Pointer(&batch[0])), 8*len(batch)), int64(at/wire.Page*8))
		if n < 8 {
			return set.With(span.Range{Start: max(at, r.Start), End: r.End})
		}
		for _, entry := range batch[:n/8] {
			switch page := (span.Range{Start: max(at, r.Start), End: min(at+wire.Page, r.End)}); {
			case entry&wanted == 0 || entry&unwanted != 0:
			case len(set) > 0 && set[len(set)-1].End == page.Start:
				set[len(set)-1].End = page.End
			default:
				set = append(set, page)
			}
			at += wire.Page
		}
	}
	return set
}
