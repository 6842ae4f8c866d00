package tracee

import (
	"maps"
	"slices"
	"time"

	"memtrack/internal/analysis"
	"memtrack/internal/analysis/access"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
)

// accessPoll is the longest that samples wait in the kernel's buffers.
const accessPoll = 20 * time.Millisecond

// An accessSampler samples the loads and stores of one process. It implements [access.Process].
type accessSampler struct {
	analyzer  *analyzer
	ancestors ancestors
	sampler   *access.Sampler
	memory    proc.Memory
	// opened are the /proc files of a fork, which sends none of its own.
	opened      proc.Files
	stopBeating func()
}

// startAccessSampler is called before the first drain. It returns nil if the process's accesses are not sampled.
func startAccessSampler(a *analyzer, inherited ancestors) *accessSampler {
	shared, p := a.config.Accesses, a.process
	if shared == nil || shared.events == nil || p.pid == 0 && p.gone.Load() {
		return nil
	}
	if p.pid == 0 {
		a.warnings.Add("the accesses of a process that the collector cannot see were not sampled; " +
			"run both in one PID namespace")
		return nil
	}
	feed, err := shared.events.Claim(p.pid, a.id.StartedNs)
	if err != nil {
		a.warnings.Add("the accesses of a process were not sampled, because " + err.Error())
		return nil
	}
	s := &accessSampler{analyzer: a, ancestors: inherited, memory: proc.Memory{Files: p.files}, opened: proc.NoFiles()}
	if p.files.Maps == proc.None {
		s.opened.OpenMissing(proc.Listed(p.pid))
		s.memory.Files = s.opened
	}
	// Any sample may be the first to need a module's debug information, while the program waits for room in a ring.
	s.stopBeating = a.config.Heartbeat.KeepBeating()
	s.sampler = access.NewSampler(s, feed, place.New(p.libc, a.program.openMapped), shared.log)
	a.rings.merger.Timeline = s.sampler
	a.rings.merge = func() (uint64, error) { return s.sampler.Drain(a.rings.merger.Drain) }
	return s
}

// finish is called once at the tracee's end, while its ledger is whole and its modules are open. s may be nil.
func (s *accessSampler) finish() *model.Accesses {
	if s == nil {
		return nil
	}
	defer s.stopBeating()
	rings := s.analyzer.rings
	rings.merger.Timeline = nil
	if rings.fault != "" {
		s.sampler.Stop()
		return nil
	}
	return model.MergeAccesses(nil, s.sampler.Finish(s.sitesByStack()))
}

// sitesByStack leaves out the objects of pools, since a sample is counted for the heap block that they lie in.
func (s *accessSampler) sitesByStack() [][]access.Site {
	if !s.IsOwn() {
		return nil
	}
	l := s.analyzer.ledger
	sites, groups := l.Sites(), map[stacks.Node][]access.Site{}
	for i, site := range l.Counters().Sites() {
		if number := sites.At(i); site.Space == "" {
			node, _ := sites.Stack(number)
			groups[node] = append(groups[node], access.Site{
				Number: number, PeakBytes: max(site.Peak.Bytes, site.Live.Bytes), LiveBytes: site.Live.Bytes,
			})
		}
	}
	return slices.Collect(maps.Values(groups))
}

// close frees the sampler's resources. s may be nil.
func (s *accessSampler) close() {
	if s != nil {
		s.sampler.Close()
		s.opened.Close()
	}
}

func (s *accessSampler) Read(buffer []byte, address uint64) error {
	return s.memory.Read(buffer, address)
}

func (s *accessSampler) Block(address uint64) (heap.Block, bool) {
	return s.analyzer.ledger.BlockHolding(address)
}

func (s *accessSampler) IsMemtrack(address uint64) bool {
	return s.analyzer.process.layout.Library.Contains(address)
}

func (s *accessSampler) Libc() span.Range { return s.analyzer.process.layout.Libc }

func (s *accessSampler) IsOwn() bool {
	a := s.analyzer
	// The first samples come before the records that name the program.
	if !a.program.mayBeOwn() && a.ledger.Program().Executable == "" {
		return a.config.Policy.OwnsModule(proc.Executable(a.process.pid))
	}
	return a.program.mayBeOwn()
}

func (s *accessSampler) Survey(m *place.Map) {
	layout := &s.analyzer.process.layout
	mappings, _ := s.memory.Files.Mappings()
	// A fork that was quick to run another program has that one's mappings.
	library := span.Pages(layout.Library).Start
	if !slices.ContainsFunc(mappings, func(mapping proc.Mapping) bool { return mapping.Start == library }) {
		return
	}
	// A sampled run gets no record of the memory that an allocator other than libc's maps, so that has to be guessed.
	guessArenas := s.analyzer.config.sampled() && !libc.ProvidesMalloc(layout)
	var arenas []span.Range
	for i := range mappings {
		mapping := &mappings[i]
		followsGuard := i > 0 && !mappings[i-1].Readable && mappings[i-1].End == mapping.Start // As a thread's stack does.
		switch {
		case mapping.Path == "[heap]" && i+1 < len(mappings):
			// The break moves too often to look again each time, and nothing else gets mapped just above it.
			const maxGrowth = 1 << 30
			mapping.End = min(mapping.End+maxGrowth, mappings[i+1].Start)
		case guessArenas && mapping.Path == "" && mapping.Writable && !mapping.Shared && !followsGuard:
			arenas = append(arenas, mapping.Range)
		}
	}
	analysis.UpdateMap(m, s.analyzer.view(), mappings)
	m.Allocator = m.Allocator.With(arenas...)
}

// withSymbols calls use with a symbolizer that knows the site, if any does. New sites keep coming, so the process's own
// get a new symbolizer each time.
func (s *accessSampler) withSymbols(site uint32, use func(*analysis.Symbolizer)) {
	for _, ancestor := range s.ancestors {
		if ancestor.Sites.Contains(site) {
			use(ancestor)
			return
		}
	}
	if !s.analyzer.ledger.Sites().Inherited(site) {
		symbols := s.analyzer.symbolizer(nil, true)
		defer symbols.Release()
		use(symbols)
	}
}

func (s *accessSampler) Calls(site uint32) (linkage string, calls []symbol.Call) {
	s.withSymbols(site, func(symbols *analysis.Symbolizer) { linkage, calls = symbols.Calls(site) })
	return linkage, calls
}

func (s *accessSampler) Stack(site uint32) (stack []model.Frame) {
	s.withSymbols(site, func(symbols *analysis.Symbolizer) {
		stack, _ = symbols.Stack(site)
		symbols.Rules.MarkOwn(stack, false)
	})
	return stack
}

// ancestors let a fork symbolize the blocks that it has inherited, even after the processes that allocated them have
// ended. Only the sampling of accesses needs that.
type ancestors []*analysis.Symbolizer

// with returns the ancestors of a child of the analyzer's process. The child must release them.
func (list ancestors) with(parent *analyzer) (inherited ancestors) {
	if parent.config.Accesses == nil {
		return nil
	}
	for _, ancestor := range append(slices.Clip(list), parent.symbolizer(nil, true)) {
		inherited = append(inherited, ancestor.Retain())
	}
	return inherited
}

func (list ancestors) release() {
	for _, ancestor := range list {
		ancestor.Release()
	}
}
