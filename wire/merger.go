package wire

import (
	"math"
	"slices"
)

// maxRounds is far more than the lanes of a process, each of which can hold a drain up only for a few stamps.
const maxRounds = 16 * MaxSlots

// A Merger reads the rings of one process in the order of their stamps.
//
// A record is published before its thread does anything that another's record could depend on, and has the lower stamp.
// So a round looks at every head twice. Whatever the records of the first look depend on is there by the second; if
// that shows new records, the round stops short of the lowest of their stamps. A gap in the stamps belongs to a record
// that nothing depends on yet, and is never waited for.
type Merger struct {
	Readers []*Reader
	// Discover adds the readers of new rings.
	Discover func() error
	// Timeline, if set, is told how far the records have got.
	Timeline Timeline
	// ready is a heap, by next, of the readers that have records.
	ready []*Reader
}

// A Timeline has events of its own that belong between the records of a process whose stamps are times.
type Timeline interface {
	// Gather is called when the records of a round are known, so that what happened before them can be fetched.
	Gather()
	// Reach says that the records before a time have been passed on, and no later one. It returns the time of its next
	// event, or the highest number.
	Reach(time uint64) (next uint64)
}

// sharedStamp is the bit that a stamp has once its process has a second lane; see preload/stamp.c.
const sharedStamp = 1 << 60

// SequenceTime returns the CLOCK_MONOTONIC time of a stamp, if the welcome asked for timed stamps.
func SequenceTime(stamp uint64) uint64 { return stamp % sharedStamp }

// Drain passes on every record that was published before the call, and returns how many words it consumed.
func (m *Merger) Drain() (words uint64, err error) {
	for round := range maxRounds {
		limit, err := m.survey()
		if err != nil {
			return 0, err
		}
		if m.Timeline != nil {
			m.Timeline.Gather()
		}
		m.ready = m.ready[:0]
		for _, r := range m.Readers {
			if words -= r.position; round == 0 {
				r.due = r.head
			}
			if r.position < r.head {
				if r.next = r.sequenceAt(r.position); r.next <= limit {
					m.ready = append(m.ready, r)
				}
			}
		}
		if err := m.merge(limit); err != nil {
			return 0, err
		}
		for _, r := range m.Readers {
			words += r.position
			r.release()
		}
		if !slices.ContainsFunc(m.Readers, func(r *Reader) bool { return r.position < r.due }) {
			return words, nil
		}
	}
	return 0, corrupt("a ring's stamps do not advance")
}

// survey takes both looks, and returns the highest stamp that the round may pass on.
func (m *Merger) survey() (limit uint64, err error) {
	if err := m.Discover(); err != nil {
		return 0, err
	}
	for _, r := range m.Readers {
		if r.head, err = r.loadHead(); err != nil {
			return 0, err
		}
	}
	if err := m.Discover(); err != nil {
		return 0, err
	}
	limit = math.MaxUint64
	for _, r := range m.Readers {
		head, err := r.loadHead()
		if err != nil {
			return 0, err
		}
		if head > r.head {
			limit = min(limit, r.sequenceAt(r.head))
		}
	}
	return limit, nil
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
		if m.Timeline != nil {
			rival = min(rival, first.next&sharedStamp|min(m.Timeline.Reach(SequenceTime(first.next)), sharedStamp-1))
		}
		if err := first.sink.Apply(Batch{first, min(limit, rival)}); err != nil {
			return err
		}
		if first.err != nil {
			return first.err
		}
		// A writer that waited for the end of the round would leave its core idle.
		if first.position-first.released >= RingWords/4 {
			first.release()
		}
		if first.position == first.head || first.next > limit {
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
