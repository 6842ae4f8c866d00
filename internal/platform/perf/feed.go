package perf

import (
	"cmp"
	"slices"
	"time"
	"unsafe"
)

const (
	// A feed may buffer maxClaimedBytes while its reader is busy, and maxUnclaimedBytes until it has a reader.
	maxClaimedBytes   = 64 << 20
	maxUnclaimedBytes = 2 << 20
	// claimTimeout is how long the feed of a program that has ended waits for a reader.
	claimTimeout = uint64(5 * time.Second)
)

// A Feed is the events of one process, from a fork or an exec to the next exec or the exit.
type Feed struct {
	session *Session
	// origin is forked or execed, unless the process was already running when sampling began.
	origin Kind
	// since and ended are the times of the feed's start and end, or 0.
	since, ended    uint64
	claimed, closed bool
	events          []Event
	bytes           int
}

// Claim returns the feed that a process had at a time of CLOCK_MONOTONIC. If the process is not sampled yet, Claim
// starts to sample it.
func (s *Session) Claim(pid int, at uint64) (*Feed, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pull()
	feed := s.unclaimed(int32(pid), at)
	if feed == nil && !s.closed {
		if err := s.attach(pid); err != nil {
			return nil, err
		}
		feed = s.unclaimed(int32(pid), at)
	}
	feed = cmp.Or(feed, new(Feed))
	feed.session, feed.claimed = s, true
	return feed, nil
}

// Take appends the events that have happened since the last call, in the order of their times.
func (f *Feed) Take(events []Event) []Event {
	f.session.mu.Lock()
	defer f.session.mu.Unlock()
	f.session.pull()
	events = append(events, f.events...)
	clear(f.events)
	f.events, f.bytes = f.events[:0], 0
	return events
}

// Close drops the feed's events, including those still to come.
func (f *Feed) Close() {
	f.session.mu.Lock()
	defer f.session.mu.Unlock()
	f.closed, f.events = true, nil
}

// A sorter merges the events of all rings in time order, and delivers each to its feed.
type sorter struct {
	batch []Event
	// feeds has the feeds of each process, oldest first.
	feeds map[int32][]*Feed
	// attachmentOf maps an event's id to the set of events that were opened with it. A thread can have two such sets,
	// one inherited and one attached, which would count its samples twice.
	attachmentOf map[uint64]int
	// counted has, by thread and ring, the only set whose samples are kept: the first that wrote one.
	counted map[int32]map[int]int
	// lost counts the dropped samples, and swept is the time of the last sweep.
	lost, swept uint64
}

func newSorter() sorter {
	return sorter{feeds: map[int32][]*Feed{}, attachmentOf: map[uint64]int{}, counted: map[int32]map[int]int{}}
}

func (s *sorter) add(e Event, ring int) {
	if e.Kind <= Fault {
		if s.counted[e.TID] == nil {
			s.counted[e.TID] = map[int]int{}
		}
		attachment := s.attachmentOf[e.id]
		if first, known := s.counted[e.TID][ring]; !known {
			s.counted[e.TID][ring] = attachment
		} else if first != attachment {
			return
		}
	}
	s.batch = append(s.batch, e)
}

func (s *sorter) deliver() {
	slices.SortFunc(s.batch, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	for _, e := range s.batch {
		feed := s.newest(e.PID)
		switch e.Kind {
		case lost:
			s.lost += e.id
		case execed, forked:
			// A second set of events reports the same fork or exec again, before the process can do anything else.
			if isRepeat := feed != nil && feed.isFresh(e); e.PID == e.TID && !isRepeat {
				s.begin(e.PID, e.Time).origin = e.Kind
			}
		case exited:
			delete(s.counted, e.TID)
			if feed != nil && e.PID == e.TID {
				feed.ended = e.Time
			}
		default:
			if feed != nil && !feed.push(e) && e.Sample != nil && feed.claimed && !feed.closed {
				s.lost++
			}
		}
		if e.Time > s.swept+claimTimeout {
			s.sweep(e.Time)
		}
	}
	clear(s.batch)
	s.batch = s.batch[:0]
}

// isFresh reports whether the feed was begun by an event like start, and nothing has happened in it since.
func (f *Feed) isFresh(start Event) bool {
	return f.origin == start.Kind && f.bytes == 0 && f.ended == 0 && !f.claimed
}

// push adds an event, and reports whether there was room. Page faults may fill only half of the room.
func (f *Feed) push(e Event) bool {
	bytes, room := int(unsafe.Sizeof(e)), maxUnclaimedBytes
	if f.claimed {
		room = maxClaimedBytes
	}
	if e.Sample != nil {
		bytes += int(unsafe.Sizeof(*e.Sample)) + len(e.Stack)
	} else if e.Kind == Fault {
		room /= 2
	}
	if f.closed || f.bytes+bytes > room {
		return false
	}
	f.events = append(f.events, e)
	f.bytes += bytes
	return true
}

func (s *sorter) newest(pid int32) *Feed {
	if feeds := s.feeds[pid]; len(feeds) > 0 {
		return feeds[len(feeds)-1]
	}
	return nil
}

func (s *sorter) begin(pid int32, since uint64) *Feed {
	if previous := s.newest(pid); previous != nil {
		previous.ended = cmp.Or(previous.ended, since)
	}
	feed := &Feed{since: since}
	s.feeds[pid] = append(s.feeds[pid], feed)
	return feed
}

func (s *sorter) unclaimed(pid int32, at uint64) *Feed {
	for _, feed := range slices.Backward(s.feeds[pid]) {
		if feed.since <= at && !feed.claimed {
			return feed
		}
	}
	return nil
}

// sweep forgets the feeds that are closed, or that ended long ago and were never claimed. A claimed feed stays until it
// is closed, since other threads may run on after the main thread has exited.
func (s *sorter) sweep(now uint64) {
	s.swept = now
	for pid, feeds := range s.feeds {
		s.feeds[pid] = slices.DeleteFunc(feeds, func(f *Feed) bool {
			return f.closed || !f.claimed && f.ended != 0 && f.ended+claimTimeout < now
		})
		if len(s.feeds[pid]) == 0 {
			delete(s.feeds, pid)
		}
	}
}
