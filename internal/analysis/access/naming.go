package access

import (
	"unsafe"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol"
)

const (
	// The resolver is replaced after this many samples, since it remembers each size of block that it meets.
	resolverLifetime = 1 << 20
	// maxBacklogBytes is how far naming may fall behind before the program has to wait for it.
	maxBacklogBytes = 64 << 20
	// minBatch is worth waking another thread for.
	minBatch = 64
)

// A finding is a sample with all that only the image's goroutine can tell of it.
type finding struct {
	touch
	event  perf.Event
	memory *place.Map
	// origin is that of the block, if there is one.
	origin *origin
	// unrecorded is set for a block with a mapping of its own, which a sampled run has not recorded.
	unrecorded bool
}

// An origin is where a site's blocks are allocated.
type origin struct {
	function string
	calls    []symbol.Call
	// stack is there only for the log.
	stack []model.Frame
}

// naming gives findings their types and names on another goroutine. A module's debug information can take seconds to
// read, and a program whose rings are not drained stands still.
type naming struct {
	backlog      []finding
	backlogBytes uintptr
	// done is closed when the goroutine has ended. Until then the fields below are its own.
	done chan struct{}

	libc     span.Range
	tally    tally
	log      *Log
	lines    lineWriter
	resolver *place.Resolver
	current  *finding
}

func newNaming(libc span.Range, log *Log) *naming {
	n := &naming{done: make(chan struct{}), libc: libc, tally: newTally(), log: log}
	close(n.done)
	return n
}

func (n *naming) add(f finding) {
	n.backlog = append(n.backlog, f)
	n.backlogBytes += unsafe.Sizeof(f) + unsafe.Sizeof(*f.event.Sample) + uintptr(len(f.event.Stack))
	if len(n.backlog) >= minBatch && n.isIdle() || n.backlogBytes > maxBacklogBytes {
		n.handOver()
	}
}

func (n *naming) isIdle() bool {
	select {
	case <-n.done:
		return true
	default:
		return false
	}
}

// handOver waits for the last batch, and starts on the backlog.
func (n *naming) handOver() {
	<-n.done
	batch, done := n.backlog, make(chan struct{})
	n.backlog, n.backlogBytes, n.done = nil, 0, done
	go func() {
		defer close(done)
		for i := range batch {
			n.name(&batch[i])
		}
	}()
}

// finish returns once every finding is in the tally.
func (n *naming) finish() {
	n.handOver()
	<-n.done
}

func (n *naming) name(f *finding) {
	if n.current = f; n.tally.samples%resolverLifetime == 0 {
		n.resolver = place.NewResolver(f.memory, n)
	}
	n.resolver.Map = f.memory
	p := n.resolve(f)
	key := keyOf(f.memory, &p, &f.touch)
	if n.tally.add(key, &p, &f.touch, &f.event); n.log != nil {
		n.log.write(n.lines.line(f, key, n.log.source))
	}
}

func (n *naming) resolve(f *finding) place.Place {
	if !f.Known {
		return place.Place{Location: model.TLSMemory}
	}
	query := place.Query{Address: f.Address, Block: f.block, PC: f.PC, Registers: symbol.Registers{SP: f.SP, FP: f.BP}}
	// The types of libc and of the allocator would only be noise, and libc's are slow to read.
	if module := f.memory.Module(f.Address); module != nil && n.libc.Contains(f.Address) {
		name, _, _ := module.Object.DataSymbol(f.Address - module.Bias)
		return place.Place{Query: query, Location: model.StaticMemory, Symbol: name, Module: module}
	}
	if n.libc.Contains(f.PC) || f.block.Site == 0 && f.memory.Untracked == "" && f.memory.Allocator.Contains(f.Address) {
		query.PC = 0
	}
	p := n.resolver.Resolve(query)
	if f.unrecorded {
		p.Location = model.HeapMemory
	}
	return p
}

// Calls implements [place.Sites] for the finding that is being named.
func (n *naming) Calls(uint32) (function string, stack []symbol.Call) {
	return n.current.origin.function, n.current.origin.calls
}
