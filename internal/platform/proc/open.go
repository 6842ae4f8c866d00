package proc

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// An OpenFile is what a descriptor refers to.
type OpenFile struct {
	// Link is the text of its link in /proc, such as a path or "pipe:[123]". It is empty if that is hidden.
	Link string
	// Inode and Mode are as fstat gives them. Both are 0 if they are hidden.
	Inode uint64
	Mode  uint32
}

// OpenFiles looks up descriptors in the kernel's table, and returns those that are open. The result is nil if the
// table is hidden.
func (v *Viewer) OpenFiles(numbers []int) map[int]OpenFile {
	files, folder, mustAsk := map[int]OpenFile{}, path(Listed(v.TID), "fd/"), v.mustAsk()
	if !mustAsk && unix.Access(folder, unix.X_OK) != nil {
		return nil
	}
	for _, number := range numbers {
		name := strconv.Itoa(number)
		if !mustAsk {
			if file, isOpen := lookAt(folder + name); isOpen {
				files[number] = file
			}
			continue
		}
		if status, link := v.AskForDescriptor(number, "/proc/thread-self/fd/"+name); status != nil {
			files[number] = OpenFile{link, status.Ino, status.Mode}
		}
	}
	return files
}

// lookAt reads a descriptor's link. Without the right to trace the process, root sees only that the link exists.
func lookAt(link string) (file OpenFile, isOpen bool) {
	var err error
	file.Link, err = os.Readlink(link)
	if err != nil {
		_, err = os.Lstat(link)
		return file, err == nil
	}
	// The stopped process may be the server of the file's own file system, so that must not be asked.
	var status unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_TYPE, &status) == nil {
		file.Inode, file.Mode = status.Ino, uint32(status.Mode)
	}
	return file, true
}

// OpenNumbers returns the numbers of the open descriptors, or none if they are hidden.
func (v *Viewer) OpenNumbers() []int { return numbersIn(path(Listed(v.TID), "fd")) }
