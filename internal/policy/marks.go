package policy

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/fingerprint"
)

// owners answers for one run whose each module, process and leak is.
type owners struct {
	policy    *Policy
	modules   map[string]bool
	lone      map[int]bool
	processes map[int]*model.Process
}

func (p *Policy) ownersOf(run *model.Run) *owners {
	o := &owners{p, make(map[string]bool), p.loneSystemPrograms(run), make(map[int]*model.Process)}
	for i := range run.Processes {
		o.processes[run.Processes[i].ID] = &run.Processes[i]
	}
	return o
}

func (o *owners) ownsModule(path string) bool {
	own, known := o.modules[path]
	if !known {
		own = o.policy.OwnsModule(path)
		o.modules[path] = own
	}
	return own
}

func (o *owners) ownsFrame(frame *model.Frame) bool {
	return o.ownsModule(frame.Module) && !isSystemCode(frame)
}

func (o *owners) markProcess(process *model.Process) {
	process.Own = o.lone[process.ID] || o.ownsModule(process.Exe) || slices.ContainsFunc(process.Modules, o.ownsModule)
}

func (o *owners) markLeak(leak *model.Leak) {
	process := cmp.Or(o.processes[leak.Process], &model.Process{})
	inOwnModule := slices.ContainsFunc(leak.Stack, func(frame model.Frame) bool { return o.ownsModule(frame.Module) })
	leak.Own = inOwnModule || o.lone[leak.Process] || o.ownsModule(process.Exe)
	process.Own = process.Own || leak.Own
	for i := range leak.Stack {
		frame := &leak.Stack[i]
		// In a lone interpreter, the frame to look at is that of the user's extension, if there is one.
		frame.Own = o.ownsFrame(frame) || o.lone[leak.Process] && !inOwnModule && frame.Module == process.Exe && !isSystemCode(frame)
	}
}

// A rank says how much a frame tells the user. The best is lowest.
type rank uint8

const (
	inOwnCode rank = iota
	inExecutable
	inAnyCode
	inNothing
)

func (o *owners) rankOf(frame *model.Frame, exe string) rank {
	switch {
	case o.ownsFrame(frame):
		return inOwnCode
	case frame.Module == exe && !isSystemCode(frame):
		return inExecutable
	case !isMemtrack(frame.Module):
		return inAnyCode
	}
	return inNothing
}

// calls returns what a leak's fingerprint is made from: the user's functions, or failing those the executable's,
// or failing those any. It does not read Frame.Own, which depends on how a system program was started.
func (o *owners) calls(leak *model.Leak) []fingerprint.Call {
	exe := cmp.Or(o.processes[leak.Process], &model.Process{}).Exe
	for best := range inNothing {
		if calls := fingerprint.Calls(leak.Stack, func(frame *model.Frame) bool { return o.rankOf(frame, exe) == best }); len(calls) > 0 {
			return calls
		}
	}
	return nil
}
