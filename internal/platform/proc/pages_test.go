package proc

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

func TestResidentLeavesOutPagesThatWereOnlyRead(t *testing.T) {
	// More runs than one scan returns.
	const runs = 700
	pages, err := unix.Mmap(-1, 0, 3*runs*int(arch.PageSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	defer func() { _ = unix.Munmap(pages) }()
	_ = unix.Madvise(pages, unix.MADV_NOHUGEPAGE) // It fails where there are none.
	start := uint64(uintptr(unsafe.Pointer(&pages[0])))
	var written span.Set
	for at := uint64(0); at < uint64(len(pages)); at += 3 * arch.PageSize {
		pages[at] = 1 + pages[at+arch.PageSize]
		written = append(written, span.Range{Start: start + at, End: start + at + arch.PageSize})
	}
	memory := &Memory{Files: NoFiles(), TID: os.Getpid()}
	memory.Files.OpenMissing(Listed(os.Getpid()))
	defer memory.Files.Close()
	whole := span.Range{Start: start, End: start + uint64(len(pages))}

	require.Equal(t, written, memory.Resident(whole))
	require.Equal(t, written, memory.inferResident(whole), "as before Linux 6.7")
	require.NotEqual(t, written, memory.Touched(whole))
}
