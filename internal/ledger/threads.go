package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"memtrack/internal/model"
)

// A server may start threads and name actors for ever. Those beyond these counts are reported together.
const (
	maxNamedThreads = 256
	maxNamedActors  = 1 << 16

	laterThreads = "later threads"
	laterActors  = "later actors"
)

// Threads follows a process's threads, and the accounts that they charge their allocations to.
type Threads struct {
	running  map[uint32]*thread
	accounts []account
	// actors maps the name of an actor to its account.
	actors map[string]int32
	// retired holds the accounts of ended threads beyond maxNamedThreads, oldest first.
	retired []int32
}

// An account holds the live bytes of a thread, or of an actor that the program has named.
type account struct {
	bytes gauge
	owner model.Owner
	// thread is the number of a thread that is reported by itself, or 0.
	thread uint32
}

type thread struct {
	number uint32
	// own is the thread's own account. charged is the one that it allocates for now: its own, or an actor's.
	own, charged int32
	// loops holds the loops that the thread has begun and not ended, the innermost last.
	loops []int32
	// sinks has more than one entry if the thread's hooks have nested, since each level writes to its own ring.
	sinks []*RingSink
}

func (t *thread) context() context {
	c := context{account: t.charged}
	if len(t.loops) > 0 {
		c.loop = t.loops[len(t.loops)-1]
	}
	return c
}

// contextChanged makes the thread's sinks look their tags up again.
func (t *thread) contextChanged() {
	for _, sink := range t.sinks {
		sink.tag = 0
	}
}

// attach returns the thread with a number, which from now on writes to a sink's ring.
func (ts *Threads) attach(number uint32, sink *RingSink) *thread {
	t := ts.running[number]
	if t == nil {
		own := ts.threadAccount(number)
		t = &thread{number: number, own: own, charged: own}
		ts.running[number] = t
	}
	t.sinks = append(t.sinks, sink)
	t.contextChanged()
	return t
}

// detach takes a ring from a thread that has ended, and forgets the thread if that was its last.
func (ts *Threads) detach(t *thread, sink *RingSink) {
	t.sinks = slices.DeleteFunc(t.sinks, func(other *RingSink) bool { return other == sink })
	if len(t.sinks) > 0 {
		return
	}
	delete(ts.running, t.number)
	if t.number > maxNamedThreads {
		ts.retired = append(ts.retired, t.own)
	}
}

func (ts *Threads) open(owner model.Owner, thread uint32) int32 {
	ts.accounts = append(ts.accounts, account{owner: owner, thread: thread})
	return int32(len(ts.accounts) - 1)
}

// threadAccount returns the account of a new thread. A thread beyond maxNamedThreads reuses a retired account that has
// nothing live, so that threads which come and go do not add sites without end.
func (ts *Threads) threadAccount(number uint32) int32 {
	if number <= maxNamedThreads {
		return ts.open(model.Owner{Name: fmt.Sprint("thread ", number), Thread: true}, number)
	}
	const maxTries = 4
	for range min(maxTries, len(ts.retired)) {
		oldest := ts.retired[0]
		ts.retired = ts.retired[1:]
		if ts.accounts[oldest].bytes.live == 0 {
			return oldest
		}
		ts.retired = append(ts.retired, oldest)
	}
	return ts.open(model.Owner{Name: laterThreads, Thread: true}, 0)
}

func (ts *Threads) actorAccount(name string) int32 {
	if _, known := ts.actors[name]; !known && len(ts.actors) >= maxNamedActors {
		name = laterActors
	}
	if _, known := ts.actors[name]; !known {
		ts.actors[name] = ts.open(model.Owner{Name: name}, 0)
	}
	return ts.actors[name]
}

// setActor charges a thread's allocations to an actor, or to the thread itself if the name is empty.
func (ts *Threads) setActor(t *thread, name string) {
	t.charged = t.own
	if name != "" {
		t.charged = ts.actorAccount(name)
	}
	t.contextChanged()
}

// ActorBytes returns the live bytes of the account that a thread allocates for now.
func (ts *Threads) ActorBytes(thread uint32) uint64 {
	if t := ts.running[thread]; t != nil {
		return atLeastZero(ts.accounts[t.charged].bytes.live)
	}
	return 0
}

// Owners returns the list that model.Site.Actor is an index in.
func (ts *Threads) Owners() []model.Owner {
	list := make([]model.Owner, len(ts.accounts))
	for i := range list {
		list[i] = ts.accounts[i].owner
	}
	return list
}

// Actors returns the named actors and then the threads that have allocated, each with the highest peak first. The later
// threads share one entry. Its live bytes are their sum, and its peak is that sum or the highest peak of any of them.
func (ts *Threads) Actors() []model.Actor {
	var actors, threads []model.Actor
	later := model.Actor{Name: laterThreads, Thread: true}
	for _, a := range ts.accounts {
		actor := model.Actor{
			Name: a.owner.Name, Thread: a.owner.Thread, LiveBytes: atLeastZero(a.bytes.live), PeakBytes: a.bytes.peak,
		}
		switch {
		case !actor.Thread:
			actors = append(actors, actor)
		case a.thread == 0:
			later.LiveBytes += actor.LiveBytes
			later.PeakBytes = max(later.PeakBytes, actor.PeakBytes, later.LiveBytes)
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
