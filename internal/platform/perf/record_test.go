package perf

import (
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/testenv"
)

// preciseRecord follows the order of PERF_RECORD_SAMPLE in linux/perf_event.h, and of the registers in asm/perf_regs.h.
func preciseRecord(mode uint16, address, source uint64) []byte {
	words := []uint64{
		0x401000, 7 | 8<<32, 12345, address, 99, // ip, pid and tid, time, addr, id
		unix.PERF_SAMPLE_REGS_ABI_64, 100, 103, 102, 101, 104, 105, 106, 107, // ax, bx, cx, dx, si, di, bp, sp
		0x401004, 0x246, 108, 109, 110, 111, 112, 113, 114, 115, // ip, flags, r8 to r15
		16, 0x0807060504030201, 0xffff, 8, // the stack's room, its bytes, and how many are filled
		310 | 5<<32, source, // weight, data_src
	}
	header := unix.PERF_RECORD_SAMPLE | uint64(mode)<<32 | uint64(8+8*len(words))<<48
	record, _ := binary.Append(nil, binary.LittleEndian, append([]uint64{header}, words...))
	return record
}

func TestAPreciseRecord(t *testing.T) {
	record := preciseRecord(unix.PERF_RECORD_MISC_USER|unix.PERF_RECORD_MISC_EXACT_IP, 0x5000, store)
	event, ok := decode(record, preciseFields)
	require.True(t, ok)
	require.Equal(t, Event{Kind: Precise, PID: 7, TID: 8, Time: 12345, PC: 0x401000, Address: 0x5000, id: 99, Sample: &Sample{
		Registers: arch.Registers{
			General: [16]uint64{100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115},
			PC:      0x401004, Flags: 0x246,
		},
		Stack: []byte{1, 2, 3, 4, 5, 6, 7, 8}, Source: store, Latency: 310,
	}}, event)

	useless := [][]byte{
		preciseRecord(unix.PERF_RECORD_MISC_KERNEL, 0x5000, load),
		preciseRecord(unix.PERF_RECORD_MISC_USER, 0, load),
		preciseRecord(unix.PERF_RECORD_MISC_USER, 0x5000, unix.PERF_MEM_OP_NA),
	}
	for length := range len(record) {
		useless = append(useless, record[:length])
	}
	for _, record := range useless {
		_, ok := decode(record, preciseFields)
		require.False(t, ok, "%x", record)
	}
}

// The kernel gives any event the fields of a precise one, so page faults show its true layout on a machine with no counters.
func TestTheKernelLaysAPreciseRecordOutAsItIsRead(t *testing.T) {
	testenv.PerfEvents(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	event := software(unix.PERF_COUNT_SW_PAGE_FAULTS, 1)
	event.Sample_type, event.Sample_regs_user, event.Sample_stack_user = preciseFields, arch.PerfRegisterMask, topOfStack
	descriptor, err := open(event, unix.Gettid(), -1, -1)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Close(descriptor)) }()
	page := os.Getpagesize()
	shared, err := unix.Mmap(descriptor, 0, 33*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	fresh, err := unix.Mmap(-1, 0, page, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	fresh[40] = 1
	require.NoError(t, unix.IoctlSetInt(descriptor, unix.PERF_EVENT_IOC_DISABLE, 0))

	touched := uint64(uintptr(unsafe.Pointer(&fresh[40])))
	records := shared[page:][:(*unix.PerfEventMmapPage)(unsafe.Pointer(&shared[0])).Data_head]
	for len(records) > 0 {
		length := binary.LittleEndian.Uint16(records[6:])
		c, e := cursor{data: records[headerBytes:length]}, Event{}
		c.sample(&e, preciseFields)
		if e.Address == touched {
			require.Equal(t, cursor{data: []byte{}}, c, "all of the record is read, and no more")
			require.Equal(t, []int{os.Getpid(), unix.Gettid()}, []int{int(e.PID), int(e.TID)})
			require.Equal(t, t.Name(), runtime.FuncForPC(uintptr(e.PC)).Name()[len("memtrack/internal/platform/perf."):])
			require.Equal(t, e.PC, e.Registers.PC)
			general := e.Registers.General[:]
			require.True(t, slices.Contains(general, touched-40) || slices.Contains(general, touched))
			require.Len(t, e.Stack, topOfStack)
			require.Equal(t, uint64(unix.PERF_MEM_OP_NA), e.Source.operation())
			require.Equal(t, Hardware{}, e.Source.Decode())
			return
		}
		records = records[length:]
	}
	t.Fatal("no record of the fault")
}

func TestARecordMayWrapAroundItsRing(t *testing.T) {
	record := preciseRecord(unix.PERF_RECORD_MISC_USER, 0x5000, load)
	want, _ := decode(record, preciseFields)
	const size = 512
	for tail := uint64(size); tail < 2*size; tail += 8 {
		r := ring{control: &unix.PerfEventMmapPage{Data_tail: tail, Data_head: tail + uint64(len(record))}, data: make([]byte, size), fields: preciseFields}
		copy(r.data, record[copy(r.data[tail%size:], record):])
		var got []Event
		r.read(func(e Event) { got = append(got, e) })
		require.Equal(t, []Event{want}, got)
		require.Equal(t, r.control.Data_head, r.control.Data_tail)
	}
}
