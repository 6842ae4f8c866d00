package ledger

import (
	"encoding/hex"
	"fmt"
	"math"

	"memtrack/internal/heap"
	"memtrack/internal/span"
	"memtrack/internal/stacks"
	"memtrack/wire"
)

// A Thread applies the records of one ring to the ledger. It implements [wire.Sink].
type Thread struct {
	ledger *Ledger
	// path holds the nodes of the last stack that the ring spelled out, outermost first.
	path []stacks.Node
	// recalled holds, for each stack that the ring has numbered, the site of a malloc with it.
	recalled [wire.RecalledStacks]uint32
	ordinal  uint64
	// resized is the block that a realloc has released, until the call's outcome is known.
	resized heap.Block
}

// NewThread returns the sink for a new ring.
func (l *Ledger) NewThread() *Thread {
	t := &Thread{ledger: l}
	l.threads = append(l.threads, t)
	return t
}

// Alloc implements [wire.Sink]. It and Free are most of the collector's work, so they call little.
func (t *Thread) Alloc(stamp, address uint64, word wire.SizeWord, frames []uint64) error {
	var site uint32
	if number := word.Kept() - wire.FirstRecalled; number >= 0 {
		site = t.recalled[number]
	}
	if site == 0 || word.Function() >= wire.Functions {
		var err error
		if site, err = t.spellOut(word, frames); err != nil {
			return err
		}
	}
	if address == 0 {
		return nil
	}
	site += word.Function()
	l, size := t.ledger, min(word.Size(), heap.MaxSize)
	t.ordinal++
	t.resized.Site = 0
	if word.Ignored() || len(l.logging) > 0 {
		l.HasIgnored = l.HasIgnored || word.Ignored()
		l.add(stamp, heap.Block{Address: address, Size: size, Ordinal: t.ordinal, Site: site, Ignored: word.Ignored()})
	} else if oldSize, oldSite := l.Table.Add(address, size, t.ordinal, site, false); oldSite != 0 {
		l.countFree(oldSize, oldSite)
	}
	if l.Totals.allocate(size); l.Totals.Interval > 1 {
		l.Totals.estimateAllocation(size)
	}
	return nil
}

// spellOut follows a record's frames, and returns the site of a malloc with that stack.
func (t *Thread) spellOut(word wire.SizeWord, frames []uint64) (site uint32, err error) {
	l, kept := t.ledger, word.Kept()
	place := &site
	if last := len(frames) - 1; word.Numbered() && last >= 0 {
		place, frames = &t.recalled[frames[last]%wire.RecalledStacks], frames[:last]
	}
	if kept > len(t.path) || uint(kept+len(frames)-1) >= wire.MaxFrames || word.Function() >= wire.Functions {
		return 0, fmt.Errorf("%w: an allocation keeps %d of %d frames and adds %d", wire.ErrCorrupt, kept, len(t.path), len(frames))
	}
	path, node := t.path[:kept], stacks.Whole
	if kept > 0 {
		node = path[kept-1]
	} else if word.Cut() {
		node = stacks.Cut
	}
	for _, pc := range frames {
		if node, err = l.Stacks.Child(node, pc); err != nil {
			return 0, err
		}
		path = append(path, node)
	}
	if l.siteLimit() > math.MaxUint32 {
		return 0, stacks.ErrTooMany
	}
	t.path, *place = path, l.firstSite+uint32(node)<<wire.FunctionBits
	return *place, nil
}

// siteLimit returns one more than the highest site that the process can have used.
func (l *Ledger) siteLimit() uint64 {
	return uint64(l.firstSite) + uint64(l.Stacks.Len())<<wire.FunctionBits
}

// Free implements [wire.Sink].
func (t *Thread) Free(stamp, address uint64) {
	l := t.ledger
	if size, site := l.Table.Remove(address); site > l.firstSite && l.Totals.Interval <= 1 {
		l.Totals.free(size)
	} else {
		l.countFree(size, site)
	}
	if len(l.logging) > 0 {
		l.log(change{stamp, heap.Block{Address: address}})
	}
}

// Other implements [wire.Sink].
func (t *Thread) Other(kind uint32, stamp, value uint64, body wire.Body) error {
	l := t.ledger
	switch kind {
	case wire.RecordReallocFree:
		t.resized, _ = l.Table.Get(value)
		t.Free(stamp, value)
	case wire.RecordReallocEnd:
		t.endRealloc(stamp, value != 0)
	case wire.RecordOrdinal:
		t.ordinal = value
	case wire.RecordModule:
		return l.loadModule(value, &body)
	case wire.RecordUnload:
		l.Stacks.Unload(value)
	case wire.RecordExecutable, wire.RecordArgument, wire.RecordLibrary:
		if err := l.identify(kind, body.Text()); err != nil {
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
	case wire.RecordIgnore:
		l.Table.Ignore(value)
		l.HasIgnored = true
	case wire.RecordRootRegion:
		l.changeRootRegion(span.Range{Start: value, End: body.Word()}, body.Word() != 0)
	}
	return body.Err()
}

func (t *Thread) endRealloc(stamp uint64, failed bool) {
	if l, block := t.ledger, t.resized; failed && block.Site != 0 {
		l.add(stamp, block)
		if !l.Inherited(block.Site) {
			l.Totals.restore(block.Size)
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

func (l *Ledger) identify(kind uint32, text string) error {
	if l.identityBytes += len(text) + 1; l.identityBytes > maxIdentityBytes {
		return fmt.Errorf("%w: arguments and library names without end", wire.ErrCorrupt)
	}
	switch kind {
	case wire.RecordExecutable:
		l.Executable = text
	case wire.RecordArgument:
		l.Arguments = append(l.Arguments, text)
	default:
		l.Libraries = append(l.Libraries, text)
	}
	return nil
}
