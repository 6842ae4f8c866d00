package wire

import "sync/atomic"

// A Sink takes the records of one ring. Slices point into shared memory, and are valid only during the call.
type Sink interface {
	// Alloc gets the frames that are new, outermost first. The address is 0 if the call failed.
	Alloc(stamp, address uint64, word SizeWord, frames []uint64) error
	// Free gets a caller of 0 if it is that of the ring's last free.
	Free(stamp, address, caller uint64)
	Other(kind uint32, stamp, value uint64, body Body) error
}

// A Reader is the collector's end of a ring.
type Reader struct {
	control *Ring
	words   *[RingWords]uint64
	sink    Sink
	// wake is called when the writer sleeps for room that has just been made.
	wake func(*uint32)

	// The present round may take the records in [position, head), and the present Drain must take those before due.
	position, head, due uint64
	// released is the position up to which the writer may reuse the ring.
	released uint64
	// next is the stamp of the record at position, while the reader is ready.
	next uint64
}

// NewReader starts at the beginning of a ring.
func NewReader(control *Ring, words *[RingWords]uint64, sink Sink, wake func(*uint32)) *Reader {
	return &Reader{control: control, words: words, sink: sink, wake: wake}
}

// Position returns how many words have been consumed.
func (r *Reader) Position() uint64 { return r.position }

// Backlog returns how many published words are unread.
func (r *Reader) Backlog() uint64 { return atomic.LoadUint64(&r.control.Head) - r.position }

func (r *Reader) loadHead() (uint64, error) {
	head := atomic.LoadUint64(&r.control.Head) // Pairs with the store in mt_publish_stamped.
	if head-r.position > RingWords || head < r.head {
		return 0, corrupt("a ring's head is at word %d, but its reader at %d", head, r.position)
	}
	return head, nil
}

// stampAt returns the stamp of the record at a position, or after the padding there.
func (r *Reader) stampAt(position uint64) uint64 {
	if r.words[position%RingWords] == RecordPad {
		return r.words[1]
	}
	return r.words[(position+1)%RingWords]
}

// consume passes on the next record, and those after it up to a stamp. It reports whether more are left.
func (r *Reader) consume(limit uint64) (more bool, err error) {
	words, position, head := r.words, r.position, r.head
	for first := true; position < head; first = false {
		at := position % RingWords
		header, stamp := words[at], words[(at+1)%RingWords]
		if header == RecordPad {
			position += RingWords - at
			continue
		}
		if stamp > limit && !first {
			r.next, more = stamp, true
			break
		}
		kind, length, value := uint32(header%(1<<TypeBits)), header>>TypeBits%(1<<LengthBits), header>>ValueShift
		switch {
		case length < 2 || at+length > RingWords || length > head-position:
			err = corrupt("its length of %d words does not fit", length)
		case kind == RecordFree && length == 2:
			r.sink.Free(stamp, value, 0)
		case kind == RecordFree:
			r.sink.Free(stamp, value, words[at+2])
		case kind == RecordAlloc && length >= 3:
			err = r.sink.Alloc(stamp, value, SizeWord(words[at+2]), words[at+3:at+length])
		case kind > RecordFree && kind < RecordTypes:
			err = r.sink.Other(kind, stamp, value, Body{words: words[at+2 : at+length]})
		default:
			err = corrupt("its type %d is unknown", kind)
		}
		if err != nil {
			return false, err
		}
		position += length
	}
	if r.position = position; position > head {
		return false, corrupt("padding runs past a ring's head")
	}
	return more, nil
}

// release gives the consumed words back to the writer.
func (r *Reader) release() {
	if r.released = r.position; atomic.LoadUint64(&r.control.Tail) != r.position {
		atomic.StoreUint64(&r.control.Tail, r.position)
	}
	if atomic.LoadUint32(&r.control.Waiting) != 0 {
		atomic.StoreUint32(&r.control.Waiting, 0)
		r.wake(&r.control.Waiting)
	}
}
