package shm

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/internal/platform/arch"
	"memtrack/wire"
)

// RegionName is the name of a shared region in a program's memory map.
const RegionName = "memtrack-rings"

// systemVSlots keeps a System V segment to 160 MiB, because a program has to map all of it for a moment.
const systemVSlots = 256

// A Region is the memory that a process and its forks share with the collector, until they exec. It lasts until its
// last open slot is closed.
type Region struct {
	*Segment
	// Slots is the number of slots.
	Slots  int
	mapped []byte
	header *wire.Region

	mu   sync.Mutex // Guards open and tables.
	open map[uint32]bool
	// tables tells which young tables have been taken.
	tables []bool
}

// A Slot holds one ring. A process's first slot also holds that process's control words and its window.
type Slot struct {
	*wire.Slot
	Index  uint32
	region *Region
	memory []byte
}

// NewRegion returns the first slot of a new region.
func NewRegion(systemV bool, owner uint32) (*Slot, error) {
	r := &Region{Slots: wire.MaxSlots, open: map[uint32]bool{0: true}}
	segment, err := newSegment(RegionName, tableOffset(wire.YoungTables), systemV)
	if errors.Is(err, errNeedsSystemV) {
		r.Slots = systemVSlots
		segment, err = newSystemV(Offset(systemVSlots), 0o600, owner)
	}
	if err != nil {
		return nil, err
	}
	r.mapped, err = segment.mapPart(0, Offset(1))
	if err != nil {
		segment.close()
		return nil, err
	}
	r.Segment, r.header = segment, (*wire.Region)(unsafe.Pointer(&r.mapped[0]))
	r.header.Taken[0] = 1
	return r.slot(0, r.mapped[Offset(0):]), nil
}

// Offset returns where a slot lies in its region's memory.
func Offset(index uint32) int { return wire.RegionHeaderBytes + int(index)*wire.SlotBytes }

func (r *Region) slot(index uint32, memory []byte) *Slot {
	return &Slot{Slot: (*wire.Slot)(unsafe.Pointer(&memory[0])), Index: index, region: r, memory: memory}
}

// Region returns the region that the slot belongs to.
func (s *Slot) Region() *Region { return s.region }

// Open maps a slot that a program has announced. The caller must hold another of the region's slots open.
func (r *Region) Open(index uint32) (*Slot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if int(index) >= r.Slots || r.open[index] {
		return nil, fmt.Errorf("%w: slot %d is in use or does not exist", wire.ErrCorrupt, index)
	}
	memory, err := r.mapPart(Offset(index), wire.SlotBytes)
	if err != nil {
		return nil, err
	}
	r.open[index] = true
	return r.slot(index, memory), nil
}

// Close unmaps the slot. With reuse, it also clears the slot and lets a program take it again, which is safe only once
// no program can write to it.
func (s *Slot) Close(reuse bool) {
	r := s.region
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, s.Index)
	if len(r.open) > 0 && reuse {
		// gVisor cannot discard shared pages.
		if discard(s.memory) != nil {
			clear(s.memory)
		}
		atomic.AndUint64(&r.header.Taken[s.Index/64], ^(1 << (s.Index % 64)))
	}
	if &s.memory[0] != &r.mapped[Offset(0)] {
		r.unmapPart(s.memory)
	}
	if len(r.open) == 0 {
		r.unmapPart(r.mapped)
		r.close()
	}
}

// Words returns the ring's contents.
func (s *Slot) Words() *[wire.RingWords]uint64 {
	return (*[wire.RingWords]uint64)(unsafe.Pointer(&s.memory[wire.Page]))
}

// Window returns the buffer through which a program copies out its memory if the collector cannot read that directly.
func (s *Slot) Window() []byte { return s.memory[wire.Page+wire.RingBytes:] }

// Trim frees the pages of an idle ring, so that a thread that was once busy does not keep them. It spares the words
// from tail, the reader's position, to the end of the writer's lease.
func (s *Slot) Trim(tail uint64) {
	// The writer stores LeaseEnd and then loads Trimming, so one side or the other sees the conflict.
	atomic.StoreUint32(&s.Ring.Trimming, 1)
	defer atomic.StoreUint32(&s.Ring.Trimming, 0)
	leaseEnd := max(atomic.LoadUint64(&s.Ring.LeaseEnd), tail)
	if leaseEnd-tail > wire.RingWords {
		return
	}
	for from, to := leaseEnd, tail+wire.RingWords; from < to; {
		words := min(to-from, wire.RingWords-from%wire.RingWords)
		discardWholePages(s.memory[wire.Page+from%wire.RingWords*8:][:words*8])
		from += words
	}
}

// discardWholePages discards the kernel's pages that lie wholly within some memory.
func discardWholePages(memory []byte) {
	start := -uint64(uintptr(unsafe.Pointer(&memory[0]))) % arch.PageSize
	if size := uint64(len(memory)); size >= start+arch.PageSize {
		_ = discard(memory[start:][:(size-start)&^(arch.PageSize-1)])
	}
}
