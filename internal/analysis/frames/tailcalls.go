package frames

import (
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/flow"
)

const (
	// maxTailCalls bounds a chain of tail calls, and maxTailSearch the functions that are read to find one.
	maxTailCalls, maxTailSearch = 4, 64
)

// A tailRoute is one way from a call to the function that is running.
type tailRoute struct {
	// jumps are the tail calls, outermost first.
	jumps Stack
	// entry is where the last of them goes, or 0 if it goes through a pointer that cannot be read.
	entry uint64
}

// A tailSearch looks for the routes to one function.
type tailSearch struct {
	calls  callFinder
	callee *Frame
	budget int
	routes []tailRoute
}

// tailCalls returns frames for the functions between a caller and its callee, innermost first. They have left no frame
// of their own, because they ended with a tail call, as `free(node);` at the end of a function does. entry is the
// address by which the callee was entered, or 0.
func (c callFinder) tailCalls(caller, callee *Frame) (elided Stack, entry uint64) {
	body, i := c.in.stepOf(caller)
	if body == nil || caller.IsInterrupted || body.Steps[i].Kind != flow.Call || callee.Module == nil {
		return nil, 0
	}
	first := c.destination(caller.Module, &body.Steps[i])
	if first == 0 {
		return nil, 0
	}
	search := tailSearch{calls: c, callee: callee, budget: maxTailSearch}
	search.from(first, nil)
	if len(search.routes) == 0 || search.budget < 0 {
		return nil, 0
	}
	// Of several routes, only the outer calls that they all share are certain.
	shared, entry := search.routes[0].jumps, search.routes[0].entry
	for _, route := range search.routes[1:] {
		n := 0
		for n < min(len(shared), len(route.jumps)) && sameLines(&shared[n], &route.jumps[n]) {
			n++
		}
		shared = shared[:n]
		if route.entry != entry {
			entry = 0
		}
	}
	for _, jump := range slices.Backward(shared) {
		jump.SP, jump.CFA = caller.SP, caller.SP
		elided = append(elided, jump)
	}
	return elided, entry
}

// isElided reports whether the frame stands for a tail call, and so has no memory and no registers.
func (f *Frame) isElided() bool { return f.SP == f.CFA }

func sameLines(a, b *Frame) bool {
	sameLine := func(a, b model.Frame) bool { return a.LineKey() == b.LineKey() }
	return slices.EqualFunc(a.functions(), b.functions(), sameLine)
}

// destination returns the address that a call or a tail call goes to, or 0.
func (c callFinder) destination(module *place.Module, s *flow.Step) uint64 {
	switch {
	case s.Callee != 0:
		return module.Bias + s.Callee
	case s.CalleeSlot != 0:
		return proc.Word(c.in.memory, module.Bias+s.CalleeSlot)
	}
	return 0
}

// from adds the routes that go on from a function's entry, after some jumps.
func (s *tailSearch) from(entry uint64, jumps Stack) {
	module := s.calls.in.layout.Module(entry)
	if entry == 0 || s.isCallee(module, entry) {
		s.routes = append(s.routes, tailRoute{jumps, entry})
		return
	}
	s.budget--
	if s.budget < 0 || len(jumps) == maxTailCalls || isHook(module) {
		return
	}
	body := s.calls.in.bodyAt(module, entry)
	if body == nil {
		return
	}
	for i := range body.Steps {
		step := &body.Steps[i]
		jump := Frame{PC: module.Bias + step.End, Module: module}
		if step.IsTailCall && !slices.ContainsFunc(jumps, func(f Frame) bool { return f.PC == jump.PC }) {
			s.from(s.calls.destination(module, step), append(slices.Clone(jumps), jump))
		}
	}
}

// isCallee reports whether an entry is that of the function that is running. Any hook may lead to any other function of
// memtrack's, and libc's string functions jump into one another.
func (s *tailSearch) isCallee(module *place.Module, entry uint64) bool {
	if module != s.callee.Module {
		return false
	}
	in := s.calls.in
	return isHook(module) || s.callee.inLibc() || in.bodyAt(module, entry) == in.bodyAt(module, s.callee.Site())
}
