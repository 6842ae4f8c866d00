package model

import (
	"fmt"
	"strconv"
	"strings"
)

// A Kind says how a block that was never freed can still be reached.
type Kind string

// The kinds of leak.
const (
	Definite  Kind = "definite"  // Nothing points to the block.
	Indirect  Kind = "indirect"  // Only lost blocks point to it.
	Possible  Kind = "possible"  // Only pointers into its middle reach it.
	Reachable Kind = "reachable" // The program could still free it.
	Unfreed   Kind = "unfreed"   // Still allocated and not judged.
)

// Kinds lists every kind, the most serious first.
func Kinds() []Kind { return []Kind{Definite, Indirect, Possible, Reachable, Unfreed} }

// InBaseline is the SuppressedBy of a leak that the baseline knows.
const InBaseline = "baseline"

// A Leak is the blocks of one process that share a kind and an allocation stack.
type Leak struct {
	Process int  `json:"process"`
	PID     int  `json:"pid"`
	Kind    Kind `json:"kind"`
	// Bytes are requested bytes, and never include the blocks held indirectly.
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
	Gating bool   `json:"gating"`
	// Own is set when the executable, or the module of any frame, is the user's.
	Own bool `json:"own"`
	// FirstAllocation is the ordinal of the earliest block among its thread's allocations, from 1.
	FirstAllocation uint64 `json:"first_allocation"`
	// FirstThread is the number of that thread, where it is known.
	FirstThread int    `json:"first_thread,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// SuppressedBy is the name of a suppression, or InBaseline.
	SuppressedBy string `json:"suppressed_by,omitempty"`
	// IndirectBytes are the bytes of the indirect leaks that a definite one holds.
	IndirectBytes uint64 `json:"indirect_bytes,omitempty"`
	// BytesInterval and BlocksInterval are set in a sampled run.
	BytesInterval  *Interval `json:"bytes_interval,omitempty"`
	BlocksInterval *Interval `json:"blocks_interval,omitempty"`
	// Space names the pool that the blocks are objects of, and is empty for the heap.
	Space string `json:"space,omitempty"`
	// HeldBy is the shortest chain of pointers to one of the blocks, from its start inward.
	HeldBy []Link `json:"held_by,omitempty"`
	// StackCut is set when the outermost frames could not be recorded.
	StackCut bool `json:"stack_cut,omitempty"`
	// Stack is innermost first. Its first frame is the allocation function, such as malloc.
	Stack []Frame `json:"stack"`
}

// A Frame is one function of a stack. The functions inlined at one address each have a frame.
type Frame struct {
	// Function is demangled, with its parameter list.
	Function string `json:"function,omitempty"`
	// LinkageName is the mangled name, where it differs from Function.
	LinkageName string `json:"linkage_name,omitempty"`
	File        string `json:"file,omitempty"`
	Line        int    `json:"line,omitempty"`
	// Module is empty for generated code.
	Module string `json:"module"`
	// Address is relative to the module, as its ELF file counts addresses.
	Address Address `json:"address"`
	Inlined bool    `json:"inlined,omitempty"`
	// Own is set when the module is the user's and the source is not a system header.
	Own bool `json:"own,omitempty"`
}

// An Address is written in hexadecimal, because JSON numbers cannot hold 64 bits.
type Address uint64

func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Address) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	value, err := strconv.ParseUint(digits, 16, 64)
	if !prefixed || err != nil {
		return fmt.Errorf("address %q is not 0x and up to 16 hexadecimal digits", text)
	}
	*a = Address(value)
	return nil
}
