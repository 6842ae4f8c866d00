package proc

import (
	"os"
	"os/exec"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

func TestParseMaps(t *testing.T) {
	mappings, err := ParseMaps([]byte("1000-3000 r-xp 00002000 08:01 42      /a b/lib\\012.so (deleted)\n3000-4000 rw-s 00000000 00:00 0 \n"))
	require.NoError(t, err)
	require.Equal(t, []Mapping{
		{Range: span.Range{Start: 0x1000, End: 0x3000}, Readable: true, Executable: true, Offset: 0x2000, Inode: 42, Path: "/a b/lib\n.so"},
		{Range: span.Range{Start: 0x3000, End: 0x4000}, Readable: true, Writable: true, Shared: true},
	}, mappings)
	_, err = ParseMaps([]byte("1000-3000 r-xp\n"))
	require.ErrorContains(t, err, "not a line of a memory map")
}

func TestMemoryReadsProtectedPagesAndKnowsUntouchedOnes(t *testing.T) {
	page := arch.PageSize
	pages, err := unix.Mmap(-1, 0, int(4*page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(pages)) }()
	start := uint64(uintptr(unsafe.Pointer(&pages[0])))
	copy(pages[2*page-2:], "seam")
	require.NoError(t, unix.Mprotect(pages[2*page:3*page], unix.PROT_NONE))

	memory := &Memory{Files: NoFiles(), TID: os.Getpid()}
	memory.Files.OpenMissing(os.Getpid())
	defer memory.Files.Close()
	require.Equal(t, span.Set{{Start: start + page + 8, End: start + 3*page}}, memory.Touched(span.Range{Start: start + page + 8, End: start + 4*page}))
	text := make([]byte, 4)
	require.NoError(t, memory.Read(text, start+2*page-2))
	require.Equal(t, "seam", string(text))
	require.ErrorContains(t, memory.Read(text, 16), "cannot read its memory at 0x10")
}

func TestAWatchTellsOfAnEnd(t *testing.T) {
	watcher, err := NewWatcher()
	require.NoError(t, err)
	command := exec.Command("sleep", "1000")
	require.NoError(t, command.Start())
	pid, ended := command.Process.Pid, make(chan string, 2)
	byDescriptor := watcher.Watch(pid, nil, func() { ended <- "descriptor" })
	defer byDescriptor.Close()
	byPolling := watcher.Watch(0, func() bool { return Alive(pid) }, func() { ended <- "polling" })
	defer byPolling.Close()
	require.Empty(t, ended)

	require.NoError(t, command.Process.Kill())
	require.ElementsMatch(t, []string{"descriptor", "polling"}, []string{<-ended, <-ended})
	status, known := byDescriptor.Status()
	require.True(t, known)
	require.Equal(t, unix.SIGKILL, status.Signal())
	require.Error(t, command.Wait())
}
