package policy

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/fingerprint"
)

// Judge fills in what is the user's, fingerprints, what gates, the problems and the verdict, and sorts the leaks.
// It keeps the errors, warnings and suppressions that the run already has. Judging a run again changes nothing.
func (p *Policy) Judge(run *model.Run, mode Mode) {
	slices.SortStableFunc(run.Leaks, compareLeaks)
	owners := p.ownersOf(run)
	for i := range run.Processes {
		owners.markProcess(&run.Processes[i])
	}
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		owners.markLeak(leak)
		leak.Fingerprint = fingerprint.Of(fingerprint.Names(owners.calls(leak)))
	}
	p.applyBaseline(run, owners)
	failKinds := p.options.FailKinds()
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		leak.Gating = leak.Own && leak.SuppressedBy == "" && slices.Contains(failKinds, leak.Kind)
	}
	p.judgeGrowth(run, owners)
	p.judgeBudgets(run)
	if p.options.UnusedSuppressions {
		run.UnusedSuppressions = p.suppressions.Unused()
	}
	incomplete := p.addProblems(run, mode)
	switch {
	case slices.ContainsFunc(run.Leaks, func(leak model.Leak) bool { return leak.Gating }) || len(run.Overruns) > 0 ||
		slices.ContainsFunc(run.Growth, func(growth model.Growth) bool { return growth.Gating }):
		run.Verdict = model.Leaks
	case len(run.Errors) > 0:
		run.Verdict = model.Error
	case incomplete:
		run.Verdict = model.Incomplete
	default:
		run.Verdict = model.Clean
	}
}

// compareLeaks puts the largest first, and leaves no tie to the order in which the leaks were found.
func compareLeaks(a, b model.Leak) int {
	if order := cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Blocks, a.Blocks)); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(slices.Index(model.Kinds(), a.Kind), slices.Index(model.Kinds(), b.Kind)),
		slices.CompareFunc(a.Stack, b.Stack, func(x, y model.Frame) int {
			return cmp.Or(cmp.Compare(x.Module, y.Module), cmp.Compare(x.Address, y.Address))
		}),
		cmp.Compare(a.Process, b.Process),
		cmp.Compare(a.FirstAllocation, b.FirstAllocation),
	)
}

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
