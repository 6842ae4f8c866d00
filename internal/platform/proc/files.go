package proc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// None stands for a descriptor that is not open.
const None = -1

// Files are descriptors of a process's mem, maps and pagemap in /proc. If the process opened them itself, they stay
// usable after it has changed user, and under Yama.
type Files struct {
	Mem, Maps, Pagemap int
}

// NoFiles returns files of which none is open.
func NoFiles() Files { return Files{None, None, None} }

// OpenMissing opens the files that are not open yet, as far as it is allowed. It takes the [Listed] number of a live
// thread, because the files of a process whose main thread has ended are empty.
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
	const minRead = 4 << 10
	text := make([]byte, 0, 2*minRead)
	for {
		text = slices.Grow(text, minRead)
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
