// Package wire decodes what the library writes for the collector; wire.h defines it. A program can die in mid-write or
// scribble over its rings, so bad input is an error and never a panic.
//
// The package serves memtrack's own two halves, which must come from one build. It is not a public API.
package wire

import (
	"errors"
	"fmt"
	"unsafe"
)

//go:generate sh -c "./generate.sh > types_gen.go"

// ErrCorrupt is wrapped by every error about the contents of a ring.
var ErrCorrupt = errors.New("corrupt record")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Bytes returns the memory of a message, to send it or to receive into it.
func Bytes[T Hello | Welcome | Context](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}

// HelloPrefix is the length of the part of a hello that every version of the protocol shares.
const HelloPrefix = int(unsafe.Offsetof(Hello{}.Claim))

// Contains reports whether the address lies in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }
