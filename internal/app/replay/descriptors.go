package replay

import (
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
)

// descriptors are those beyond the standard ones that collect has inherited, as they were before the first run.
//
// A rerun shares none of them. It would write to the user's logs again, move the position of a file, or take the tokens
// of a make jobserver.
type descriptors []proc.Descriptor

func beyondStandard(all []proc.Descriptor) descriptors {
	return slices.DeleteFunc(slices.Clone(all), func(d proc.Descriptor) bool { return d.Number <= unix.Stderr })
}

func ownDescriptors() descriptors { return beyondStandard(proc.InheritedDescriptors(os.Getpid())) }

// find returns the first descriptor that leads to a file, or -1.
func (ds descriptors) find(file proc.File) int {
	if at := slices.IndexFunc(ds, func(d proc.Descriptor) bool { return d.Is(file) }); at >= 0 {
		return ds[at].Number
	}
	return -1
}

// hasBothEnds reports whether a descriptor is of a pipe that its owner can both read and write, as a jobserver is.
func (ds descriptors) hasBothEnds(d proc.Descriptor) bool {
	return d.Type == unix.S_IFIFO && slices.ContainsFunc(ds, func(other proc.Descriptor) bool {
		return other.Is(d.File) && (other.Writable != d.Writable || other.Writable && other.Readable)
	})
}

// checkPipes fails if the first run has read a pipe, such as that of a shell's <(...). Without that input it might
// overwrite its results with others. A pipe that is merely open is no obstacle, since CI runners leave some behind.
func (ds descriptors) checkPipes(argv []string) error {
	now := ownDescriptors()
	for _, d := range ds {
		isNamed := slices.ContainsFunc(argv, func(word string) bool { return proc.NamedDescriptor(word) == d.Number })
		isSpent := func(later proc.Descriptor) bool { return later.Number == d.Number && !later.Readable }
		if d.Type == unix.S_IFIFO && d.Readable && !d.Writable && (isNamed || slices.ContainsFunc(now, isSpent)) {
			return fmt.Errorf("it read from a pipe on descriptor %d; give it a file instead", d.Number)
		}
	}
	return nil
}

// replace adds to files a stand-in for each descriptor that a program had, and nil for the rest of collect's.
func (ds descriptors) replace(had descriptors, files map[int]*os.File) (err error) {
	for _, d := range ds {
		files[d.Number] = nil
	}
	pipes := map[uint64]*os.File{}
	for _, d := range had {
		if number := ds.find(d.File); number >= 0 {
			d.Path = pathOf(uintptr(number))
		}
		if had.hasBothEnds(d) {
			files[d.Number], err = emptyPipeEnd(d, pipes)
		} else {
			files[d.Number], err = reopen(d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pathOf(descriptor uintptr) string { return fmt.Sprint("/proc/self/fd/", descriptor) }

// emptyPipeEnd returns an end of a new pipe, which is open in both directions. pipes has one such end for each of the
// old pipes so far, by its inode.
func emptyPipeEnd(d proc.Descriptor, pipes map[uint64]*os.File) (end *os.File, err error) {
	if pipes[d.Inode] != nil {
		return openBlocking(pathOf(pipes[d.Inode].Fd()), unix.O_RDWR)
	}
	reader, writer, err := newPipe()
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = reader.Close(), writer.Close() }()
	pipes[d.Inode], err = openBlocking(pathOf(reader.Fd()), unix.O_RDWR)
	return pipes[d.Inode], err
}

// reopen opens a file again, for reading only, and from the same position. Anything else becomes /dev/null.
func reopen(d proc.Descriptor) (*os.File, error) {
	isEndless := func(device string) bool { return d.Is(proc.FileAt(device)) }
	switch {
	case !d.Readable:
	case d.Type == unix.S_IFREG:
		file, err := os.Open(d.Path)
		if err == nil {
			_, err = file.Seek(d.Offset, io.SeekStart)
		}
		return file, err
	case d.Type == unix.S_IFDIR, slices.ContainsFunc([]string{"/dev/zero", "/dev/random", "/dev/urandom"}, isEndless):
		return openBlocking(d.Path, unix.O_RDONLY)
	}
	return openBlocking(os.DevNull, unix.O_RDWR)
}

// openBlocking and newPipe stand in for package os, which would give the program descriptors that do not block.
func openBlocking(path string, flags int) (*os.File, error) {
	descriptor, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

func newPipe() (reader, writer *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}
