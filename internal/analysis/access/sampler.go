// Package access turns the samples of one process into a tally of the data that it accesses.
//
// A [Sampler] is the timeline of the process's merger, which hands it each sample when the ledger has applied exactly
// the records from before that sample. So the block that the ledger finds at an address is the one that was accessed.
package access

import (
	"math"
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/perf"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
)

// The reasons why a sample gives no address, as the report names them.
const (
	noAccess    = "no_access"    // No load or store is near.
	addressLost = "address_lost" // The instruction is known, but its registers have since been overwritten.
	unknownCode = "unknown_code" // The code is generated, or cannot be read or decoded.
	inMemtrack  = "in_memtrack"  // The thread was running memtrack's own code.
	notYours    = "not_yours"    // The program is not the user's.
	// Dropped counts the samples that the collector had no room for.
	Dropped = "dropped"
)

// A Process is what a sampler needs to know of the sampled process.
type Process interface {
	proc.Reader
	place.Sites
	// Block returns the block that holds an address, as far as the records have been applied.
	Block(address uint64) (heap.Block, bool)
	// Survey brings the map up to date, if the process still lives.
	Survey(m *place.Map)
	// Stack returns a site's allocation stack, or nil if it is not known.
	Stack(site uint32) []model.Frame
	// IsMemtrack reports whether an address is in memtrack's library.
	IsMemtrack(address uint64) bool
	// Libc returns the addresses of the C library.
	Libc() span.Range
	// IsOwn reports whether the program is the user's. Other programs' samples are only counted.
	IsOwn() bool
}

// A Feed supplies the process's events in time order, as a [perf.Feed] does.
type Feed interface {
	// Take appends the events that have happened since the last call.
	Take(events []perf.Event) []perf.Event
	Close()
}

// A Sampler belongs to the goroutine that drains its process. It implements wire.Timeline.
type Sampler struct {
	feed       Feed
	memory     memoryMap
	origins    map[uint32]*origin
	symbolizer *symbolizer
	coverage   coverage
	unresolved map[string]uint64
	// queue[next:] has the events that are waiting for earlier records to be applied.
	queue []perf.Event
	next  int

	finders  map[*symbol.Object]arch.AccessFinder
	recovery arch.Recovery
	inference
}

// A located access has the block that held its address at the time, if there was one.
type located struct {
	arch.Access
	block    heap.Block
	inferred bool
}

// NewSampler takes ownership of the feed and the map. The log may be nil.
func NewSampler(process Process, feed Feed, m *place.Map, log *Log) *Sampler {
	return &Sampler{
		feed: feed, symbolizer: newSymbolizer(process.Libc(), log), inference: newInference(),
		memory:   memoryMap{Process: process, Map: m, threads: map[int32]bool{}, stacks: map[uint32][]model.Frame{}},
		coverage: coverage{faults: map[data]uint64{}, touched: map[uint32]bool{}},
		origins:  map[uint32]*origin{}, unresolved: map[string]uint64{}, finders: map[*symbol.Object]arch.AccessFinder{},
	}
}

// Drain calls drainRecords, and then takes the samples that had arrived before that call: every record older than they
// are has been applied by then.
func (s *Sampler) Drain(drainRecords func() (uint64, error)) (words uint64, err error) {
	s.Gather()
	var latest uint64
	if len(s.queue) > 0 {
		latest = s.queue[len(s.queue)-1].Time
	}
	words, err = drainRecords()
	if err == nil {
		s.Reach(latest + 1)
		s.readFrames()
	}
	return words, err
}

// Gather implements wire.Timeline.
func (s *Sampler) Gather() {
	s.queue, s.next = s.feed.Take(slices.Delete(s.queue, 0, s.next)), 0
}

// Reach implements wire.Timeline.
func (s *Sampler) Reach(time uint64) (next uint64) {
	for ; s.next < len(s.queue); s.next++ {
		e := &s.queue[s.next]
		if e.Time >= time {
			return e.Time
		}
		s.take(e)
	}
	return math.MaxUint64
}

func (s *Sampler) take(e *perf.Event) {
	switch {
	case e.Kind == perf.Mapped:
		s.memory.changed = e.Time
	case !s.memory.IsOwn():
		if e.Sample != nil {
			s.unresolved[notYours]++
		}
	case e.Kind == perf.Fault:
		if !s.memory.IsMemtrack(e.PC) {
			s.coverage.addFault(s.memory.faulted(e))
		}
	default:
		s.takeSample(e)
	}
}

func (s *Sampler) takeSample(e *perf.Event) {
	module := s.memory.enter(e)
	switch {
	case s.memory.isInMemtrack(e):
		s.unresolved[inMemtrack]++
	case e.Kind == perf.Precise:
		a := arch.Access{PC: e.PC}
		if module != nil {
			a = s.finderOf(module).Describe(e.PC, module.Bias)
		}
		a.Address, a.Known, a.Store = e.Address, true, e.Source.IsStore()
		a.Frame = e.Registers.Frame()
		s.count(s.locate(a), e)
	case module == nil:
		s.unresolved[unknownCode]++
	default:
		s.takeTick(e, module)
	}
}

func (s *Sampler) finderOf(module *place.Module) arch.AccessFinder {
	if s.finders[module.Object] == nil {
		s.finders[module.Object] = newFinder(module.Object)
	}
	return s.finders[module.Object]
}

func stateOf(e *perf.Event, module *place.Module) arch.Sample {
	return arch.Sample{Registers: &e.Registers, Stack: e.Stack, Bias: module.Bias}
}

// takeTick handles a timer sample, whose access has to be worked out from the machine code.
func (s *Sampler) takeTick(e *perf.Event, module *place.Module) {
	r := &s.recovery
	s.finderOf(module).Recover(stateOf(e, module), r)
	for _, a := range r.Seen {
		s.noteAddress(a, e.Time)
	}
	switch {
	case r.Undecodable:
		s.unresolved[unknownCode]++
	case r.Charged.PC == 0:
		s.unresolved[noAccess]++
	case r.Charged.Known:
		s.count(s.locate(r.Charged), e)
	case r.Charged.ThreadLocal:
		s.count(located{Access: r.Charged}, e)
	default:
		s.infer(r, e, module)
	}
}

func (s *Sampler) locate(a arch.Access) located {
	block, ok := s.memory.Block(a.Address)
	if !ok {
		return located{Access: a}
	}
	s.coverage.touched[block.Site] = true
	return located{Access: a, block: block}
}

// count hands a sample to the symbolizer, with all that must be looked up while the process is as the sample saw it.
func (s *Sampler) count(a located, e *perf.Event) {
	j := job{located: a, event: *e}
	switch {
	case a.block.Site != 0:
		j.origin = s.originOf(a.block.Site)
	case a.Known && s.memory.Module(a.Address) == nil:
		j.unrecorded = s.memory.classify(a.Address, e.Time).Location == model.HeapMemory
	}
	j.memory = s.memory.freeze()
	s.symbolizer.add(j)
}

func (s *Sampler) originOf(site uint32) *origin {
	o := s.origins[site]
	if o == nil {
		o = new(origin)
		o.function, o.calls = s.memory.Calls(site)
		if s.symbolizer.log != nil {
			o.stack = s.memory.stack(site)
		}
		s.origins[site] = o
	}
	return o
}

// Finish counts the last samples, and returns the tally, unsorted. sitesByStack has the process's sites, in groups that
// share an allocation stack.
func (s *Sampler) Finish(sitesByStack [][]Site) *model.Accesses {
	s.Gather()
	s.Reach(math.MaxUint64)
	s.giveUpBefore(math.MaxUint64)
	s.Stop()
	out := s.symbolizer.tally.result(s.memory.stack)
	out.Unresolved = s.unresolved
	out.FirstTouches = s.coverage.firstTouches(s.memory.stack)
	out.Untouched = s.coverage.untouched(sitesByStack, s.memory.stack)
	return out
}

// Stop takes no more samples, and returns once the process's modules are no longer in use.
func (s *Sampler) Stop() {
	s.feed.Close()
	s.queue, s.next = nil, 0
	s.symbolizer.finish()
}

// Close stops, and releases the map.
func (s *Sampler) Close() {
	s.Stop()
	s.memory.Release()
}
