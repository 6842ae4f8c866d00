package ledger

import (
	"encoding/hex"
	"fmt"
	"math"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// maxModules bounds the modules that a process can make the collector keep.
const maxModules = 1 << 16

// A RingSink applies the records of one ring to a ledger. A record leaves out what earlier ones of its ring have said,
// and the sink remembers that.
type RingSink struct {
	ledger *Ledger
	// thread is the one that writes the ring. Use currentThread, since it is nil at first.
	thread *thread
	stacks stackDecoder
	// tag is that of a malloc in the thread's current context, or 0 if it must be looked up again.
	tag siteKey
	// ordinal counts the thread's allocations.
	ordinal uint64
	// writer is that of the thread's changes of test case on this ring, or 0 if it has made none.
	writer int32
	// testCase is the latest of those changes.
	testCase caseChange
	// newest is the address of the thread's latest block, or 0 if that was young. newestSite tells it from a later
	// block at the same address, and is 0 if there is none.
	newest     uint64
	newestSite uint32
	// resized is the block that a realloc has released, until the call's outcome is known. Otherwise its site is 0.
	resized             heap.Block
	resizedWasTemporary bool
	// space is the pool of the next object.
	space int32
	// released is the memory that the thread gave back last. A resize in place brings its objects back.
	released arena
}

// NewRingSink returns the sink for a new ring.
func (l *Ledger) NewRingSink() *RingSink {
	s := &RingSink{ledger: l}
	l.sinks = append(l.sinks, s)
	return s
}

// Apply implements [wire.Sink]. This loop is most of the collector's work. Its body must stay small enough for the
// compiler to inline it; BenchmarkDrain shows when it is not.
func (s *RingSink) Apply(batch wire.Batch) {
	for record := range batch.Records() {
		switch {
		case record.Kind() == wire.RecordAlloc:
			if err := s.allocate(record); err != nil {
				batch.Fail(err)
			}
		case record.Kind() == wire.RecordFree && s.ledger.fast:
			s.free(record.Value(), record.ReleaseWord())
		case record.Kind() == wire.RecordFree:
			s.freeSlowly(record)
		case record.Kind() == wire.RecordReallocFree:
			s.resized, s.resizedWasTemporary = s.freeSlowly(record)
		default:
			if err := s.applyRare(record); err != nil {
				batch.Fail(err)
			}
		}
	}
}

// applyRare applies every record but the allocations and frees of heap blocks. records.h gives their fields.
func (s *RingSink) applyRare(record wire.Record) error {
	if record.Kind() == wire.RecordTally {
		return s.applyTallies(record.Tallies(), false)
	}
	l, value, body := s.ledger, record.Value(), record.Body()
	switch record.Kind() {
	case wire.RecordStack:
		return s.stacks.decode(l.stacks, record.StackWord(), record.Frames())
	case wire.RecordFold:
		return s.applyFold(record.Tallies(), uint32(value))
	case wire.RecordTicket:
		if err := s.issueTicket(uint32(value), body); err != nil {
			return err
		}
	case wire.RecordPromote:
		if err := l.young.applyPromotion(record.Sequence, value, body); err != nil {
			return err
		}
	case wire.RecordReallocEnd:
		s.endRealloc(record.Sequence, value, body)
		return nil // Only a young block has a body.
	case wire.RecordThread:
		s.setThread(uint32(value))
		if ordinal := body.Word(); ordinal != s.ordinal {
			s.ordinal, s.newestSite = ordinal, 0
		}
	case wire.RecordActor:
		l.threads.setActor(s.currentThread(), readName(body))
	case wire.RecordCase:
		s.changeCase(value, body.Text())
	case wire.RecordLoopBegin:
		l.loops.beginIteration(s.currentThread(), readName(body))
	case wire.RecordLoopEnd:
		count := min(value, math.MaxUint32)
		if loop := l.loops.number(readName(body)); loop != 0 && count != 0 {
			l.loops.endIterations(s.currentThread(), loop, count)
		}
	case wire.RecordSpace:
		s.space = l.pools.number(readName(body))
	case wire.RecordPoolFree:
		caller, space := body.Word(), readName(body)
		// A fork does not know the objects that it inherits, so it cannot call a free invalid.
		if wasLive := l.pools.free(value, space); !wasLive && l.sites.first == 0 {
			l.noteInvalidFree(caller, value, space)
		}
	case wire.RecordModule:
		return s.loadModule(value, body)
	case wire.RecordUnload:
		l.stacks.Unload(value)
	case wire.RecordExecutable, wire.RecordArgument, wire.RecordLibrary:
		if err := l.program.add(record.Kind(), value, body.Text()); err != nil {
			return err
		}
	case wire.RecordEvent:
		return s.applyEvent(record)
	case wire.RecordFork:
		l.beginFork(uint32(value))
	case wire.RecordForkEnd:
		l.forks.end(uint32(value), int(int32(body.Word())))
	case wire.RecordSpawn:
		l.observer.Spawned(int(int32(value)))
	case wire.RecordProgram:
		l.observer.Launching(LaunchStep{
			Kind: value, Time: body.Word(), PID: int(int32(body.Word())), Path: body.Text(), Argument: body.Text(),
		})
	case wire.RecordClaim:
		l.addresses.claim(span.Range{Start: value, End: body.Word()}, body.Word())
	case wire.RecordMapping:
		s.changeMapping(span.Pages(span.Range{Start: value, End: body.Word()}), body.Word())
	case wire.RecordIgnore:
		l.table.Ignore(value)
		l.hasIgnored = true
	case wire.RecordRootRegion:
		l.addresses.changeRootRegion(span.Range{Start: value, End: body.Word()}, body.Word() != 0)
	}
	return body.Err()
}

// readName reads the name of an actor, a loop or a pool.
func readName(body *wire.Body) string {
	text := body.Text()
	return text[:min(len(text), wire.MaxNameBytes)]
}

// setThread hands the ring to a thread. A ring changes hands only when its thread has ended.
func (s *RingSink) setThread(number uint32) {
	if s.thread != nil {
		if s.thread.number == number {
			return
		}
		s.ledger.threads.detach(s.thread, s)
	}
	s.thread = s.ledger.threads.attach(number, s)
	s.newestSite, s.writer, s.testCase = 0, 0, caseChange{}
}

// currentThread returns the thread that writes the ring. The library names it in the ring's first record. If that
// record had to be dropped, we assume the main thread.
func (s *RingSink) currentThread() *thread {
	if s.thread == nil {
		s.setThread(1)
	}
	return s.thread
}

// context returns that of the ring's next allocation on the heap.
func (s *RingSink) context() context {
	c := s.currentThread().context()
	c.writer = s.writer
	return c
}

func (s *RingSink) changeMapping(r span.Range, change uint64) {
	l := s.ledger
	l.addresses.mapped.Change(r, change != wire.MappingUnmapped)
	switch change {
	case wire.MappingUnmapped:
		l.pools.release(&s.released, r.Start, r.End-r.Start)
	case wire.MappingRemapped:
		l.pools.restore(&s.released, r.Start, r.End-r.Start)
	}
}

func (s *RingSink) loadModule(start uint64, body *wire.Body) error {
	module := stacks.Module{
		Range: span.Range{Start: start, End: body.Word()}, Bias: body.Word(),
		BuildID: hex.EncodeToString([]byte(body.Text())), Name: body.Text(),
	}
	if err := body.Err(); err != nil {
		return err
	}
	l := s.ledger
	if len(l.stacks.Modules) >= maxModules {
		return fmt.Errorf("more than %d distinct loads of modules that allocate", maxModules)
	}
	if isNew := l.stacks.Load(module); isNew {
		l.observer.ModuleLoaded(module)
	}
	return nil
}
