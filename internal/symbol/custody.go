package symbol

import (
	"sync"

	"memtrack/internal/base/span"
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
	// pointee is the type that the outermost function hands the block over as, or nil.
	pointee *ctype.Type
	// isRead is unset if the code cannot be read. hasWrapperName is about the outermost function.
	isRead, hasWrapperName bool
	// isStandard is set in the standard libraries, which are never at fault.
	isStandard bool
}

// use runs a function under the lock. o is the module. If its code causes a panic, that costs only the one answer.
func (c *custodies) use(o *Object, use func(*custodies)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tracer == nil {
		module := &codeModule{object: o}
		c.tracer = flow.NewTracer(module, module.extent)
		c.known, c.callees = map[custodyKey]*custody{}, map[uint64]string{}
	}
	elffile.Guard(func() { use(c) })
}

// extent finds the function, or the separate part of one, that holds an address. It needs no symbols.
func (m *codeModule) extent(address uint64) (span.Range, bool) {
	o := m.object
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
	c.Object.custodies.use(c.Object, func(cache *custodies) {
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
	c.Object.custodies.use(c.Object, func(cache *custodies) {
		found = cache.known[key]
		if found == nil {
			found = &custody{functions: 1}
			cache.known[key] = found
			found.read(c.Object, cache.tracer, key)
		}
	})
	return found
}

func (c *custody) read(o *Object, tracer *flow.Tracer, key custodyKey) {
	frames := o.Frames(key.call)
	last := len(frames) - 1
	c.functions, c.hasWrapperName = len(frames), frames[last].HasWrapperName()
	prototypes := declarations{o}.at(key.call, len(frames))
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
		c.keeper, c.pointee = len(frames), handedType(prototypes[last])
		return
	}
	isInside := func(address uint64) bool { return depthOf(address) <= c.keeper }
	for pointee := key.pointee; c.keeper < last; c.keeper++ {
		if pointee == nil && key.got == flow.AsResult() && isStruct(prototypes[c.keeper].Result) {
			pointee = Call{Object: o, Address: key.call}.declaredPointee()
		}
		if !inlinedHandsOn(&frames[c.keeper], prototypes[c.keeper], pointee, fate, isInside) {
			break
		}
		pointee = handedType(prototypes[c.keeper])
	}
}

func isStruct(t *ctype.Type) bool { return t != nil && t.Kind == ctype.Struct }

// declaredPointee returns the type that the caller takes the call's result to point to, or nil.
func (c Call) declaredPointee() *ctype.Type {
	found := c.study(false)
	if found == nil {
		return nil
	}
	for _, clue := range found.Clues {
		if clue.Offset == 0 {
			return clue.Type
		}
	}
	return found.Class
}
