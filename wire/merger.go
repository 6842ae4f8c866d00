package wire

import (
	"math"
	"slices"
	"sync/atomic"
)

// maxRounds bounds one Drain. It is far more than a process has rings, and each ring can delay a Drain by only a few.
const maxRounds = 16 * MaxSlots

// A Merger reads the rings of one process in the order of their sequence numbers.
//
// A thread publishes a record before it does anything that another thread's record could depend on, and the earlier
// record has the lower number. So each round loads every ring's head twice. Whatever the records of the first load
// depend on has been published by the second. If the second load shows new records, the round goes no further than the
// lowest of their numbers. A missing number belongs to a record that nothing depends on yet, so we never wait for it.
type Merger struct {
	Readers []*Reader
	// Discover appends the readers of new rings to Readers.
	Discover func() error
	// Timeline, if set, is told how far the records have been applied.
	Timeline Timeline
	// ready holds the readers that have records for this round, as a min-heap by Reader.next.
	ready []*Reader
}

// A Timeline has events of its own, such as sampled accesses, which belong between the records. It needs a process
// whose sequence numbers are CLOCK_MONOTONIC times, which Welcome.TimedSequence asks for.
type Timeline interface {
	// Gather is called once a round's records are known, so that the events before them can be fetched.
	Gather()
	// Reach says that all records before a time have been applied, and no later one. It returns the time of the next
	// event, or math.MaxUint64 if there is none.
	Reach(time uint64) (next uint64)
}

// sharedSequence is set in a process's sequence numbers once it has a second ring; see preload/wire_sequence.c.
const sharedSequence = 1 << 60

// Drain applies every record that was published before the call, and returns how many words it consumed.
func (m *Merger) Drain() (words uint64, err error) {
	for round := range maxRounds {
		limit, err := m.loadHeads()
		if err != nil {
			return 0, err
		}
		if m.Timeline != nil {
			m.Timeline.Gather()
		}
		m.ready = m.ready[:0]
		for _, r := range m.Readers {
			words -= r.position
			if round == 0 {
				r.due = r.head
			}
			if r.position < r.head {
				r.next = r.sequenceAt(r.position, r.last)
				if r.next <= limit {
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

// loadHeads loads every head twice, and returns the highest sequence number that the round may apply.
func (m *Merger) loadHeads() (limit uint64, err error) {
	if err := m.Discover(); err != nil {
		return 0, err
	}
	for _, r := range m.Readers {
		r.headSequence = max(r.last, atomic.LoadUint64(&r.control.Sequence))
		r.head, err = r.loadHead()
		if err != nil {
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
			limit = min(limit, r.sequenceAt(r.head, r.headSequence))
		}
	}
	return limit, nil
}

// merge applies the ready records up to a limit. Each batch is the earliest ring's records up to the next of a rival.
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
			nextEvent := min(m.Timeline.Reach(first.next%sharedSequence), sharedSequence-1)
			rival = min(rival, first.next&sharedSequence|nextEvent)
		}
		first.sink.Apply(Batch{first, min(limit, rival)})
		if first.err != nil {
			return first.err
		}
		// Make room early. A writer that had to wait for the end of the round would leave its core idle.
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
