// Package perf samples the memory accesses of other processes through perf_event_open.
//
// One set of events is opened on the root of a process tree, and every thread and child inherits it, so none can start
// unseen and the cost in descriptors and locked memory does not grow with the tree. A [Session] sorts what they all
// write into one [Feed] per executable image.
package perf

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"
)

// A Kind is a sort of event.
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

// An Event is one record of the kernel's.
type Event struct {
	Kind     Kind
	PID, TID int32
	// Time is CLOCK_MONOTONIC, in nanoseconds.
	Time        uint64
	PC, Address uint64
	// Sample is set for a Tick and a Precise.
	*Sample
	// id names the opened event that this one's descends from. For lost, it is how many records were.
	id uint64
}

// The places of two of a Sample's registers.
const (
	SP = 4
	BP = 5
)

// A Sample is the state of a thread.
type Sample struct {
	// Registers are in the order in which instructions number them. They and Flags are those before the instruction at Next.
	Registers   [16]uint64
	Flags, Next uint64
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

	// userRegisters asks for ax, bx, cx, dx, si, di, bp, sp, ip, flags, and r8 to r15.
	userRegisters = 0x3ff | 0xff<<16
)

// A cursor yields zeros past the end, and remembers that it did.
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

// decode reads a whole record of a ring whose samples have those fields. It returns false for one that is of no use.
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
		if e.Kind = forked; kind == unix.PERF_RECORD_EXIT {
			e.Kind = exited
		}
		e.PID, _ = c.pair()
		e.TID, _ = c.pair()
	default:
		return e, false
	}
	// Such a record ends in the time and the id.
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
	if e.id = c.word(); fields == faultFields {
		e.Kind = Fault
		return true
	}
	if c.word() != unix.PERF_SAMPLE_REGS_ABI_64 {
		return false
	}
	e.Sample = new(Sample)
	r := &e.Registers
	for _, register := range [...]*uint64{&r[0], &r[3], &r[1], &r[2], &r[6], &r[7], &r[5], &r[4], &e.Next, &e.Flags} {
		*register = c.word()
	}
	for i := range bits.OnesCount(userRegisters >> 16) {
		r[8+i] = c.word()
	}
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
	// IBS samples every sort of operation.
	return e.Address != 0 && e.Source.IsAccess()
}
