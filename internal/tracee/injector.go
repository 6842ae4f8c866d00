package tracee

import (
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
	"memtrack/wire"
)

// An injector is a tracee's part in making an allocation fail. It does nothing in a run that has no such plan.
type injector struct {
	analyzer *analyzer
	// failed has the allocations that were made to fail, in their order.
	failed []ledger.Offer
}

// consider answers MT_REQUEST_FAILURE. It returns 1 if the thread's allocation is to fail.
func (in *injector) consider(ch *channel, thread uint32) int {
	a := in.analyzer
	plan, executable := a.config.Injection, a.program.executable()
	offer, isOffered := a.ledger.Offers().Latest(thread)
	// An allocation that fails gets no number, so the thread's next one is offered with the same.
	hasFailed := slices.ContainsFunc(in.failed, func(earlier ledger.Offer) bool { return earlier.Thread == thread })
	if plan == nil || !isOffered || hasFailed {
		return 0
	}
	// A number means nothing in the shell or the make that starts the user's program.
	if plan.Target.Ordinal != 0 && !a.config.Policy.OwnsModule(executable) {
		return 0
	}
	if !plan.Take(inject.IDOf(a.ledger.Stacks(), offer.Stack, executable)) {
		return 0
	}
	if plan.OnlyScans {
		before := a.config.NewRun()
		AddOutcomes(before, []*Outcome{a.describe(a.examine(ch, analysis.Request{Scan: true, LostOnly: true}))})
		plan.Before = before
		return 0
	}
	in.failed = append(in.failed, offer)
	a.beforeScan = func(s *analysis.Snapshot) { s.DropStalePointers(a.process.control.LaterFrames, offer) }
	return 1
}

// report adds the process's stacks to the plan's survey, and what has failed to its last outcome.
func (in *injector) report(o *Outcome) {
	a := in.analyzer
	if a.config.Injection == nil || !a.program.mayBeOwn() {
		return
	}
	o.Process.CalledExit = a.process.hasFlag(wire.FlagCalledExit)
	symbols := a.symbolizer(nil, true)
	defer symbols.Release()
	if survey := a.config.Injection.Survey; survey != nil {
		survey.Add(inject.Process{
			Number: a.id.Number, Executable: a.program.executable(), Stacks: symbols.Stacks, Offers: a.ledger.Offers().Firsts,
			Describe: func(offer ledger.Offer) ([]model.Frame, bool) {
				stack := symbols.AllocationStack(offer.Stack, offer.Function)
				return stack, symbols.Rules.InOwnModule(stack)
			},
		})
	}
	if len(in.failed) == 0 {
		return
	}
	first := in.failed[0]
	o.Process.Injected = &model.Injection{
		Thread: int(first.Thread), Allocation: first.Ordinal, Stack: symbols.AllocationStack(first.Stack, first.Function),
	}
	symbols.Rules.MarkOwn(o.Process.Injected.Stack, false)
	for i := range o.Run.Leaks {
		o.Run.Leaks[i].Stack = o.Process.Injected.WithKeeper(o.Run.Leaks[i].Stack)
	}
	for _, finding := range o.Run.Findings() {
		common := finding.Common()
		common.Injected = o.Process.Injected
		finding.SetCommon(common)
	}
}
