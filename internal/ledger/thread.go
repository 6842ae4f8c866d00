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

// A Thread applies the records of one ring to the ledger. It implements [wire.Sink].
type Thread struct {
	ledger *Ledger
	// path holds the nodes of the last stack that the ring spelled out, outermost first.
	path []stacks.Node
	// recalled holds the stacks that the ring has numbered.
	recalled   [wire.CachedStacks]recalled
	unnumbered recalled
	// tag is that of a malloc in the thread's present context, or 0 if it has to be looked up.
	tag     siteKey
	ordinal uint64
	// newest is the thread's last block until it allocates again, and newestSite tells it from another at that address.
	newest     uint64
	newestSite uint32
	// caller is that of the last free.
	caller uint64
	// resized is the block that a realloc has released, until the call's outcome is known.
	resized          heap.Block
	resizedTemporary bool
	strand           *strand
	// space is that of the next object of a pool.
	space int32
	// arena is the memory that the thread has last released, with the objects that were in it.
	arena struct {
		start   uint64
		objects []heap.Block
	}
}

// A recalled stack remembers the site that it last led to, and for which tag.
type recalled struct {
	tag  siteKey
	site uint32
	node stacks.Node
}

// NewThread returns the sink for a new ring.
func (l *Ledger) NewThread() *Thread {
	t := &Thread{ledger: l}
	l.threads = append(l.threads, t)
	return t
}

// Other implements [wire.Sink].
func (t *Thread) Other(kind uint32, stamp, value uint64, body wire.Body) error {
	l := t.ledger
	switch kind {
	case wire.RecordReallocFree:
		// The library leaves out a caller that has not changed.
		if caller := body.Word(); caller != 0 {
			t.caller = caller
		}
		t.resized, t.resizedTemporary = t.freeInFull(stamp, value)
		return nil
	case wire.RecordReallocEnd:
		t.endRealloc(stamp, value != 0)
	case wire.RecordThread:
		t.belongTo(uint32(value))
		if ordinal := body.Word(); ordinal != t.ordinal {
			t.ordinal, t.newest = ordinal, 0
		}
	case wire.RecordActor:
		t.setActor(name(&body))
	case wire.RecordLoopBegin:
		t.beginIteration(name(&body))
	case wire.RecordLoopEnd:
		t.endIterations(name(&body), min(value, math.MaxUint32))
	case wire.RecordSpace:
		t.space = l.spaces.named(name(&body))
	case wire.RecordPoolFree:
		t.freeObject(value, body.Word(), name(&body))
	case wire.RecordModule:
		return l.loadModule(value, &body)
	case wire.RecordUnload:
		l.Stacks.Unload(value)
	case wire.RecordExecutable, wire.RecordArgument, wire.RecordLibrary:
		if err := l.identify(kind, value, body.Text()); err != nil {
			return err
		}
	case wire.RecordFork:
		l.pin(uint32(value))
	case wire.RecordForkEnd:
		l.endFork(uint32(value), int(int32(body.Word())))
	case wire.RecordSpawn:
		l.observer.Spawned(int(int32(value)))
	case wire.RecordProgram:
		l.observer.Launching(body.Text())
	case wire.RecordClaim:
		l.claim(span.Range{Start: value, End: body.Word()}, body.Word())
	case wire.RecordMapping:
		t.changeMapping(span.Pages(span.Range{Start: value, End: body.Word()}), body.Word())
	case wire.RecordIgnore:
		l.Table.Ignore(value)
		l.HasIgnored = true
	case wire.RecordRootRegion:
		l.changeRootRegion(span.Range{Start: value, End: body.Word()}, body.Word() != 0)
	}
	return body.Err()
}

func (t *Thread) changeMapping(r span.Range, change uint64) {
	if t.ledger.Mapped.Change(r, change != wire.MappingUnmapped); change == wire.MappingUnmapped {
		t.releaseArena(r.Start, r.End-r.Start)
	} else if change == wire.MappingRemapped {
		t.keepArena(r.Start, r.End-r.Start)
	}
}

func name(body *wire.Body) string {
	text := body.Text()
	return text[:min(len(text), wire.MaxNameBytes)]
}

func (t *Thread) endRealloc(stamp uint64, failed bool) {
	if l, block := t.ledger, t.resized; failed && block.Site != 0 {
		t.keepArena(block.Address, block.Size)
		t.enter(stamp, block)
		if !l.Inherited(block.Site) {
			l.restore(block.Site, block.Size, t.resizedTemporary)
		}
	}
	t.resized.Site = 0
}

func (l *Ledger) loadModule(start uint64, body *wire.Body) error {
	module := stacks.Module{Range: wire.Range{Start: start, End: body.Word()}, Bias: body.Word()}
	module.BuildID, module.Name = hex.EncodeToString([]byte(body.Text())), body.Text()
	if err := body.Err(); err != nil {
		return err
	}
	if len(l.Stacks.Modules) >= maxModules {
		return fmt.Errorf("more than %d distinct loads of modules that allocate", maxModules)
	}
	if l.Stacks.Load(module) {
		l.observer.ModuleLoaded(module)
	}
	return nil
}

func (l *Ledger) identify(kind uint32, bias uint64, text string) error {
	if l.identityBytes += len(text) + 1; l.identityBytes > maxIdentityBytes {
		return fmt.Errorf("%w: arguments and library names without end", wire.ErrCorrupt)
	}
	switch kind {
	case wire.RecordExecutable:
		l.Executable = text
	case wire.RecordArgument:
		l.Arguments = append(l.Arguments, text)
	default:
		l.Libraries = append(l.Libraries, Library{text, bias})
	}
	return nil
}
