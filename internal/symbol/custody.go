package symbol

import (
	"slices"
	"sync"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/symbol/flow"
)

// custodies caches what the functions of a module do with the blocks that they get.
type custodies struct {
	mu      sync.Mutex // Taken before the object's other locks.
	tracer  *flow.Tracer
	known   map[custodyKey]*custody
	callees map[uint64]string
}

type custodyKey struct {
	call, inner uint64
	got         flow.Handover
	// pointee is the type that the block was returned as, or nil.
	pointee *ctype.Type
}

// A custody is what the functions at one call do with a block: the one that has the code, and those inlined in it.
type custody struct {
	flow.Fate
	// functions counts them. keeper is the index of the first that does not hand the block on, or functions if all do.
	// dropper is the one that has the branch at LeakAt.
	functions, keeper, dropper int
	// pointee is what the outermost function's result points to, or nil.
	pointee *ctype.Type
	// isRead is unset if the code cannot be read. hasWrapperName is about the outermost function.
	isRead, hasWrapperName bool
	// isStandard is set in the standard libraries, which are never at fault.
	isStandard bool
}

// trace runs the tracer under its lock. If the code makes it panic, that costs only the one answer.
func (o *Object) trace(use func(*custodies)) {
	c := &o.custodies
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tracer == nil {
		c.tracer = flow.NewTracer(&codeModule{object: o}, o.codeExtent)
		c.known, c.callees = map[custodyKey]*custody{}, map[uint64]string{}
	}
	elffile.Guard(func() { use(c) })
}

func (o *Object) codeExtent(address uint64) (span.Range, bool) {
	if start, end, ok := o.FunctionAt(address); ok {
		return span.Range{Start: start, End: end}, true
	}
	if offset, size, ok := o.Function(address); ok {
		return span.Range{Start: address - offset, End: address - offset + size}, true
	}
	return span.Range{}, false
}

// importedCallee returns the name of the function of another module that the call leads to, or "".
func (c Call) importedCallee() (name string) {
	c.Object.trace(func(cache *custodies) {
		var known bool
		name, known = cache.callees[c.Address]
		if !known {
			name = cache.tracer.Callee(c.Address)
			cache.callees[c.Address] = name
		}
	})
	return name
}

// custody says what becomes of a block that the call hands over. inner is the frame before it on the stack.
func (c Call) custody(inner Call, got flow.Handover, pointee *ctype.Type) (found *custody) {
	if c.Object == nil {
		return &custody{functions: 1}
	}
	key := custodyKey{call: c.Address, got: got, pointee: pointee}
	if inner.Object == c.Object && got != flow.AsResult() {
		key.inner = inner.Address
	}
	c.Object.trace(func(cache *custodies) {
		found = cache.known[key]
		if found == nil {
			found = &custody{functions: 1}
			cache.known[key] = found
			found.read(c.Object, cache.tracer, key)
		}
	})
	return found
}

// prototypes returns one prototype for each of the count functions at an address.
func (o *Object) prototypes(address uint64, count int) (prototypes []dwarfinfo.Prototype) {
	o.readDWARF(func(data *dwarfinfo.Data) { prototypes = data.PrototypesAt(address) })
	if len(prototypes) != count {
		return make([]dwarfinfo.Prototype, count)
	}
	return prototypes
}

func (c *custody) read(o *Object, tracer *flow.Tracer, key custodyKey) {
	frames := o.Frames(key.call)
	last := len(frames) - 1
	c.functions, c.hasWrapperName = len(frames), frames[last].HasWrapperName()
	prototypes := o.prototypes(key.call, len(frames))
	contract := contractOf(&frames[last], prototypes[last])
	fate := tracer.Fate(key.call, key.inner, key.got, contract)
	if fate == nil {
		for c.keeper < len(frames) && frames[c.keeper].HasWrapperName() {
			c.keeper++
		}
		return
	}
	c.Fate, c.isRead, c.isStandard = *fate, true, contract.AnyMember
	c.Stores, c.Frees, c.Uses = nil, nil, nil
	// depthOf returns the index of the innermost of the functions that is still running at another address.
	depthOf := func(address uint64) int {
		shared := 1
		if last > 0 {
			o.readDWARF(func(data *dwarfinfo.Data) { shared = data.SharedCalls(key.call, address) })
		}
		return len(frames) - max(shared, 1)
	}
	if fate.LeakAt != 0 {
		c.dropper = depthOf(fate.LeakAt)
	}
	if fate.Outcomes&flow.Returned != 0 {
		c.keeper, c.pointee = len(frames), prototypes[last].Result.Pointee()
		return
	}
	isInside := func(address uint64) bool { return depthOf(address) <= c.keeper }
	for pointee := key.pointee; c.keeper < last; c.keeper++ {
		if !inlinedHandsOn(&frames[c.keeper], prototypes[c.keeper], pointee, fate, isInside) {
			break
		}
		pointee = prototypes[c.keeper].Result.Pointee()
	}
}

// areUnrelated reports whether a pointer to one type cannot stand for a pointer to the other. Either may be nil.
func areUnrelated(a, b *ctype.Type) bool {
	return a != nil && b != nil && !a.Holds(b, 0) && !b.Holds(a, 0) && !(a.IsByte() && b.IsByte())
}

// inlinedHandsOn reports whether an inlined function gives the block to its caller. It has no return instruction, so
// the evidence is its prototype, and which of the instructions that deal with the block are inside it. got is the
// type that it got the block as, or nil.
func inlinedHandsOn(
	frame *model.Frame, p dwarfinfo.Prototype, got *ctype.Type, fate *flow.Fate, isInside func(uint64) bool,
) bool {
	isOutside := func(address uint64) bool { return !isInside(address) }
	allInside := func(addresses []uint64) bool { return !slices.ContainsFunc(addresses, isOutside) }
	c := contractOf(frame, p)
	switch {
	case c.AnyMember:
		return true
	case len(fate.Frees) > 0 && allInside(fate.Frees) && allInside(fate.Uses):
		return false
	case !p.Typed:
		return frame.HasWrapperName() || !allInside(fate.Uses) && !slices.ContainsFunc(fate.Stores, isInside)
	case areUnrelated(got, p.Result.Pointee()) && allInside(fate.Uses):
		return false
	case c.ReturnsObject, c.Outs != 0 && (c.ResultWords == 0 || len(fate.Stores) == 0):
		return true
	case c.ResultWords == 0:
		return false
	}
	// A constructor returns its object, but keeps the blocks that it puts in the members.
	return len(fate.Stores) == 0 || !allInside(fate.Stores) || frame.HasWrapperName()
}
