package wire

import (
	"iter"
	"sync/atomic"
)

// A Sink takes the records of one ring, a batch at a time.
type Sink interface {
	// Apply must read the batch to its end. It reports an error with [Batch.Fail].
	Apply(batch Batch)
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
	// last is that of the latest record that was read, which the tallies after it share.
	last uint64
	// headSequence is no higher than that of a tally at head.
	headSequence uint64
	// skipped is set from a stretch that was passed over to its fold.
	skipped bool
	// err says why the ring cannot be read any further.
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
	head := atomic.LoadUint64(&r.control.Head) // Pairs with the store in mt_publish_sequenced.
	if head-r.position > RingWords || head < r.head {
		return 0, corrupt("a ring's head is at word %d, but its reader at %d", head, r.position)
	}
	return head, nil
}

// sequenceAt returns the sequence number of the record at a position, or ofTally if a tally is there. It looks past
// padding.
func (r *Reader) sequenceAt(position, ofTally uint64) uint64 {
	switch header := r.words[position%RingWords]; {
	case header == RecordPad:
		return r.words[1]
	case header%(1<<TypeBits) == RecordTally:
		return ofTally
	}
	return r.words[(position+1)%RingWords]
}

// takeTallies consumes the tallies in a row at the reader's position, and returns how many are to be applied. It passes
// over a stretch whose fold has been published.
func (r *Reader) takeTallies(first Tally) (count uint64) {
	at, published := r.position%RingWords, r.head-r.position
	if length := first.Blocks(); first&TallyFolded != 0 && length > 0 && length < published {
		r.position += length
		r.skipped = true
		return 0
	}
	const kindAndMark = 1<<TypeBits - 1 | TallyFolded
	row := r.words[at : at+min(published, MaxStretch, RingWords-at)]
	for count = 1; count < uint64(len(row)) && row[count]&kindAndMark == RecordTally; {
		count++
	}
	r.position += count
	return count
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

// Fail ends the batch after the current record, and makes [Merger.Drain] return the error. It spares the sink's loop
// an early exit, which would cost instructions for every record.
func (b Batch) Fail(err error) {
	b.reader.err = err
	b.reader.head = b.reader.position
}

// Records consumes the batch. It yields only records that fit the ring, and a damaged one fails it. Of a stretch of
// tallies and its fold, it yields one or the other.
//
// The compiler inlines this loop into the caller's, so decoding costs no call.
func (b Batch) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		r := b.reader
		for first := true; r.position < r.head; first = false {
			at := r.position % RingWords
			record := Record{r.words, at, r.words[at], r.words[(at+1)%RingWords]}
			if record.header == RecordPad {
				r.position += RingWords - at
				continue
			}
			if kind := record.Kind(); kind == RecordTally {
				record.header, record.Sequence = RecordTally|r.takeTallies(Tally(record.header))<<TypeBits, r.last
			} else {
				if record.Sequence > b.limit && !first {
					r.next = record.Sequence
					return
				}
				length := record.length()
				if length < 2 || at+length > RingWords || length > r.head-r.position ||
					kind < RecordAlloc || kind == RecordAlloc && length < 3 {
					b.Fail(corrupt("its type %d or its length of %d words does not fit", kind, length))
					return
				}
				r.position, r.last = r.position+length, record.Sequence
				if kind == RecordFold {
					if !r.skipped {
						continue
					}
					r.skipped = false
				}
			}
			if !yield(record) {
				return
			}
		}
		if r.position > r.head {
			b.Fail(corrupt("padding runs past a ring's head"))
		}
	}
}
