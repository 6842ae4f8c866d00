package lastpointer

import (
	"slices"

	"memtrack/internal/platform/debugger"
)

// traps are the breakpoints and the watchpoint that one party has set, and later takes away together.
type traps struct {
	session     *debugger.Session
	breakpoints map[uint64]bool
	watchpoint  *debugger.Watchpoint
}

// breakAt passes over an instruction that cannot have a breakpoint, such as a system call.
func (t *traps) breakAt(addresses ...uint64) {
	if t.breakpoints == nil {
		t.breakpoints = map[uint64]bool{}
	}
	for _, address := range addresses {
		if !t.breakpoints[address] && t.session.Break(address) == nil {
			t.breakpoints[address] = true
		}
	}
}

func (t *traps) clear() {
	for address := range t.breakpoints {
		t.session.Unbreak(address)
	}
	if t.watchpoint != nil {
		t.session.Unwatch(t.watchpoint)
	}
	t.breakpoints, t.watchpoint = nil, nil
}

func (t *traps) isReached(s *stop) bool { return t.breakpoints[s.registers.PC] }

func (t *traps) isHit(s *stop) bool { return slices.Contains(s.hits, t.watchpoint) }
