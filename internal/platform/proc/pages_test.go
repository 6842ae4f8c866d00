package proc

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/testenv"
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

// mapped returns untouched memory of this process, and a Memory that has just been opened on it.
func mapped(t *testing.T, fd int, size uint64, flags int) (pages []byte, whole span.Range, memory *Memory) {
	t.Helper()
	if fd == None {
		flags |= unix.MAP_ANONYMOUS
	}
	pages, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_NORESERVE)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	_ = unix.Madvise(pages, unix.MADV_NOHUGEPAGE) // It fails where there are none.
	_ = unix.Madvise(pages, unix.MADV_DONTDUMP)   // The kernel then does not merge it with its neighbours.
	start := uint64(uintptr(unsafe.Pointer(&pages[0])))
	memory = &Memory{Files: NoFiles(), TID: os.Getpid()}
	memory.Files.OpenMissing(Listed(os.Getpid()))
	t.Cleanup(memory.Files.Close)
	memory.Mappings, err = memory.Files.Mappings()
	require.NoError(t, err)
	return pages, span.Range{Start: start, End: start + size}, memory
}

// write writes to the pages at some offsets, and returns them.
func write(pages []byte, whole span.Range, offsets ...uint64) (written span.Set) {
	for _, offset := range offsets {
		pages[offset] = 1
		written = written.With(span.Pages(span.Range{Start: whole.Start + offset, End: whole.Start + offset + 1}))
	}
	return written
}

func TestUntouchedPagesAreNotAskedAboutOneByOne(t *testing.T) {
	const size = 16 << 30
	for name, c := range map[string]struct {
		flags   int
		offsets []uint64
	}{
		"untouched":      {unix.MAP_PRIVATE, nil},
		"at either end":  {unix.MAP_PRIVATE, []uint64{0, 100 << 20, size - 70<<20, size - 1}},
		"shared":         {unix.MAP_SHARED, []uint64{5 << 20}},
		"shared, unused": {unix.MAP_SHARED, nil},
	} {
		for kernel, unknown := range map[string]uint64{"this kernel": 0, "before 6.15": isGuard, "before 6.7": isPresent} {
			t.Run(name+"/"+kernel, func(t *testing.T) {
				pages, whole, memory := mapped(t, None, size, c.flags)
				memory.unknownCategories.Store(unknown)
				written := write(pages, whole, c.offsets...)

				require.ElementsMatch(t, written, memory.Touched(whole))
				require.Less(t, memory.entriesRead.Load(), size/arch.PageSize/10)
			})
		}
	}
}

func TestEveryWrittenPageOfASparseMappingIsFound(t *testing.T) {
	const size = 2 * minCounted
	for _, unknown := range []uint64{0, isGuard, isPresent} {
		pages, whole, memory := mapped(t, None, size, unix.MAP_PRIVATE)
		memory.unknownCategories.Store(unknown)
		// Pages that have only been read must not pass for the written ones that smaps counts.
		var offsets []uint64
		for i := range uint64(5 * regionsPerScan) {
			offsets = append(offsets, size/2+2*i*arch.PageSize)
			require.Zero(t, pages[i*arch.PageSize]+pages[size-1-i*arch.PageSize])
		}
		written := write(pages, whole, offsets...)

		require.Equal(t, written, memory.Touched(whole).Within(span.Of(span.Range{Start: written[0].Start, End: whole.End - size/4})))
		odd := span.Range{Start: written[0].Start + 24, End: written[1].End - 8}
		require.Equal(t, written.Within(span.Of(odd)), memory.Touched(odd))
	}
}

func TestCopiedLeavesOutTheFilesOwnPages(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/data")
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	require.NoError(t, file.Truncate(1<<20))
	for _, unknown := range []uint64{0, isGuard, isPresent} {
		pages, whole, memory := mapped(t, int(file.Fd()), 1<<20, unix.MAP_PRIVATE)
		memory.unknownCategories.Store(unknown)
		require.Zero(t, pages[0])
		written := write(pages, whole, 8<<10, 900<<10)

		require.Equal(t, written, memory.Copied(whole))
		require.True(t, memory.Touched(whole).Contains(whole.Start))
	}
}

func TestAMappingWithPagesInSwapIsNotCounted(t *testing.T) {
	const smaps = "40000000-80000000 rw-p 00000000 00:00 0 \nRss:   8 kB\nSwap:  4 kB\nVmFlags: rd wr\n" +
		"80000000-c0000000 rw-p 00000000 00:00 0 \nRss:   12 kB\nSwap:  0 kB\nVmFlags: rd wr\n" +
		"c0000000-100000000 rw-p 00000000 00:00 0 \nRss:   0 kB\n"
	require.Equal(t, map[span.Range]usage{
		{Start: 1 << 30, End: 2 << 30}: {resident: 8 << 10, isElsewhere: true},
		{Start: 2 << 30, End: 3 << 30}: {resident: 12 << 10},
	}, parseUsage(smaps), "the last mapping's text is cut short")
}

func TestFilledHasThePagesThatTheProcessNoLongerMaps(t *testing.T) {
	file, err := os.CreateTemp("/dev/shm", "memtrack-test")
	require.NoError(t, err)
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	require.NoError(t, file.Truncate(16<<20-100))
	pages, whole, memory := mapped(t, int(file.Fd()), 16<<20, unix.MAP_SHARED)
	require.Empty(t, memory.Filled(whole))
	written := write(pages, whole, 0, 5<<20, 16<<20-200)
	require.NoError(t, unix.Madvise(pages, unix.MADV_DONTNEED))

	require.Empty(t, memory.Touched(whole))
	require.Equal(t, written, memory.Filled(whole))
	inner := span.Range{Start: whole.Start + 64, End: whole.End - 1<<20}
	require.Equal(t, written.Within(span.Of(inner)), memory.Filled(inner))
	memory.TID = 0
	require.Equal(t, span.Of(whole), memory.Filled(whole), "where the file cannot be opened")
}

// The kernel keeps a guard page as it keeps one that is in swap, so it stands in for one.
func TestAPageInSwapCountsAsTouched(t *testing.T) {
	const installGuard = 102
	pages, whole, memory := mapped(t, None, 1<<20, unix.MAP_PRIVATE)
	if unix.Madvise(pages[:arch.PageSize], installGuard) != nil {
		testenv.Missing(t, "MADV_GUARD_INSTALL")
	}
	memory.unknownCategories.Store(isGuard)
	require.Equal(t, span.Of(span.Range{Start: whole.Start, End: whole.Start + arch.PageSize}), memory.Touched(whole))
}
