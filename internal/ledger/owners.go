package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"memtrack/internal/model"
)

// A server may start threads and name actors for ever. Those beyond these counts are reported together.
const (
	namedThreads = 256
	namedActors  = 1 << 16

	laterThreads = "later threads"
	laterActors  = "later actors"
)

// An owner is a thread or an actor.
type owner struct {
	gauge
	model.Owner
	// thread is the number of a thread that is reported by itself, or 0.
	thread uint32
}

// A strand is one thread of the program. It writes to several rings if its hooks nest.
type strand struct {
	number uint32
	// self and actor are owners. They are equal while the thread allocates for itself.
	self, actor int32
	// loops holds those that it has begun and not ended, the innermost last.
	loops []int32
	rings []*Thread
}

func (l *Ledger) addOwner(o owner) int32 {
	l.owners = append(l.owners, o)
	return int32(len(l.owners) - 1)
}

// ownerOfThread reuses the books of a later thread that has ended and left nothing behind.
func (l *Ledger) ownerOfThread(number uint32) int32 {
	if number <= namedThreads {
		return l.addOwner(owner{Owner: model.Owner{Name: fmt.Sprint("thread ", number), Thread: true}, thread: number})
	}
	const tries = 4
	for range min(tries, len(l.retired)) {
		oldest := l.retired[0]
		if l.retired = l.retired[1:]; l.owners[oldest].live == 0 {
			return oldest
		}
		l.retired = append(l.retired, oldest)
	}
	return l.addOwner(owner{Owner: model.Owner{Name: laterThreads, Thread: true}})
}

func (l *Ledger) ownerOfActor(name string) int32 {
	if _, known := l.actors[name]; !known && len(l.actors) >= namedActors {
		name = laterActors
	}
	if _, known := l.actors[name]; !known {
		l.actors[name] = l.addOwner(owner{Owner: model.Owner{Name: name}})
	}
	return l.actors[name]
}

// belongTo hands the ring to a thread. A ring changes hands only when its thread has ended.
func (t *Thread) belongTo(number uint32) {
	l, before := t.ledger, t.strand
	if before != nil && before.number == number {
		return
	}
	if before != nil {
		before.rings = slices.DeleteFunc(before.rings, func(other *Thread) bool { return other == t })
		if len(before.rings) == 0 {
			if delete(l.strands, before.number); before.number > namedThreads {
				l.retired = append(l.retired, before.self)
			}
		}
	}
	if l.strands[number] == nil {
		self := l.ownerOfThread(number)
		l.strands[number] = &strand{number: number, self: self, actor: self}
	}
	t.strand, t.newest = l.strands[number], 0
	t.strand.rings = append(t.strand.rings, t)
	t.retag()
}

// own returns the ring's thread. The library names that first, unless the record had to be dropped.
func (t *Thread) own() *strand {
	if t.strand == nil {
		t.belongTo(1)
	}
	return t.strand
}

func (s *strand) context(space int32) context {
	c := context{owner: s.actor, space: space}
	if len(s.loops) > 0 {
		c.loop = s.loops[len(s.loops)-1]
	}
	return c
}

// retag follows a change to the thread's context.
func (t *Thread) retag() {
	for _, ring := range t.strand.rings {
		ring.tag = 0
	}
}

func (t *Thread) setActor(name string) {
	s := t.own()
	if s.actor = s.self; name != "" {
		s.actor = t.ledger.ownerOfActor(name)
	}
	t.retag()
}

// ActorBytes returns the live bytes of whomever a thread allocates for at present.
func (l *Ledger) ActorBytes(thread uint32) uint64 {
	if s := l.strands[thread]; s != nil {
		return l.owners[s.actor].live
	}
	return 0
}

// Owners returns what the Actor of a site refers to.
func (l *Ledger) Owners() []model.Owner {
	list := make([]model.Owner, len(l.owners))
	for i := range list {
		list[i] = l.owners[i].Owner
	}
	return list
}

// Actors returns the named actors and then the threads that have allocated, each with the highest peak first. Of the
// later threads it gives the sum of what is live, and the highest peak or that sum.
func (l *Ledger) Actors() []model.Actor {
	var actors, threads []model.Actor
	later := model.Actor{Name: laterThreads, Thread: true}
	for _, o := range l.owners {
		switch actor := (model.Actor{Name: o.Name, Thread: o.Thread, LiveBytes: o.live, PeakBytes: o.peak}); {
		case !o.Thread:
			actors = append(actors, actor)
		case o.thread == 0:
			later.LiveBytes += o.live
			later.PeakBytes = max(later.PeakBytes, o.peak, later.LiveBytes)
		default:
			threads = append(threads, actor)
		}
	}
	threads = slices.DeleteFunc(append(threads, later), func(thread model.Actor) bool { return thread.PeakBytes == 0 })
	byPeak := func(a, b model.Actor) int { return cmp.Compare(b.PeakBytes, a.PeakBytes) }
	slices.SortStableFunc(actors, byPeak)
	slices.SortStableFunc(threads, byPeak)
	return append(actors, threads...)
}
