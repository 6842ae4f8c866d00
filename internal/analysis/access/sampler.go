// Package access turns the samples of one executable image into a tally of the data that it touches.
//
// A [Sampler] is the timeline of the image's merger: it sees each sample when the live table is as the heap was then.
package access

import (
	"math"
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol"
)

// The reasons why a sample gives no address, as the report names them.
const (
	noAccess    = "no_access"    // No load or store is near.
	addressLost = "address_lost" // The access is known, but no register still tells where it went.
	unknownCode = "unknown_code" // The code is generated, or cannot be read or decoded.
	inMemtrack  = "in_memtrack"
	notYours    = "not_yours" // The program is not the user's.
	// Dropped counts the samples that the collector had no room for.
	Dropped = "dropped"
)

// A Process is what a sampler needs to know of its image.
type Process interface {
	place.Memory
	place.Sites
	// Block returns the block that holds an address, as far as the records have been applied.
	Block(address uint64) (heap.Block, bool)
	// Survey brings the map up to date, if the process still lives.
	Survey(m *place.Map)
	// Stack returns a site's allocation stack, or nil if it is not known.
	Stack(site uint32) []model.Frame
	// IsMemtrack reports whether an address is in the library.
	IsMemtrack(address uint64) bool
	Libc() span.Range
	IsOwn() bool
}

// A Sampler belongs to its image's goroutine. It implements wire.Timeline.
type Sampler struct {
	feed       *perf.Feed
	memory     memoryMap
	origins    map[uint32]*origin
	naming     *naming
	coverage   coverage
	unresolved map[string]uint64
	// queue has the events that wait for the records before them, from next on.
	queue []perf.Event
	next  int

	code     map[*symbol.Object]*x86.Code
	recovery x86.Recovery
	inference
}

// A touch is an access with the block that held its address at the time.
type touch struct {
	x86.Access
	block    heap.Block
	inferred bool
}

// NewSampler takes over the feed and the map. The log may be nil.
func NewSampler(process Process, feed *perf.Feed, m *place.Map, log *Log) *Sampler {
	return &Sampler{
		feed: feed, memory: newMemoryMap(process, m), origins: map[uint32]*origin{}, naming: newNaming(process.Libc(), log),
		coverage: newCoverage(), unresolved: map[string]uint64{},
		code: map[*symbol.Object]*x86.Code{}, inference: newInference(),
	}
}

// Drain wraps the merger's. The samples that were there before it began need wait for no other record.
func (s *Sampler) Drain(drainRecords func() (uint64, error)) (words uint64, err error) {
	s.Gather()
	var latest uint64
	if len(s.queue) > 0 {
		latest = s.queue[len(s.queue)-1].Time
	}
	if words, err = drainRecords(); err == nil {
		s.Reach(latest + 1)
		s.lookAtFrames()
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
	case s.memory.isMemtracksDoing(e):
		s.unresolved[inMemtrack]++
	case e.Kind == perf.Precise:
		a := x86.Access{PC: e.PC}
		if module != nil {
			a = s.codeOf(module).Describe(e.PC, module.Bias)
		}
		a.Address, a.Known, a.Store = e.Address, true, e.Source.IsStore()
		a.SP, a.BP = e.Registers[perf.SP], e.Registers[perf.BP]
		s.count(s.locate(a), e)
	case module == nil:
		s.unresolved[unknownCode]++
	default:
		s.takeTick(e, module)
	}
}

func (s *Sampler) codeOf(module *place.Module) *x86.Code {
	if s.code[module.Object] == nil {
		s.code[module.Object] = x86.NewCode(module.Object)
	}
	return s.code[module.Object]
}

func stateOf(e *perf.Event, module *place.Module) *x86.Sample {
	return &x86.Sample{PC: e.PC, Flags: e.Flags, Registers: &e.Registers, Stack: e.Stack, Bias: module.Bias}
}

func (s *Sampler) takeTick(e *perf.Event, module *place.Module) {
	r := &s.recovery
	s.codeOf(module).Recover(stateOf(e, module), r)
	for _, a := range r.Seen {
		s.learn(a, e.Time)
	}
	switch {
	case r.Undecodable:
		s.unresolved[unknownCode]++
	case r.Charged.PC == 0:
		s.unresolved[noAccess]++
	case r.Charged.Known:
		s.count(s.locate(r.Charged), e)
	case r.Charged.ThreadLocal:
		s.count(touch{Access: r.Charged}, e)
	default:
		s.infer(r, e, module)
	}
}

func (s *Sampler) locate(a x86.Access) touch {
	block, _ := s.memory.Block(a.Address)
	s.coverage.touched[block.Site] = true
	return touch{Access: a, block: block}
}

func (s *Sampler) count(t touch, e *perf.Event) {
	f := finding{touch: t, event: *e}
	switch {
	case t.block.Site != 0:
		f.origin = s.originOf(t.block.Site)
	case t.Known && s.memory.Module(t.Address) == nil:
		f.unrecorded = s.memory.outline(t.Address, e.Time).Location == model.HeapMemory
	}
	f.memory = s.memory.freeze()
	s.naming.add(f)
}

func (s *Sampler) originOf(site uint32) *origin {
	o := s.origins[site]
	if o == nil {
		o = new(origin)
		if o.function, o.calls = s.memory.Calls(site); s.naming.log != nil {
			o.stack = s.memory.stack(site)
		}
		s.origins[site] = o
	}
	return o
}

// Finish counts the last samples, and returns the tally in no order. Sites with one stack are grouped together.
func (s *Sampler) Finish(sitesByStack [][]Site) *model.Accesses {
	s.Gather()
	s.Reach(math.MaxUint64)
	s.giveUpBefore(math.MaxUint64)
	s.Stop()
	out := s.naming.tally.result(s.memory.stack)
	out.Unresolved, out.FirstTouches, out.Untouched = s.unresolved, s.coverage.firstTouches(s.memory.stack), s.coverage.untouched(sitesByStack, s.memory.stack)
	return out
}

// Stop takes no more samples, and returns once the image's modules are no longer in use.
func (s *Sampler) Stop() {
	s.feed.Close()
	s.queue, s.next = nil, 0
	s.naming.finish()
}

// Close stops, and releases the map.
func (s *Sampler) Close() {
	s.Stop()
	s.memory.Release()
}
