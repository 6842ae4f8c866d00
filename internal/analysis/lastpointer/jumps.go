package lastpointer

import (
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/libc"
)

// A jumpRole says what a function has to do with leaving frames without a return.
type jumpRole int

const (
	longJump jumpRole = iota + 1
	throws
	exitsThread
	catches
)

var jumpFunctions = map[string]jumpRole{
	"longjmp": longJump, "_longjmp": longJump, "siglongjmp": longJump, "__longjmp_chk": longJump,
	"_Unwind_RaiseException": throws, "__cxa_begin_catch": catches, "pthread_exit": exitsThread,
}

// jumps sees threads leave their frames by a longjmp, a throw or pthread_exit.
type jumps struct {
	*process
	traps
	isArmed bool
	roles   map[uint64]jumpRole
	// studied are the modules whose functions are in roles.
	studied map[*place.Module]bool
	latest  map[*debugger.Thread]*jump
}

type jump struct {
	role   jumpRole
	origin frames.Stack
	// target is where a longjmp goes.
	target    uint64
	hasLanded bool
}

// arm sets or removes the breakpoints. A program that throws a lot should pay for them only while a frame matters.
func (j *jumps) arm(isNeeded bool) {
	if isNeeded == j.isArmed {
		return
	}
	j.isArmed = isNeeded
	j.clear()
	j.latest = map[*debugger.Thread]*jump{}
	if !isNeeded {
		return
	}
	j.study()
	for address := range j.roles {
		j.breakAt(address)
	}
}

// study looks for the functions in the runtime, and in the executable, which may have C++'s library linked in.
func (j *jumps) study() {
	if j.roles == nil {
		j.roles, j.studied = map[uint64]jumpRole{}, map[*place.Module]bool{}
	}
	for i := range j.mappings {
		module := j.layout.Module(j.mappings[i].Start)
		if module == nil || j.studied[module] {
			continue
		}
		j.studied[module] = true
		isOurs := module.Contains(j.facts.Layout.Library.Start)
		if isOurs || !isRuntime(module) && module.Bias != j.facts.Layout.ExecutableBias {
			continue
		}
		for name, role := range jumpFunctions {
			if address, ok := module.Object.FunctionAddress(name); ok {
				j.roles[address+module.Bias] = role
			}
		}
	}
}

// see reports whether a thread has just landed.
func (j *jumps) see(s *stop) (hasLanded bool) {
	if !j.isReached(s) {
		return false
	}
	role, last := j.roles[s.registers.PC], j.latest[s.thread]
	switch {
	case role == longJump:
		target := libc.JumpTarget(j.memory, s.registers.Argument(0), s.thread.State().ThreadPointer())
		// A thread's exit goes on by a longjmp of the C library's own.
		if last == nil || last.role != exitsThread {
			j.latest[s.thread] = &jump{role: role, origin: j.unwind(s.thread), target: target}
			if j.frames.IsInstruction(target) {
				j.breakAt(target)
			}
		}
	case role == throws, role == exitsThread:
		j.latest[s.thread] = &jump{role: role, origin: j.unwind(s.thread)}
	case last == nil:
		return role == catches
	case role == catches, last.target == s.registers.PC && !last.hasLanded:
		last.hasLanded = true
		return true
	}
	return false
}

// isUnderWay reports whether a thread has jumped and not landed yet. Destructors run meanwhile.
func (j *jumps) isUnderWay(thread *debugger.Thread) bool {
	last := j.latest[thread]
	return last != nil && !last.hasLanded
}

// origin returns the stack of the latest jump from within a call, or nil.
func (j *jumps) origin(a *activation) frames.Stack {
	last := j.latest[a.thread]
	if last == nil || !slices.ContainsFunc(last.origin, func(f frames.Frame) bool { return f.CFA == a.frame.CFA }) {
		return nil
	}
	return last.origin
}
