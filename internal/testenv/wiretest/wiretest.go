// Package wiretest writes rings as the library does, for tests of what reads them.
package wiretest

import (
	"encoding/binary"
	"sync/atomic"

	"memtrack/wire"
)

// A Ring is a ring and its writer. The caller drains it before it fills.
type Ring struct {
	Control wire.Ring
	Words   [wire.RingWords]uint64
	head    uint64
}

// Reader returns the collector's end of the ring.
func (r *Ring) Reader(sink wire.Sink) *wire.Reader {
	return wire.NewReader(&r.Control, &r.Words, sink, func(*uint32) {})
}

// Room returns how many words are free.
func (r *Ring) Room() uint64 { return wire.RingWords - (r.head - atomic.LoadUint64(&r.Control.Tail)) }

// Write publishes a record.
func (r *Ring) Write(kind uint32, sequence, value uint64, body ...uint64) {
	length := uint64(2 + len(body))
	if left := wire.RingWords - r.head%wire.RingWords; length > left {
		r.Words[r.head%wire.RingWords] = wire.RecordPad
		r.head += left
	}
	header := uint64(kind) | length<<wire.TypeBits | ^value<<wire.ValueShift
	copy(r.Words[r.head%wire.RingWords:], append([]uint64{header, sequence}, body...))
	r.head += length
	atomic.StoreUint64(&r.Control.Head, r.head)
}

// Stack publishes a stack. The frames follow those that the word keeps of the previous stack.
func (r *Ring) Stack(sequence, word uint64, frames ...uint64) {
	r.Write(wire.RecordStack, sequence, word, frames...)
}

// Alloc publishes a malloc whose stack is the kept frames of the previous stack, and then the given frames.
func (r *Ring) Alloc(sequence, address, size uint64, kept int, frames ...uint64) {
	r.Stack(sequence, uint64(kept)<<wire.KeptShift, frames...)
	r.AllocAt(sequence, address, size, 0)
}

// AllocAt publishes a malloc whose stack has been sent under a number.
func (r *Ring) AllocAt(sequence, address, size, stack uint64) {
	r.Write(wire.RecordAlloc, sequence, address, size<<wire.SizeShift|stack)
}

// Tally publishes a tally.
func (r *Ring) Tally(tally uint64) {
	r.Words[r.head%wire.RingWords] = tally
	r.head++
	atomic.StoreUint64(&r.Control.Head, r.head)
}

// Tally returns the word of a tally.
func Tally(ticket, flags, blocks, bytes uint64) uint64 {
	return wire.RecordTally | blocks<<wire.TypeBits | flags | ticket<<wire.TallyTicketShift | bytes<<wire.TallyBytesShift
}

// Text returns the words that carry a text.
func Text(text string) []uint64 {
	words := []uint64{uint64(len(text))}
	for padded := append([]byte(text), make([]byte, 7)...); len(padded) >= 8; padded = padded[8:] {
		words = append(words, binary.LittleEndian.Uint64(padded))
	}
	return words
}
