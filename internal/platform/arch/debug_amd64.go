package arch

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Watchpoints is how many addresses the processor can watch at once.
const Watchpoints = 4

// BreakInstruction raises SIGTRAP. It is no longer than any instruction that it may replace.
var BreakInstruction = [...]byte{0xcc}

// BreakAddress returns the address of the [BreakInstruction] that stopped a thread at pc.
func BreakAddress(pc uint64) uint64 { return pc - uint64(len(BreakInstruction)) }

// SyscallLength is the size of the instruction that makes a system call.
const SyscallLength = 2

// IsSyscallInstruction reports whether code starts with a system call.
func IsSyscallInstruction(code []byte) bool { return bytes.HasPrefix(code, []byte{0x0f, 0x05}) }

// Registers returns the general registers.
func (s *Stopped) Registers() *Registers {
	r := &s.r
	return &Registers{PC: r.Rip, Flags: r.Eflags, General: [GeneralRegisters]uint64{
		r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
	}}
}

// Syscall returns the number of the system call that the thread is in, if it is in one.
func (s *Stopped) Syscall() (number uint64, ok bool) { return s.r.Orig_rax, int64(s.r.Orig_rax) >= 0 }

// SetPC makes the thread go on at another instruction.
func (s *Stopped) SetPC(pc uint64) error {
	s.r.Rip = pc
	return pokeUser(s.tid, unsafe.Offsetof(s.r.Rip), pc)
}

func pokeUser(tid int, offset uintptr, value uint64) error {
	_, err := unix.PtracePokeUser(tid, offset, binary.NativeEndian.AppendUint64(nil, value))
	return err
}

// A Watch is memory whose stores stop a thread. Size is 1, 2, 4 or 8 and divides Address; it is 0 in an unused slot.
type Watch struct {
	Address, Size uint64
	// Loads is set if they stop it too.
	Loads bool
}

// Watches is the contents of a thread's debug registers.
type Watches [Watchpoints]Watch

// The debug registers, as offsets in struct user.
const (
	debugAddresses = 848
	debugStatus    = debugAddresses + 6*WordSize
	debugControl   = debugAddresses + 7*WordSize
)

func (w Watches) control() (bits uint64) {
	const onStore, onAccess = 1, 3
	lengths := [...]uint64{1: 0, 2: 1, 4: 3, 8: 2}
	for slot, watch := range w {
		condition := uint64(onStore)
		if watch.Loads {
			condition = onAccess
		}
		if watch.Size != 0 {
			bits |= 1<<(2*slot) | (condition|lengths[watch.Size]<<2)<<(16+4*slot)
		}
	}
	return bits
}

// SetWatches changes a stopped thread's debug registers from old to wanted.
func SetWatches(tid int, old, wanted Watches) error {
	// The kernel checks a new address against the size that its slot has, even in a disabled slot. So a slot that
	// changes its size is first set to one byte, which fits any address.
	interim := old
	for slot := range wanted {
		if old[slot].Size > wanted[slot].Size {
			interim[slot].Size = 1
		}
	}
	if interim != old {
		if err := pokeUser(tid, debugControl, interim.control()); err != nil {
			return err
		}
	}
	for slot, watch := range wanted {
		if watch.Size == 0 || watch == old[slot] {
			continue
		}
		if err := pokeUser(tid, debugAddresses+uintptr(slot)*WordSize, watch.Address); err != nil {
			return err
		}
	}
	if wanted.control() == interim.control() {
		return nil
	}
	return pokeUser(tid, debugControl, wanted.control())
}

// HitWatches tells which slots caused the debug trap that a thread has stopped for. The store has been made by then.
func HitWatches(tid int) (hit [Watchpoints]bool, err error) {
	var status [WordSize]byte
	_, err = unix.PtracePeekUser(tid, debugStatus, status[:])
	for slot := range hit {
		hit[slot] = status[0]&(1<<slot) != 0
	}
	return hit, err
}

// Argument returns one of the first six arguments of the function whose first instruction is next, counting from 0.
func (r *Registers) Argument(n int) uint64 { return r.General[[...]int{5, 4, 1, 2, 8, 9}[n]] }
