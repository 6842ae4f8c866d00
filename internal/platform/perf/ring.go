package perf

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ring receives the records of one CPU. It belongs to a dummy event on the collector itself, so that it outlives
// every sampled process.
type ring struct {
	descriptor int
	memory     []byte
	control    *unix.PerfEventMmapPage
	data       []byte
	fields     uint64
	// joined holds a record that wraps around the end.
	joined []byte
}

func openRing(cpu, bytes int, fields uint64) (*ring, error) {
	attributes := software(unix.PERF_COUNT_SW_DUMMY, 0)
	attributes.Bits |= unix.PerfBitWatermark
	attributes.Wakeup = uint32(bytes / 4)
	descriptor, err := open(attributes, os.Getpid(), cpu, -1)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	memory, err := unix.Mmap(descriptor, 0, page+bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		_ = unix.Close(descriptor)
		return nil, errLockedMemory
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	return &ring{descriptor: descriptor, memory: memory, control: control, data: memory[page:], fields: fields}, nil
}

// read calls take for each event in the ring, and then gives their space back to the kernel.
func (r *ring) read(take func(Event)) {
	head, tail, size := atomic.LoadUint64(&r.control.Data_head), r.control.Data_tail, uint64(len(r.data))
	if head == tail {
		return
	}
	for tail < head {
		at := tail % size
		length := uint64(binary.LittleEndian.Uint16(r.data[at+6:]))
		if length < headerBytes || length > head-tail {
			break
		}
		record := r.data[at:min(at+length, size)]
		if rest := length - uint64(len(record)); rest > 0 {
			r.joined = append(append(r.joined[:0], record...), r.data[:rest]...)
			record = r.joined
		}
		if event, ok := decode(record, r.fields); ok {
			take(event)
		}
		tail += length
	}
	atomic.StoreUint64(&r.control.Data_tail, head)
}

func (r *ring) close() {
	_ = unix.Munmap(r.memory)
	_ = unix.Close(r.descriptor)
}
