package access

import (
	"unsafe"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/elffile"
)

const (
	// resolverLifetime is after how many samples the resolver is replaced, since it caches a type for each block size.
	resolverLifetime = 1 << 20
	// maxBacklogBytes is how far the symbolizer may fall behind before the program has to wait for it.
	maxBacklogBytes = 64 << 20
	// minBatch is the smallest batch that is worth waking another thread for.
	minBatch = 64
)

// A job is a sample to symbolize, with all that only the draining goroutine can look up.
type job struct {
	located
	event  perf.Event
	memory *place.Map
	// origin is where the block was allocated, if there is a block.
	origin *origin
	// unrecorded is set for a block with a mapping of its own, which a sampled run has not recorded.
	unrecorded bool
}

// An origin is where a site's blocks are allocated.
type origin struct {
	function string
	calls    []symbol.Call
	// stack is set only if there is a log.
	stack []model.Frame
}

// A symbolizer finds the types and names of samples, and tallies them. It works on a goroutine of its own, because a
// module's debug information can take seconds to read, and a program blocks when its rings are not drained.
type symbolizer struct {
	backlog      []job
	backlogBytes uintptr
	// done is closed when the goroutine has finished its batch. Until then only it may use the fields below.
	done chan struct{}

	libc     span.Range
	tally    tally
	log      *Log
	lines    lineWriter
	resolver *place.Resolver
	current  *job
}

func newSymbolizer(libc span.Range, log *Log) *symbolizer {
	s := &symbolizer{done: make(chan struct{}), libc: libc, log: log}
	s.tally = tally{entries: map[entryKey]*model.Access{}, structs: map[structKey]*model.HotStruct{}}
	close(s.done)
	return s
}

func (s *symbolizer) add(j job) {
	s.backlog = append(s.backlog, j)
	s.backlogBytes += unsafe.Sizeof(j) + unsafe.Sizeof(*j.event.Sample) + uintptr(len(j.event.Stack))
	if len(s.backlog) >= minBatch && s.isIdle() || s.backlogBytes > maxBacklogBytes {
		s.handOver()
	}
}

func (s *symbolizer) isIdle() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// handOver waits for the current batch to finish, and starts a goroutine on the backlog.
func (s *symbolizer) handOver() {
	<-s.done
	batch, done := s.backlog, make(chan struct{})
	s.backlog, s.backlogBytes, s.done = nil, 0, done
	go func() {
		defer close(done)
		for i := range batch {
			s.symbolize(&batch[i])
		}
	}()
}

// finish returns once every job is in the tally.
func (s *symbolizer) finish() {
	s.handOver()
	<-s.done
}

func (s *symbolizer) symbolize(j *job) {
	s.current = j
	if s.tally.samples%resolverLifetime == 0 {
		s.resolver = place.NewResolver(j.memory, s)
	}
	s.resolver.Map = j.memory
	p := s.resolve(j)
	key := keyOf(j.memory, &p, &j.located)
	s.tally.add(key, &p, &j.located, &j.event)
	if s.log != nil {
		s.log.write(s.lines.line(j, key, s.log.source))
	}
}

func (s *symbolizer) resolve(j *job) place.Place {
	if !j.Known {
		return place.Place{Location: model.TLSMemory}
	}
	query := place.Query{Address: j.Address, Block: j.block, PC: j.PC, Registers: j.Frame}
	// The types of libc and of the allocator would only be noise, and libc's are slow to read.
	if module := j.memory.Module(j.Address); module != nil && s.libc.Contains(j.Address) {
		name := module.Object.OwnSymbol(elffile.Data, j.Address-module.Bias)
		return place.Place{Query: query, Location: model.StaticMemory, Symbol: name, Module: module}
	}
	inAllocator := j.block.Site == 0 && j.memory.Untracked == "" && j.memory.Allocator.Contains(j.Address)
	if s.libc.Contains(j.PC) || inAllocator {
		query.PC = 0
	}
	p := s.resolver.Resolve(query)
	if j.unrecorded {
		p.Location = model.HeapMemory
	}
	return p
}

// Calls implements [place.Sites] for the current job.
func (s *symbolizer) Calls(uint32) (function string, stack []symbol.Call) {
	return s.current.origin.function, s.current.origin.calls
}
