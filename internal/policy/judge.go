package policy

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/fingerprint"
)

// Judge fills in what is the user's, fingerprints, what gates, the problems and the verdict, and sorts the leaks.
// It keeps the errors, warnings and suppressions that the run already has. Call it once for each run; an error
// that arises later goes to [model.Run.AddError].
func (p *Policy) Judge(run *model.Run, mode Mode) {
	slices.SortStableFunc(run.Leaks, compareLeaks)
	owners := p.ownersOf(run)
	for i := range run.Processes {
		owners.markProcess(&run.Processes[i])
	}
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		leak.Own = owners.markStack(leak.Process, leak.Stack)
		leak.Fingerprint = fingerprint.Of(fingerprint.Names(owners.calls(leak.Process, leak.Stack)))
	}
	p.applyBaseline(run, owners)
	failKinds := p.config.FailKinds
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		leak.Gating = leak.Own && leak.SuppressedBy == "" && slices.Contains(failKinds, leak.Kind)
	}
	p.judgeGrowth(run, owners)
	p.judgeBudgets(run)
	if p.config.UnusedSuppressions {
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
