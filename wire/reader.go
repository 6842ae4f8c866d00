package wire

import (
	"math"
	"sync/atomic"
)

// A Sink takes the records of one ring. Slices point into shared memory, and are valid only during the call.
type Sink interface {
	// Alloc gets the frames that are new, outermost first. The address is 0 if the call failed.
	Alloc(stamp, address uint64, word SizeWord, frames []uint64) error
	Free(stamp, address uint64)
	Other(kind uint32, stamp, value uint64, body Body) error
}

// A Reader is the collector's end of a ring.
type Reader struct {
	control *Ring
	words   *[RingWords]uint64
	sink    Sink
	// wake is called when the writer sleeps for room that has just been made.
	wake func(*uint32)

	// Records in [position, head) are published. Those before due are known to be within the present round's limit.
	position, head, due uint64
	// next is the stamp of the record at position, after peek.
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

func (r *Reader) loadHead() error {
	r.head = atomic.LoadUint64(&r.control.Head) // Pairs with the store in mt_publish_stamped.
	if r.head-r.position > RingWords {
		return corrupt("a ring's head is at word %d, but its reader at %d", r.head, r.position)
	}
	return nil
}

// peek steps over padding and reports whether there is a record, whose stamp it leaves in next.
func (r *Reader) peek() bool {
	if r.position < r.head && r.words[r.position%RingWords] == RecordPad {
		r.position += RingWords - r.position%RingWords
	}
	if r.position >= r.head {
		return false
	}
	r.next = r.words[(r.position+1)%RingWords]
	return true
}

// consume passes on the record that peek found, and those after it up to a stamp. It reports whether more are left.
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
		case kind == RecordFree:
			r.sink.Free(stamp, value)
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
	r.position = position
	return more, nil
}

// release gives the consumed words back to the writer.
func (r *Reader) release() {
	if atomic.LoadUint64(&r.control.Tail) != r.position {
		atomic.StoreUint64(&r.control.Tail, r.position)
	}
	if atomic.LoadUint32(&r.control.Waiting) != 0 {
		atomic.StoreUint32(&r.control.Waiting, 0)
		r.wake(&r.control.Waiting)
	}
}

// A Merger reads the rings of one process in the order of their stamps.
//
// A record is published before its thread does anything that another's record could depend on. So once a stamp has
// been seen published, a second look at every head finds all that must come before it. A gap in the stamps belongs to
// a record that nothing depends on yet, and is never waited for.
type Merger struct {
	Readers []*Reader
	// Discover adds the readers of new rings.
	Discover func() error
	// ready is a heap, by next, of the readers that have records.
	ready []*Reader
}

// Drain passes on every record that was published before the call, and returns how many words that was.
func (m *Merger) Drain() (words uint64, err error) {
	limit, err := m.survey()
	if err != nil {
		return 0, err
	}
	m.ready = m.ready[:0]
	for _, r := range m.Readers {
		if err := r.loadHead(); err != nil {
			return 0, err
		}
		words -= r.position
		if r.peek() && r.next <= limit {
			m.ready = append(m.ready, r)
		}
	}
	if err := m.merge(limit); err != nil {
		return 0, err
	}
	for _, r := range m.Readers {
		if r.position < r.due || r.position > r.head {
			return 0, corrupt("a ring's records do not agree with its head and last stamp")
		}
		words += r.position
		r.release()
	}
	return words, nil
}

// survey returns the highest stamp that is published.
func (m *Merger) survey() (limit uint64, err error) {
	if err := m.Discover(); err != nil {
		return 0, err
	}
	for _, r := range m.Readers {
		if r.due = atomic.LoadUint64(&r.control.Head); r.due != r.position {
			limit = max(limit, atomic.LoadUint64(&r.control.LastStamp))
		}
	}
	return limit, m.Discover()
}

func (m *Merger) merge(limit uint64) error {
	for i := len(m.ready)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	for len(m.ready) > 0 {
		first, rival := m.ready[0], uint64(math.MaxUint64)
		for _, r := range m.ready[1:min(3, len(m.ready))] {
			rival = min(rival, r.next)
		}
		more, err := first.consume(min(limit, rival))
		if err != nil {
			return err
		}
		if !more || first.next > limit {
			last := len(m.ready) - 1
			m.ready[0] = m.ready[last]
			m.ready = m.ready[:last]
		}
		m.siftDown(0)
	}
	return nil
}

func (m *Merger) siftDown(i int) {
	ready := m.ready
	for child := 2*i + 1; child < len(ready); i, child = child, 2*child+1 {
		if child+1 < len(ready) && ready[child+1].next < ready[child].next {
			child++
		}
		if ready[i].next <= ready[child].next {
			return
		}
		ready[i], ready[child] = ready[child], ready[i]
	}
}
