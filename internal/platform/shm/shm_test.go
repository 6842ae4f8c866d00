package shm_test

import (
	"bytes"
	"os"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

func inBothForms(t *testing.T, test func(t *testing.T, systemV bool)) {
	t.Run("memfd", func(t *testing.T) { test(t, false) })
	t.Run("System V", func(t *testing.T) { test(t, true) })
}

func newRegion(t *testing.T, systemV bool) *shm.Slot {
	first, err := shm.NewRegion(systemV, uint32(os.Geteuid()))
	require.NoError(t, err)
	require.Equal(t, systemV, first.Region().Descriptor < 0)
	return first
}

// attach maps the start of a segment once more, as a program does.
func attach(t *testing.T, segment *shm.Segment, size, protection int) []byte {
	if segment.Descriptor < 0 {
		memory, err := unix.SysvShmAttach(segment.ID, 0, 0)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, unix.SysvShmDetach(memory)) })
		return memory
	}
	memory, err := unix.Mmap(segment.Descriptor, 0, size, protection, unix.MAP_SHARED)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	return memory
}

// mappingOf returns this process's mapping that holds a slot, or nil.
func mappingOf(t *testing.T, slot *shm.Slot) *proc.Mapping {
	text, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	mappings, err := proc.ParseMaps(text)
	require.NoError(t, err)
	if m := proc.Find(mappings, uint64(uintptr(unsafe.Pointer(slot.Slot)))); m != nil && m.Shared {
		return m
	}
	return nil
}

func TestASlotIsSharedAndComesBackBlank(t *testing.T) {
	inBothForms(t, func(t *testing.T, systemV bool) {
		first := newRegion(t, systemV)
		defer first.Close(false)
		region := first.Region()
		program := attach(t, region.Segment, shm.Offset(2), unix.PROT_READ|unix.PROT_WRITE)
		taken := &(*wire.Region)(unsafe.Pointer(&program[0])).Taken[0]
		ring := program[shm.Offset(1)+wire.Page:]
		require.EqualValues(t, 0b01, *taken)

		*taken |= 0b10
		ring[0] = 42
		copy(ring[wire.RingBytes:], "window")
		second, err := region.Open(1)
		require.NoError(t, err)
		require.EqualValues(t, 42, second.Words()[0])
		require.True(t, bytes.HasPrefix(second.Window(), []byte("window")))

		second.Close(false)
		require.EqualValues(t, 0b11, *taken, "a program may still write to it")
		require.EqualValues(t, 42, ring[0])

		second, err = region.Open(1)
		require.NoError(t, err)
		second.Close(true)
		require.EqualValues(t, 0b01, *taken)
		require.Zero(t, ring[0])
	})
}

func TestOpenRefusesASlotThatIsOpenOrMissing(t *testing.T) {
	inBothForms(t, func(t *testing.T, systemV bool) {
		first := newRegion(t, systemV)
		defer first.Close(false)
		for _, index := range []int{0, first.Region().Slots} {
			_, err := first.Region().Open(uint32(index))
			require.ErrorIs(t, err, wire.ErrCorrupt)
		}
	})
}

func TestARegionLastsUntilItsLastSlotIsClosed(t *testing.T) {
	inBothForms(t, func(t *testing.T, systemV bool) {
		first := newRegion(t, systemV)
		region := first.Region()
		last, err := region.Open(uint32(region.Slots - 1))
		require.NoError(t, err)
		first.Close(true)
		require.Equal(t, region.Inode(), mappingOf(t, last).Inode)
		last.Close(true)
		require.Nil(t, mappingOf(t, first))
		require.Nil(t, mappingOf(t, last))
	})
}

func TestAProgramCannotResizeARegion(t *testing.T) {
	first := newRegion(t, false)
	defer first.Close(false)
	require.ErrorIs(t, unix.Ftruncate(first.Region().Descriptor, 0), unix.EPERM)
}

func TestTrimSparesThePagesOfTheLease(t *testing.T) {
	page, lap := arch.PageSize/8, uint64(wire.RingWords)
	first := newRegion(t, false)
	defer first.Close(false)
	for name, tc := range map[string]struct{ tail, leaseEnd, keptWords uint64 }{
		"a lease inside a page":      {page + 1, page + 2, page},
		"a lease over two pages":     {3*lap + page - 1, 3*lap + page + 1, 2 * page},
		"unread words that wrap":     {lap - 1, lap + 1, 2 * page},
		"a lease that has been read": {2 * page, page, 0},
		"a corrupt lease":            {0, lap + 1, lap},
	} {
		words := first.Words()
		for i := range words {
			words[i] = 1
		}
		first.Ring.LeaseEnd = tc.leaseEnd
		first.Trim(tc.tail)
		var kept uint64
		for _, word := range words {
			kept += word
		}
		require.Equal(t, tc.keptWords, kept, name)
		for at := tc.tail; at < tc.leaseEnd; at++ {
			require.EqualValues(t, 1, words[at%lap], name)
		}
		require.Zero(t, first.Ring.Trimming, name)
	}
}

// A lost wake-up makes this test hang.
func TestRingWakesAWaiterOnAnotherMapping(t *testing.T) {
	first := newRegion(t, false)
	defer first.Close(false)
	program := attach(t, first.Region().Segment, shm.Offset(1), unix.PROT_READ)
	theirs, ours := &(*wire.Slot)(unsafe.Pointer(&program[shm.Offset(0)])).Ring.Waiting, &first.Ring.Waiting
	shm.Wait(theirs, 1, 0) // The word has another value.
	woken := make(chan struct{})
	go func() {
		defer close(woken)
		for atomic.LoadUint32(theirs) == 0 {
			shm.Wait(theirs, 0, 0)
		}
	}()
	shm.Wait(ours, 0, 10*time.Millisecond)
	shm.Ring(ours)
	<-woken
}

func TestHeartbeat(t *testing.T) {
	inBothForms(t, func(t *testing.T, systemV bool) {
		heartbeat := shm.NewHeartbeat("test")
		segment, err := heartbeat.Segment(systemV)
		require.NoError(t, err)
		again, err := heartbeat.Segment(systemV)
		require.NoError(t, err)
		require.Same(t, segment, again)
		page := (*wire.Heartbeat)(unsafe.Pointer(&attach(t, segment, wire.Page, unix.PROT_READ)[0]))

		heartbeat.Beat()
		require.EqualValues(t, 1, page.Beats)
		stop := heartbeat.KeepBeating()
		for atomic.LoadUint32(&page.Beats) == 1 || atomic.LoadUint32(&page.Owner) == 0 {
			time.Sleep(time.Millisecond)
		}
		stop()
		require.Contains(t, proc.Threads(os.Getpid()), int(page.Owner))

		require.Zero(t, page.Closed)
		heartbeat.Close(wire.ClosedAtEnd)
		require.EqualValues(t, 1, page.Closed)
	})
}
