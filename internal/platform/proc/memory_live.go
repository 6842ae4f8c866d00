package proc

import (
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// Memory is the AddressSpace of a live process. Reading it costs the process no memory: pages that it shares with a
// fork stay shared, and untouched ones stay untouched.
type Memory struct {
	Files Files
	// TID is a living thread of the process, or 0.
	TID int
	// Mappings may be nil. With them, Read knows which pages are blank without touching them.
	Mappings []Mapping
	// Fallback, if set, reads when the mem file is not open. It returns an [UnreadableError] for a bad address.
	Fallback func(buffer []byte, address uint64) error

	// refused is set once process_vm_readv has failed for any reason but a bad address.
	refused atomic.Bool
	// unknownCategories has the categories of pages that PAGEMAP_SCAN has refused.
	unknownCategories atomic.Uint64
	vacancies         vacancies
	// entriesRead counts the entries of pagemap that have been read one by one.
	entriesRead atomic.Uint64
}

// An UnreadableError is the first address that could not be read from a process that is alive.
type UnreadableError uint64

func (e UnreadableError) Error() string {
	return fmt.Sprintf("cannot read its memory at %#x", uint64(e))
}

// A way is how a page is best read.
type way int

const (
	// byFile is slow, but leaves a copy-on-write page shared. It also reads pages that have been made inaccessible.
	byFile way = iota
	// byPinning is process_vm_readv, which first gives the process a copy of its own of each page that it shares.
	byPinning
	// notAtAll is for a page that is known to be blank.
	notAtAll
)

// Read fills the buffer, or fails. A guard region reads as zeros.
func (m *Memory) Read(buffer []byte, address uint64) error {
	var space [64]uint64
	for len(buffer) > 0 {
		var entries []uint64
		// For less, asking about the pages would cost more than it can save.
		if uint64(len(buffer)) > arch.PageSize {
			entries = m.entries(space[:], span.Range{Start: address, End: address + uint64(len(buffer))})
		}
		if len(entries) == 0 {
			return m.readRun(buffer, address, byFile)
		}
		for len(entries) > 0 {
			how, end := m.wayFor(entries[0], address), nextPage(address)
			for entries = entries[1:]; len(entries) > 0 && m.wayFor(entries[0], end) == how; entries = entries[1:] {
				end += arch.PageSize
			}
			length := min(end-address, uint64(len(buffer)))
			if err := m.readRun(buffer[:length], address, how); err != nil {
				return err
			}
			buffer, address = buffer[length:], end
		}
	}
	return nil
}

func nextPage(address uint64) uint64 { return address&^(arch.PageSize-1) + arch.PageSize }

// wayFor chooses by a page's entry in pagemap.
func (m *Memory) wayFor(entry, address uint64) way {
	switch {
	case entry&pageGuard != 0:
		return notAtAll
	case entry&pagePresent != 0 && entry&(pageExclusive|pageOfFile) != 0:
		return byPinning
	case entry&(pagePresent|pageSwapped) == 0:
		if mapping := Find(m.Mappings, address); mapping != nil && mapping.IsZeroFilled() {
			return notAtAll
		}
	}
	return byFile
}

func (m *Memory) readRun(buffer []byte, address uint64, how way) error {
	if how == notAtAll {
		clear(buffer)
		return nil
	}
	if how == byPinning && m.pin(buffer, address) == nil {
		return nil
	}
	for len(buffer) > 0 {
		err := m.copy(buffer, address)
		bad, isBad := errors.AsType[UnreadableError](err)
		if !isBad || !m.isGuard(uint64(bad)) {
			return err
		}
		end := min(nextPage(uint64(bad))-address, uint64(len(buffer)))
		clear(buffer[min(uint64(bad)-address, end):end])
		buffer, address = buffer[end:], address+end
	}
	return nil
}

// isGuard reports whether a page that could not be read is in a guard region, which MADV_GUARD_INSTALL makes inside a
// mapping. Only some kernels mark those in pagemap. But the program cannot read such a page of a readable mapping
// either, so it holds nothing of the program's.
func (m *Memory) isGuard(address uint64) bool {
	entries := m.entries(make([]uint64, 1), span.Range{Start: address, End: address + 1})
	if len(entries) == 1 && entries[0]&(pageGuard|pagePresent) != 0 {
		return entries[0]&pageGuard != 0
	}
	// A shared mapping may be of a device, whose memory only the program itself can read.
	readByProgram := m.Files.Mem == None && m.Fallback != nil
	mapping := Find(m.Mappings, address)
	return mapping != nil && mapping.Readable && (!mapping.Shared || readByProgram)
}

// copy reads by the gentlest means that there is.
func (m *Memory) copy(buffer []byte, address uint64) error {
	switch {
	case m.Files.Mem != None:
		return m.readFile(buffer, address)
	case m.Fallback != nil:
		return m.Fallback(buffer, address)
	}
	return m.pin(buffer, address)
}

func (m *Memory) readFile(buffer []byte, address uint64) error {
	for len(buffer) > 0 {
		n, err := unix.Pread(m.Files.Mem, buffer, int64(address))
		switch {
		case n > 0:
			buffer, address = buffer[n:], address+uint64(n)
		case errors.Is(err, unix.EIO), errors.Is(err, unix.EFAULT):
			return UnreadableError(address)
		case !errors.Is(err, unix.EINTR):
			return errNoAccess(address)
		}
	}
	return nil
}

func (m *Memory) pin(buffer []byte, address uint64) error {
	if m.TID <= 0 || m.refused.Load() {
		return errNoAccess(address)
	}
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	n, err := unix.ProcessVMReadv(m.TID, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
	switch {
	case err != nil && !errors.Is(err, unix.EFAULT):
		m.refused.Store(true)
		return errNoAccess(address)
	case n < len(buffer):
		return UnreadableError(address + uint64(max(n, 0)))
	}
	return nil
}

// errNoAccess is for a failure that says nothing about the address, as when the process has ended.
func errNoAccess(address uint64) error { return errors.New(UnreadableError(address).Error()) }
