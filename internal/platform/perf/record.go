// Package perf samples the memory accesses of other processes through perf_event_open.
//
// One set of events is opened on the root of a process tree, and every thread and child inherits it. So none can start
// unsampled, and the cost in descriptors and locked memory does not grow with the tree. A [Session] sorts their records
// into one [Feed] for each process, and starts a new feed when a process calls exec.
package perf

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

// A Kind says what an event reports.
type Kind uint8

// The kinds of event. A feed has only the first four.
const (
	Tick    Kind = iota // The timer interrupted the thread before the instruction at PC.
	Precise             // The instruction at PC accessed Address.
	Fault               // The instruction at PC caused a page fault at Address.
	Mapped              // The process mapped code.
	forked
	execed
	exited
	lost
)

// An Event is one record from the kernel.
type Event struct {
	Kind     Kind
	PID, TID int32
	// Time is CLOCK_MONOTONIC, in nanoseconds.
	Time        uint64
	PC, Address uint64
	// Sample is set for a Tick and a Precise.
	*Sample
	// id identifies the opened event that wrote the record, or from which the writer was inherited. For lost, it is the
	// number of records lost.
	id uint64
}

// A Sample is the state of a thread.
type Sample struct {
	// Registers are from the moment of the interrupt, which for a Precise comes after the access.
	Registers arch.Registers
	// Stack is a copy of the memory from the stack pointer up.
	Stack []byte
	// Source and Latency, in cycles, are set for a Precise.
	Source  DataSource
	Latency uint64
}

const (
	headerBytes = 8
	// Every event of a ring has one of these sample types.
	commonFields  = unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ID
	faultFields   = commonFields | unix.PERF_SAMPLE_ADDR
	tickFields    = commonFields | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	preciseFields = tickFields | unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_WEIGHT | unix.PERF_SAMPLE_DATA_SRC
)

// A cursor reads a record. Past the end it returns zeros, and sets short.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) bytes(count uint64) []byte {
	if count > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:count]
	c.data = c.data[count:]
	return taken
}

func (c *cursor) word() uint64 {
	if raw := c.bytes(8); raw != nil {
		return binary.LittleEndian.Uint64(raw)
	}
	return 0
}

func (c *cursor) pair() (low, high int32) {
	word := c.word()
	return int32(word), int32(word >> 32)
}

// decode reads one record from a ring whose samples have those fields. It returns false for a record to be ignored.
func decode(record []byte, fields uint64) (e Event, ok bool) {
	c := cursor{data: record}
	header := c.word()
	kind, misc := uint32(header), uint16(header>>32)
	switch {
	case kind == unix.PERF_RECORD_SAMPLE:
		ok = c.sample(&e, fields) && misc&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_USER
		return e, ok && !c.short
	case kind == unix.PERF_RECORD_LOST:
		c.word()
		e.Kind, e.id = lost, c.word()
	case kind == unix.PERF_RECORD_MMAP:
		e.Kind = Mapped
		e.PID, e.TID = c.pair()
	case kind == unix.PERF_RECORD_COMM && misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0:
		e.Kind = execed
		e.PID, e.TID = c.pair()
	case kind == unix.PERF_RECORD_FORK, kind == unix.PERF_RECORD_EXIT:
		e.Kind = forked
		if kind == unix.PERF_RECORD_EXIT {
			e.Kind = exited
		}
		e.PID, _ = c.pair()
		e.TID, _ = c.pair()
	default:
		return e, false
	}
	// Every record other than a sample ends with the time and the id.
	c.bytes(uint64(len(c.data) - 16))
	e.Time = c.word()
	return e, !c.short
}

func (c *cursor) sample(e *Event, fields uint64) bool {
	e.PC = c.word()
	e.PID, e.TID = c.pair()
	e.Time = c.word()
	if fields&unix.PERF_SAMPLE_ADDR != 0 {
		e.Address = c.word()
	}
	e.id = c.word()
	if fields == faultFields {
		e.Kind = Fault
		return true
	}
	if c.word() != unix.PERF_SAMPLE_REGS_ABI_64 {
		return false
	}
	e.Sample = new(Sample)
	e.Registers.ReadPerf(c.word)
	if room := c.word(); room > 0 {
		stack := c.bytes(room)
		e.Stack = slices.Clone(stack[:min(c.word(), uint64(len(stack)))])
	}
	if fields == tickFields {
		e.Kind = Tick
		return true
	}
	// Some processors put other measures in the weight's upper half.
	e.Kind, e.Latency, e.Source = Precise, uint64(uint32(c.word())), DataSource(c.word())
	// IBS also samples operations that access no memory.
	return e.Address != 0 && e.Source.IsAccess()
}
