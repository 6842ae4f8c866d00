package access

import (
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/platform/perf"
)

// The times are in nanoseconds.
const (
	// A lesson is used until it is this old, and a sample waits as long for one.
	lessonLifetime = 1e9
	// A function's frame is read again once its lessons are this old.
	lessonFreshness = 10e6
	lookInterval    = 5e6

	maxLessons   = 1 << 16
	maxWaiting   = 2048
	maxQuestions = 32
)

// inference deals with the samples whose access is known but whose address is lost. They count for the data that the same
// instruction was seen to touch at about that time, which is right on average, and are marked as inferred.
type inference struct {
	lessons map[instruction]lesson
	// waiting has the samples of instructions that there is no lesson for yet, oldest first.
	waiting      map[instruction][]perf.Event
	waitingCount int
	// questions has a recent sample for each instruction whose function's frame could give a lesson.
	questions map[instruction]question
	looked    uint64
}

type instruction struct {
	pc    uint64
	store bool
}

// A lesson is where an instruction was last seen to go.
type lesson struct {
	touch
	time uint64
}

type question struct {
	sample perf.Event
	module *place.Module
}

func newInference() inference {
	return inference{lessons: map[instruction]lesson{}, waiting: map[instruction][]perf.Event{}, questions: map[instruction]question{}}
}

func (s *Sampler) learn(a x86.Access, time uint64) {
	if len(s.lessons) > maxLessons {
		clear(s.lessons)
	}
	key, learnt := instruction{a.PC, a.Store}, lesson{s.locate(a), time}
	learnt.inferred = true
	s.lessons[key] = learnt
	for i := range s.waiting[key] {
		s.count(learnt.touch, &s.waiting[key][i])
		s.waitingCount--
	}
	delete(s.waiting, key)
	delete(s.questions, key)
}

// infer prefers an inferred address of the access that took the time to a certain one of the next.
func (s *Sampler) infer(r *x86.Recovery, e *perf.Event, module *place.Module) {
	key := instruction{r.Charged.PC, r.Charged.Store}
	learnt := s.lessons[key]
	if _, asked := s.questions[key]; r.Framed && e.Time > learnt.time+lessonFreshness && (asked || len(s.questions) < maxQuestions) {
		s.questions[key] = question{*e, module}
	}
	switch {
	case learnt.Known && e.Time < learnt.time+lessonLifetime:
		s.count(learnt.touch, e)
	case r.Ahead < len(r.Seen):
		s.count(s.locate(r.Seen[r.Ahead]), e)
	case s.waitingCount < maxWaiting:
		s.waiting[key] = append(s.waiting[key], *e)
		s.waitingCount++
	default:
		s.unresolved[addressLost]++
	}
}

// lookAtFrames is called when the live table has caught up with the process.
func (s *Sampler) lookAtFrames() {
	if len(s.questions)+s.waitingCount == 0 {
		return
	}
	time := now()
	if time < s.looked+lookInterval {
		return
	}
	s.looked = time
	for key, q := range s.questions {
		for _, a := range s.codeOf(q.module).FromFrame(stateOf(&q.sample, q.module), s.memory.Read) {
			s.learn(a, time)
		}
		if q.sample.Time+lessonLifetime/4 < time {
			delete(s.questions, key)
		}
	}
	s.giveUpBefore(time - min(time, lessonLifetime))
}

func (s *Sampler) giveUpBefore(time uint64) {
	for key, events := range s.waiting {
		kept := slices.DeleteFunc(events, func(e perf.Event) bool { return e.Time < time })
		if given := len(events) - len(kept); given > 0 {
			s.unresolved[addressLost] += uint64(given)
			s.waitingCount -= given
		}
		if s.waiting[key] = kept; len(kept) == 0 {
			delete(s.waiting, key)
		}
	}
}
