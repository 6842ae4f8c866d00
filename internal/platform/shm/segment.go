// Package shm provides the memory that the collector shares with programs, and the futexes in it.
package shm

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/sleep"
)

// A Segment is sparse shared memory. It is a memfd, or else System V memory if the program cannot receive a descriptor,
// or the collector's file size limit or sandbox forbids a memfd.
type Segment struct {
	// Descriptor is -1 for System V memory, and ID is -1 for a memfd.
	Descriptor, ID int
	// whole is a System V segment's only mapping.
	whole []byte
}

func newSegment(name string, size int, systemV bool) (*Segment, error) {
	var limit unix.Rlimit
	if systemV || unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < uint64(size) {
		return nil, errNeedsSystemV
	}
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOSYS) {
		return nil, errNeedsSystemV
	}
	if err != nil {
		return nil, fmt.Errorf("create shared memory: %w", err)
	}
	segment := &Segment{Descriptor: fd, ID: -1}
	err = unix.Ftruncate(fd, int64(size))
	if err == nil {
		// A program that shrank it would crash the collector.
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	if err != nil {
		segment.close()
		return nil, fmt.Errorf("size shared memory: %w", err)
	}
	return segment, nil
}

var errNeedsSystemV = errors.New("a memfd cannot be used")

// newSystemV makes a segment that a user can attach with the given permissions. It vanishes with its last mapping.
func newSystemV(size int, mode int, owner uint32) (*Segment, error) {
	const noReserve = 0o10000
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|noReserve|mode)
	if err != nil {
		return nil, fmt.Errorf("create System V shared memory: %w", err)
	}
	defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
	whole, err := unix.SysvShmAttach(id, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("attach System V shared memory: %w", err)
	}
	_, _ = unix.SysvShmCtl(id, unix.IPC_SET, &unix.SysvShmDesc{Perm: unix.SysvIpcPerm{Uid: owner, Mode: uint32(mode)}})
	return &Segment{Descriptor: -1, ID: id, whole: whole}, nil
}

// Inode returns the number by which /proc/PID/maps shows the segment.
func (s *Segment) Inode() uint64 {
	var stat unix.Stat_t
	if s.whole != nil || unix.Fstat(s.Descriptor, &stat) != nil {
		return uint64(s.ID)
	}
	return stat.Ino
}

func (s *Segment) mapPart(offset, size int) ([]byte, error) {
	if s.whole != nil {
		return s.whole[offset:][:size], nil
	}
	const readWrite = unix.PROT_READ | unix.PROT_WRITE
	start, err := unix.MmapPtr(s.Descriptor, int64(offset), nil, uintptr(size), readWrite, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map shared memory: %w", err)
	}
	return unsafe.Slice((*byte)(start), size), nil
}

func (s *Segment) unmapPart(part []byte) {
	if s.whole == nil {
		_ = unix.MunmapPtr(unsafe.Pointer(&part[0]), uintptr(len(part)))
	}
}

func (s *Segment) close() {
	if s.whole != nil {
		_ = unix.SysvShmDetach(s.whole)
	} else {
		_ = unix.Close(s.Descriptor)
	}
}

// discard gives pages back to the kernel. They read as zeros afterwards, in every process.
func discard(pages []byte) error { return unix.Madvise(pages, unix.MADV_REMOVE) }

// Wait sleeps while the word has the expected value, for at most the timeout unless that is 0. It may return early.
func Wait(word *uint32, expected uint32, timeout time.Duration) {
	const futexWait = 0
	if atomic.LoadUint32(word) != expected {
		return
	}
	var limit *unix.Timespec
	if timeout > 0 {
		limit = new(unix.NsecToTimespec(int64(timeout)))
	}
	_, _ = sleep.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(expected),
		uintptr(unsafe.Pointer(limit)), 0)
}

// Wake wakes all who wait on the word.
func Wake(word *uint32) {
	const futexWake = 1
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

// Ring increments a futex word and wakes all who wait on it.
func Ring(doorbell *uint32) {
	atomic.AddUint32(doorbell, 1)
	Wake(doorbell)
}
