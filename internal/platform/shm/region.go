package shm

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"memtrack/wire"
)

// systemVSlots keeps a System V segment to 160 MiB, because a program has to map all of it for a moment.
const systemVSlots = 256

// A Region is the memory of one executable image and its forks. It lasts until its last open slot is closed.
type Region struct {
	*Segment
	// Slots is how many there are.
	Slots  int
	mapped []byte
	header *wire.Region

	mu   sync.Mutex // Guards open.
	open map[uint32]bool
}

// A Slot is a ring, and in a process's first slot that process's control words and window.
type Slot struct {
	*wire.Slot
	Index  uint32
	family *Region
	memory []byte
}

// NewRegion returns the first slot of a new family, whose memory has the given name in a program's maps.
func NewRegion(name string, systemV bool, owner uint32) (*Slot, error) {
	f := &Region{Slots: wire.MaxSlots, open: map[uint32]bool{0: true}}
	segment, err := newSegment(name, Offset(wire.MaxSlots), systemV)
	if errors.Is(err, errNeedsSystemV) {
		f.Slots = systemVSlots
		segment, err = newSystemV(Offset(systemVSlots), 0o600, owner)
	}
	if err != nil {
		return nil, err
	}
	if f.mapped, err = segment.mapPart(0, Offset(1)); err != nil {
		segment.close()
		return nil, err
	}
	f.Segment, f.header = segment, (*wire.Region)(unsafe.Pointer(&f.mapped[0]))
	f.header.Taken[0] = 1
	return f.slot(0, f.mapped[Offset(0):]), nil
}

// Offset returns where a slot lies in its family's memory.
func Offset(index uint32) int { return wire.RegionHeaderBytes + int(index)*wire.SlotBytes }

func (f *Region) slot(index uint32, memory []byte) *Slot {
	return &Slot{Slot: (*wire.Slot)(unsafe.Pointer(&memory[0])), Index: index, family: f, memory: memory}
}

// Region returns the family that the slot belongs to.
func (s *Slot) Region() *Region { return s.family }

// Open maps a slot that a program has named. The caller must hold another of the family's slots open.
func (f *Region) Open(index uint32) (*Slot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if int(index) >= f.Slots || f.open[index] {
		return nil, fmt.Errorf("%w: slot %d is in use or does not exist", wire.ErrCorrupt, index)
	}
	memory, err := f.mapPart(Offset(index), wire.SlotBytes)
	if err != nil {
		return nil, err
	}
	f.open[index] = true
	return f.slot(index, memory), nil
}

// Close lets go of the slot. With reuse, which is safe once no program can write to it, another may take it.
func (s *Slot) Close(reuse bool) {
	f := s.family
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.open, s.Index)
	if len(f.open) > 0 && reuse && discard(s.memory) == nil {
		atomic.AndUint64(&f.header.Taken[s.Index/64], ^(1 << (s.Index % 64)))
	}
	if &s.memory[0] != &f.mapped[Offset(0)] {
		f.unmapPart(s.memory)
	}
	if len(f.open) == 0 {
		f.unmapPart(f.mapped)
		f.close()
	}
}

// Words returns the ring's contents.
func (s *Slot) Words() *[wire.RingWords]uint64 {
	return (*[wire.RingWords]uint64)(unsafe.Pointer(&s.memory[wire.Page]))
}

// Window returns the memory through which a program copies its own.
func (s *Slot) Window() []byte { return s.memory[wire.Page+wire.RingBytes:] }

// Trim frees the ring's pages outside its writer's lease, so that a thread that was once busy does not keep them.
func (s *Slot) Trim(tail uint64) {
	const pageWords = wire.Page / 8
	atomic.StoreUint32(&s.Ring.Trimming, 1) // Pairs with try_lease.
	defer atomic.StoreUint32(&s.Ring.Trimming, 0)
	leaseEnd := max(atomic.LoadUint64(&s.Ring.LeaseEnd), tail)
	if leaseEnd-tail > wire.RingWords {
		return
	}
	for from, to := (leaseEnd+pageWords-1)/pageWords*pageWords, tail/pageWords*pageWords+wire.RingWords; from < to; {
		words := min(to-from, wire.RingWords-from%wire.RingWords)
		_ = discard(s.memory[wire.Page+from%wire.RingWords*8:][:words*8])
		from += words
	}
}
