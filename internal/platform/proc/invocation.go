package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"unique"

	"golang.org/x/sys/unix"
)

// Limits is how many kinds of resource limit the kernel has.
const Limits = unix.RLIMIT_RTTIME + 1

// An Invocation is how a program was started: all that it takes to start it again.
type Invocation struct {
	Executable, Directory File
	Argv                  []string
	Umask                 int
	Limits                [Limits]unix.Rlimit
	// Descriptors are those that the program inherited.
	Descriptors []Descriptor
	// Confinement is as [Confinement] gives it.
	Confinement unique.Handle[string]

	// The programs of a test suite mostly have one environment, so they share its text.
	environment unique.Handle[string]
}

// A File is what a link in /proc leads to.
type File struct {
	Path string
	// Type is one of the S_IF constants, or 0 if the link could not be read.
	Type          uint32
	Device, Inode uint64
}

// A Descriptor is an open file of a process.
type Descriptor struct {
	File
	Number int
	// Readable is unset for a pipe that is empty and has no writer, as make gives to parallel jobs.
	Readable bool
	Writable bool
	Offset   int64
}

// NamedDescriptor returns the number in a word such as --input=/dev/fd/63, or -1 if it names no descriptor.
func NamedDescriptor(word string) int {
	for _, directory := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if _, rest, found := strings.Cut(word, directory); found {
			number, _ := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
			return number
		}
	}
	return -1
}

// FileAt describes the file that a path leads to.
func FileAt(path string) File {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return File{Path: path}
	}
	return File{path, stat.Mode & unix.S_IFMT, stat.Dev, stat.Ino}
}

func fileBehind(link string) File {
	file := FileAt(link)
	file.Path, _ = os.Readlink(link)
	return file
}

// Is reports whether both are the same file, by whatever paths.
func (f File) Is(other File) bool {
	return f.Type != 0 && f.Device == other.Device && f.Inode == other.Inode
}

// Remains reports whether the file's path still leads to it.
func (f File) Remains() bool { return f.Is(FileAt(f.Path)) }

// ReadInvocation describes a process that has not run any of its own code yet. It returns nil if the kernel does not
// show that much.
func ReadInvocation(pid int) *Invocation {
	listed := Listed(pid)
	v := &Invocation{
		Executable: fileBehind(path(listed, "exe")), Directory: fileBehind(path(listed, "cwd")),
		Argv:        splitAtZeros(string(readFile(path(listed, "cmdline")))),
		environment: unique.Make(string(readFile(path(listed, "environ")))),
		Descriptors: inheritedDescriptors(listed),
	}
	status := string(readFile(path(listed, "status")))
	umask, err := strconv.ParseInt(field(status, "Umask:"), 8, 32)
	for resource := 0; resource < Limits && err == nil; resource++ {
		err = unix.Prlimit(pid, resource, nil, &v.Limits[resource])
	}
	if err != nil || v.Executable.Type == 0 || len(v.Argv) == 0 {
		return nil
	}
	v.Umask, v.Confinement = int(umask), confinement(listed, status)
	return v
}

// Stdin returns the zero value for a program that had no input.
func (v *Invocation) Stdin() (stdin Descriptor) {
	if len(v.Descriptors) > 0 && v.Descriptors[0].Number == 0 && v.Descriptors[0].Readable {
		stdin = v.Descriptors[0]
	}
	return stdin
}

// Environment returns the program's variables.
func (v *Invocation) Environment() []string { return splitAtZeros(v.environment.Value()) }

func splitAtZeros(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

// field returns the rest of the line that starts with a label.
func field(text, label string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// InheritedDescriptors returns the descriptors that a child of a process would get.
func InheritedDescriptors(pid int) []Descriptor { return inheritedDescriptors(Listed(pid)) }

func inheritedDescriptors(listed int) (descriptors []Descriptor) {
	for _, number := range slices.Sorted(slices.Values(numbersIn(path(listed, "fd")))) {
		name := strconv.Itoa(number)
		info := string(readFile(path(listed, "fdinfo/"+name)))
		flags, err := strconv.ParseInt(field(info, "flags:"), 8, 64)
		if err != nil || flags&unix.O_CLOEXEC != 0 {
			continue
		}
		offset, _ := strconv.ParseInt(field(info, "pos:"), 10, 64)
		link := path(listed, "fd/"+name)
		file := fileBehind(link)
		readable := flags&unix.O_ACCMODE != unix.O_WRONLY && (!strings.HasPrefix(file.Path, "pipe:") || !isSpent(link))
		writable := flags&unix.O_ACCMODE != unix.O_RDONLY
		descriptors = append(descriptors, Descriptor{file, number, readable, writable, offset})
	}
	return descriptors
}

// isSpent reports whether a pipe without a name has nothing more to give.
func isSpent(link string) bool {
	fd, err := unix.Open(link, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(polled, 0)
	return polled[0].Revents == unix.POLLHUP
}

// Confinement sums up what a process may see and do: its user, its capabilities, its filters, its root and its
// namespaces. Equal results mean equal rights.
func Confinement(pid int) unique.Handle[string] {
	listed := Listed(pid)
	return confinement(listed, string(readFile(path(listed, "status"))))
}

func confinement(listed int, status string) unique.Handle[string] {
	var parts []string
	for _, label := range []string{"Uid:", "Gid:", "Groups:", "CapEff:", "NoNewPrivs:", "Seccomp:", "Seccomp_filters:"} {
		parts = append(parts, field(status, label))
	}
	for _, link := range []string{"root", "ns/mnt", "ns/net", "ns/user", "ns/pid", "ns/ipc", "ns/uts"} {
		target, _ := os.Readlink(path(listed, link))
		parts = append(parts, target)
	}
	parts = append(parts, string(readFile(path(listed, "cgroup"))), string(readFile(path(listed, "attr/current"))))
	return unique.Make(strings.Join(parts, "\n"))
}

// Session lists the processes of a session.
func Session(id int) (pids []int) {
	for _, listed := range numbersIn("/proc") {
		pid := local(listed)
		if session, err := unix.Getsid(pid); pid > 0 && err == nil && session == id {
			pids = append(pids, pid)
		}
	}
	return pids
}
