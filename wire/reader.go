package wire

import (
	"iter"
	"sync/atomic"
)

// A Sink takes the records of one ring, a batch at a time.
type Sink interface {
	// Apply reads the batch to its end, unless it returns an error.
	Apply(batch Batch) error
}

// A Reader is the collector's end of a ring.
type Reader struct {
	control *Ring
	words   *[RingWords]uint64
	sink    Sink
	// wake wakes a writer that sleeps until the ring has room.
	wake func(*uint32)

	// The current round may take the records in [position, head). The current Drain must take those before due.
	position, head, due uint64
	// released is the position up to which the writer may reuse the ring.
	released uint64
	// next is the sequence number of the record at position. It is valid while the reader is in Merger.ready.
	next uint64
	// err is the damage that ended a batch.
	err error
}

// NewReader returns a reader that starts at the beginning of a ring.
func NewReader(control *Ring, words *[RingWords]uint64, sink Sink, wake func(*uint32)) *Reader {
	return &Reader{control: control, words: words, sink: sink, wake: wake}
}

// Position returns how many words have been consumed.
func (r *Reader) Position() uint64 { return r.position }

// Backlog returns how many published words are unread.
func (r *Reader) Backlog() uint64 { return atomic.LoadUint64(&r.control.Head) - r.position }

func (r *Reader) loadHead() (uint64, error) {
	head := atomic.LoadUint64(&r.control.Head) // Pairs with the release store by which the library publishes a record.
	if head-r.position > RingWords || head < r.head {
		return 0, corrupt("a ring's head is at word %d, but its reader at %d", head, r.position)
	}
	return head, nil
}

// sequenceAt returns the sequence number of the record at a position. It looks past padding.
func (r *Reader) sequenceAt(position uint64) uint64 {
	if r.words[position%RingWords] == RecordPad {
		return r.words[1]
	}
	return r.words[(position+1)%RingWords]
}

// release gives the consumed words back to the writer.
func (r *Reader) release() {
	r.released = r.position
	if atomic.LoadUint64(&r.control.Tail) != r.position {
		atomic.StoreUint64(&r.control.Tail, r.position)
	}
	if atomic.LoadUint32(&r.control.Waiting) != 0 {
		atomic.StoreUint32(&r.control.Waiting, 0)
		r.wake(&r.control.Waiting)
	}
}

// A Batch is a run of one ring's records, between which no record of another ring belongs. It consists of the ring's
// next record and the published ones after it, up to a sequence number.
type Batch struct {
	reader *Reader
	limit  uint64
}

// A Record is the two words with which every record starts.
type Record struct {
	Kind            uint32
	Sequence, Value uint64
}

// Records consumes the batch, and yields each record with its remaining words. Those lie in shared memory, and are
// valid only until the sink returns. The kind is always a known one, and a RecordAlloc has at least its SizeWord.
// A damaged record ends the batch, and Drain returns the error.
//
// The compiler inlines this loop into the caller's, so decoding costs no call.
func (b Batch) Records() iter.Seq2[Record, []uint64] {
	return func(yield func(Record, []uint64) bool) {
		r := b.reader
		for first := true; r.position < r.head; first = false {
			at := r.position % RingWords
			header, sequence := r.words[at], r.words[(at+1)%RingWords]
			if header == RecordPad {
				r.position += RingWords - at
				continue
			}
			if sequence > b.limit && !first {
				r.next = sequence
				return
			}
			kind, length := uint32(header%(1<<TypeBits)), header>>TypeBits%(1<<LengthBits)
			if length < 2 || at+length > RingWords || length > r.head-r.position {
				r.err = corrupt("its length of %d words does not fit", length)
				return
			}
			if kind < RecordAlloc || kind >= RecordTypes || kind == RecordAlloc && length < 3 {
				r.err = corrupt("its type %d is unknown", kind)
				return
			}
			r.position += length
			if !yield(Record{kind, sequence, header >> ValueShift}, r.words[at+2:at+length]) {
				return
			}
		}
		if r.position > r.head {
			r.err = corrupt("padding runs past a ring's head")
		}
	}
}
