package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/refcount"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
)

// counts watches the reference counts of the followed blocks, with the watchpoints that the trails can spare. A count
// that has to go without one asks for another run, in which its slot follows no pointer.
type counts struct {
	slots [Slots]*count
	// sites caches what is known of the blocks of a site and size, since many may be taken in turn.
	sites map[blockKind]countedKind
}

type blockKind struct {
	site uint32
	size uint64
}

type countedKind struct {
	counter              refcount.Counter
	isCounted, isGObject bool
}

// A count is the watch on one block's reference count.
type count struct {
	traps
	trail *trail
	// history is nil until the count's address is known.
	history *refcount.History
	// isEvicted is set if a trail has needed the watchpoint, and isCut if the watch has ended early for any reason.
	isEvicted, isCut bool
}

// see is called after the trails have seen a stop.
func (c *counts) see(s *stop, trails *[Slots]*trail) {
	for slot, watched := range c.slots {
		switch {
		case watched == nil:
		case watched.trail != trails[slot]:
			watched.clear()
			c.slots[slot] = nil
		default:
			watched.see(s)
		}
	}
	if s.trap.Kind == Allocated {
		c.start(s, trails)
	}
}

func (c *counts) start(s *stop, trails *[Slots]*trail) {
	t := trails[s.trap.Slot]
	kind := c.kindOf(t, s)
	fresh := &count{traps: traps{session: t.session}, trail: t}
	if kind.isCounted || kind.isGObject {
		c.slots[s.trap.Slot] = fresh
	}
	if kind.isCounted {
		fresh.history = refcount.NewHistory(kind.counter, t.subject.block.Address, t.memory)
	}
	c.evict(trails)
	switch {
	case fresh.isCut:
	case kind.isCounted:
		fresh.watch()
	case kind.isGObject:
		fresh.awaitInstance(t.unwind(s.thread))
	}
}

func (c *counts) kindOf(t *trail, s *stop) countedKind {
	key := blockKind{t.subject.block.Site, t.subject.block.Size}
	kind, known := c.sites[key]
	if known {
		return kind
	}
	stack := t.unwind(s.thread)
	functions, head := t.frames.Symbolize(stack), t.frames.Allocation(stack).Head(key.size)
	kind.isGObject = refcount.IsGObject(functions)
	switch {
	case kind.isGObject:
	case head != nil:
		kind.counter, kind.isCounted = refcount.InType(head)
	default:
		kind.counter, kind.isCounted = refcount.InLibrary(functions, key.size)
	}
	if c.sites == nil {
		c.sites = map[blockKind]countedKind{}
	}
	c.sites[key] = kind
	return kind
}

// evict leaves a watchpoint for each trail that follows a pointer. Guessed counts go first, and last those that the run
// has been made for.
func (c *counts) evict(trails *[Slots]*trail) {
	spare := Slots
	var watching []*count
	for slot, t := range trails {
		if t != nil && t.hint.placed == nil {
			spare--
		}
		if watched := c.slots[slot]; watched != nil && !watched.isCut {
			watching = append(watching, watched)
		}
	}
	slices.SortStableFunc(watching, func(a, b *count) int { return b.priority() - a.priority() })
	for _, watched := range watching[min(spare, len(watching)):] {
		watched.cut()
		watched.isEvicted = true
	}
}

func (c *count) priority() int {
	switch {
	case c.trail.hint.placed != nil:
		return 2
	case c.history == nil || !c.history.IsGuess:
		return 1
	}
	return 0
}

func (c *count) cut() {
	c.clear()
	c.isCut = true
}

func (c *count) watch() {
	var err error
	c.watchpoint, err = c.session.Watch(c.history.Address, c.history.Size)
	c.isCut = err != nil
}

// awaitInstance waits for the function that makes a GObject to return it.
func (c *count) awaitInstance(stack frames.Stack) {
	for i := 1; i < len(stack); i++ {
		if stack[i-1].Function() == refcount.GObjectMaker {
			c.breakAt(stack[i].PC)
			return
		}
	}
}

func (c *count) see(s *stop) {
	switch result := s.registers.General[arch.ResultRegister]; {
	case c.isReached(s) && extentOf(c.trail.subject.block).Contains(result):
		c.clear()
		c.history = refcount.NewHistory(refcount.GObjectCounter, result, c.trail.memory)
		c.watch()
	case c.isHit(s):
		c.history.Stored(func() frames.Stack { return c.trail.stackAt(s) })
		if c.history.IsSpent() {
			c.cut()
		}
	}
}

// complete adds the history of a slot's count to its trail's result.
func (c *counts) complete(slot int, r Result) Result {
	watched := c.slots[slot]
	if watched == nil {
		return r
	}
	t, loss := watched.trail, *r.Loss
	if watched.history != nil {
		loss.References = watched.history.References(!watched.isCut, func(stack frames.Stack) []model.Frame {
			functions := t.frames.Symbolize(stack)
			t.symbols.Rules.MarkOwn(functions, false)
			return functions
		})
	}
	r.Loss = &loss
	if watched.isEvicted && r.Again == nil && (watched.history == nil || watched.history.IsPromising()) {
		r.Again = &Hint{placed: &loss}
	}
	return r
}
