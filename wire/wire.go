// Package wire decodes what the library writes for the collector; wire.h defines it. A program can die in mid-write or
// scribble over its rings, so bad input is an error and never a panic.
//
// The package serves memtrack's own two halves, which must come from one build. It is not an API for others.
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

// A SizeWord is the word of an allocation record that follows its stamp.
type SizeWord uint64

// Size returns the requested bytes.
func (w SizeWord) Size() uint64 { return uint64(w) >> SizeShift }

// Kept returns how many outermost frames are those of the last stack that the ring spelled out. From
// FirstCached on, it is instead the number of a whole stack.
func (w SizeWord) Kept() int { return int(w % (1 << KeptBits)) }

// Function returns which allocation function was called.
func (w SizeWord) Function() uint32 { return uint32(w>>FunctionShift) % (1 << FunctionBits) }

// Cut reports whether the stack's outermost frames are missing.
func (w SizeWord) Cut() bool { return w&StackCut != 0 }

// Numbered reports whether the frames are followed by the number by which the stack may be recalled.
func (w SizeWord) Numbered() bool { return w&Numbered != 0 }

// Ignored reports whether the block was allocated under __lsan_disable.
func (w SizeWord) Ignored() bool { return w&Ignored != 0 }

// A Body reads the words of a record that follow its stamp. Past the end it yields zeros and remembers the fault, so
// a caller reads every field and then checks Err once.
type Body struct {
	words []uint64
	short bool
}

// NewBody reads the words that [Batch.Records] yields.
func NewBody(words []uint64) *Body { return &Body{words: words} }

// Word reads one word.
func (b *Body) Word() uint64 {
	if len(b.words) == 0 {
		b.short = true
		return 0
	}
	word := b.words[0]
	b.words = b.words[1:]
	return word
}

// Text reads a length and that many bytes.
func (b *Body) Text() string {
	length := b.Word()
	if length > uint64(len(b.words))*8 {
		b.short = true
	}
	if b.short || length == 0 {
		return ""
	}
	text := string(unsafe.Slice((*byte)(unsafe.Pointer(&b.words[0])), length))
	b.words = b.words[(length+7)/8:]
	return text
}

// Err reports whether a read went past the record's end.
func (b *Body) Err() error {
	if b.short {
		return corrupt("it is shorter than its fields")
	}
	return nil
}

// Contains reports whether the address lies in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }
