package perf

import (
	"cmp"
	"slices"
	"time"
	"unsafe"
)

const (
	// A feed's events may take this much memory while its reader is busy, and less while it has none.
	maxClaimedBytes   = 64 << 20
	maxUnclaimedBytes = 2 << 20
	// claimPatience is how long the feed of an image that has ended waits for a reader.
	claimPatience = uint64(5 * time.Second)
)

// A Feed is the events of one executable image.
type Feed struct {
	session *Session
	// origin is forked or execed, unless the image was there before its events.
	origin Kind
	// since and ended are the times of the image's start and end, or 0.
	since, ended    uint64
	claimed, closed bool
	events          []Event
	bytes           int
}

// Claim returns the feed of the image that a process was at a time of CLOCK_MONOTONIC.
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

// Close drops the image's further events.
func (f *Feed) Close() {
	f.session.mu.Lock()
	defer f.session.mu.Unlock()
	f.closed, f.events = true, nil
}

// A sorter puts the events of all rings in order, and each into its feed.
type sorter struct {
	batch []Event
	// feeds holds each process's, oldest first.
	feeds map[int32][]*Feed
	// attachmentOf tells the events apart that were opened together. Of a thread that has several such sets, only
	// the one in heard counts.
	attachmentOf map[uint64]int
	heard        map[int32]map[int]int
	lost, swept  uint64
}

func newSorter() sorter {
	return sorter{feeds: map[int32][]*Feed{}, attachmentOf: map[uint64]int{}, heard: map[int32]map[int]int{}}
}

func (s *sorter) add(e Event, ring int) {
	if e.Kind <= Fault {
		if s.heard[e.TID] == nil {
			s.heard[e.TID] = map[int]int{}
		}
		attachment := s.attachmentOf[e.id]
		if first, known := s.heard[e.TID][ring]; !known {
			s.heard[e.TID][ring] = attachment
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
			// A second set of events tells the same news at once, before the image can have done anything.
			if isRepeat := feed != nil && feed.isFresh(e); e.PID == e.TID && !isRepeat {
				s.begin(e.PID, e.Time).origin = e.Kind
			}
		case exited:
			if delete(s.heard, e.TID); feed != nil && e.PID == e.TID {
				feed.ended = e.Time
			}
		default:
			if feed != nil && !feed.push(e) && e.Sample != nil && feed.claimed && !feed.closed {
				s.lost++
			}
		}
		if e.Time > s.swept+claimPatience {
			s.sweep(e.Time)
		}
	}
	clear(s.batch)
	s.batch = s.batch[:0]
}

func (f *Feed) isFresh(news Event) bool {
	return f.origin == news.Kind && f.bytes == 0 && f.ended == 0 && !f.claimed
}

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
	f.events, f.bytes = append(f.events, e), f.bytes+bytes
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

// sweep forgets the images that have ended. A reader's may go on in other threads, after its first has ended.
func (s *sorter) sweep(now uint64) {
	s.swept = now
	for pid, feeds := range s.feeds {
		s.feeds[pid] = slices.DeleteFunc(feeds, func(f *Feed) bool {
			return f.closed || !f.claimed && f.ended != 0 && f.ended+claimPatience < now
		})
		if len(s.feeds[pid]) == 0 {
			delete(s.feeds, pid)
		}
	}
}
