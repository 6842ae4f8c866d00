package access

import (
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/perf"
)

// The times are in nanoseconds.
const (
	// addressLifetime is how long a last address stays usable, and how long a sample waits for one.
	addressLifetime = 1e9
	// addressFreshness is the age of a last address from which its function's frame is read for a newer one.
	addressFreshness  = 10e6
	frameReadInterval = 5e6

	maxAddresses  = 1 << 16
	maxWaiting    = 2048
	maxFrameReads = 32
)

// inference deals with the samples whose instruction is known but whose address is lost. Each counts for the data that
// the same instruction was seen to access at about that time, which is right on average, and is marked as inferred.
type inference struct {
	lastAddresses map[instruction]lastAddress
	// waiting has the samples of instructions that have no last address yet, oldest first.
	waiting      map[instruction][]perf.Event
	waitingCount int
	// frameReads has a recent sample of each instruction whose address could be found by reading its function's frame.
	frameReads   map[instruction]frameRead
	framesReadAt uint64
}

type instruction struct {
	pc    uint64
	store bool
}

// A lastAddress is the latest access of an instruction whose address was known.
type lastAddress struct {
	located
	time uint64
}

type frameRead struct {
	sample perf.Event
	module *place.Module
}

func newInference() inference {
	return inference{
		lastAddresses: map[instruction]lastAddress{}, waiting: map[instruction][]perf.Event{},
		frameReads: map[instruction]frameRead{},
	}
}

// noteAddress records an instruction's last address, and counts the samples that were waiting for one.
func (s *Sampler) noteAddress(a arch.Access, time uint64) {
	if len(s.lastAddresses) > maxAddresses {
		clear(s.lastAddresses)
	}
	key, last := instruction{a.PC, a.Store}, lastAddress{s.locate(a), time}
	last.inferred = true
	s.lastAddresses[key] = last
	for i := range s.waiting[key] {
		s.count(last.located, &s.waiting[key][i])
		s.waitingCount--
	}
	delete(s.waiting, key)
	delete(s.frameReads, key)
}

// infer counts a sample whose charged access has no address. It prefers that instruction's last address to the certain
// address of the next access, because the charged one is what took the time.
func (s *Sampler) infer(r *arch.Recovery, e *perf.Event, module *place.Module) {
	key := instruction{r.Charged.PC, r.Charged.Store}
	last := s.lastAddresses[key]
	_, queued := s.frameReads[key]
	if r.HasFramePointer && e.Time > last.time+addressFreshness && (queued || len(s.frameReads) < maxFrameReads) {
		s.frameReads[key] = frameRead{*e, module}
	}
	switch {
	case last.Known && e.Time < last.time+addressLifetime:
		s.count(last.located, e)
	case r.Ahead < len(r.Seen):
		s.count(s.locate(r.Seen[r.Ahead]), e)
	case s.waitingCount < maxWaiting:
		s.waiting[key] = append(s.waiting[key], *e)
		s.waitingCount++
	default:
		s.unresolved[addressLost]++
	}
}

// readFrames finds last addresses by reading frames in the running process. Those addresses are current, so it must be
// called only when the ledger has caught up with the process.
func (s *Sampler) readFrames() {
	if len(s.frameReads)+s.waitingCount == 0 {
		return
	}
	time := now()
	if time < s.framesReadAt+frameReadInterval {
		return
	}
	s.framesReadAt = time
	for key, q := range s.frameReads {
		for _, a := range s.finderOf(q.module).FromFrame(stateOf(&q.sample, q.module), s.memory.Read) {
			s.noteAddress(a, time)
		}
		if q.sample.Time+addressLifetime/4 < time {
			delete(s.frameReads, key)
		}
	}
	s.giveUpBefore(time - min(time, addressLifetime))
}

// giveUpBefore counts as unresolved the waiting samples that are older than a time.
func (s *Sampler) giveUpBefore(time uint64) {
	for key, events := range s.waiting {
		kept := slices.DeleteFunc(events, func(e perf.Event) bool { return e.Time < time })
		if given := len(events) - len(kept); given > 0 {
			s.unresolved[addressLost] += uint64(given)
			s.waitingCount -= given
		}
		s.waiting[key] = kept
		if len(kept) == 0 {
			delete(s.waiting, key)
		}
	}
}
