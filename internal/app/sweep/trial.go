package sweep

import (
	"context"
	"errors"
	"slices"

	"memtrack/internal/app/explain"
	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

// A startError ends a sweep, since no other trial could be started either.
type startError struct{ cause error }

func (e startError) Error() string { return "the program could not be run again: " + e.cause.Error() }

// A trial is a run in which an allocation has failed.
type trial struct {
	// index is that of the stack, in the order of the sweep.
	index   int
	command *command
	target  inject.Target
	run     *model.Run
	log     *rerun.Log
	// processes has those of the run by their ids.
	processes map[int]*model.Process
	failure   *model.Injection
	// doubt is set if it is a guess whether a test has abandoned some leak. It says why its last pointer is not known.
	doubt string
}

// try makes the trial of one stack, and adds it to the results. If the context ends first, it adds nothing.
func (s *sweeper) try(ctx context.Context, index int, stack inject.Stack) error {
	for _, way := range s.commands.waysTo(ctx, stack) {
		plan := inject.For(inject.Target{Stack: stack.ID})
		run, log, err := s.commands.run(ctx, way, plan)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && !errors.As(err, new(replay.TimeoutError)) {
			return startError{err}
		}
		s.Policy.Attribute(run)
		at := slices.IndexFunc(run.Processes, func(p model.Process) bool { return p.Injected != nil })
		if at < 0 && len(run.Errors) > 0 {
			return startError{errors.New(run.Errors[0])}
		} else if at < 0 {
			continue
		}
		t := &trial{
			index: index, command: way, target: plan.Target, run: run, log: log,
			processes: run.ProcessesByID(), failure: run.Processes[at].Injected,
		}
		findings, abandoned := s.sift(ctx, t)
		// Without its explanation, a block that a test has abandoned could pass for a leak.
		if ctx.Err() != nil {
			return nil
		}
		if len(findings)+len(abandoned) > 0 || t.isUnchecked() {
			t.failure.Command = s.commands.repeat(way, stack, t.failure)
		}
		s.results.add(t, findings, abandoned, s.Options.ShowAbandoned)
		return nil
	}
	s.results.addUnreached()
	return nil
}

// sift returns what the failure has caused, apart from what a test has only abandoned. It leaves out the indirect leaks
// that go with a definite one.
func (s *sweeper) sift(ctx context.Context, t *trial) (findings, abandoned []model.Finding) {
	caused := slices.DeleteFunc(s.usual.beyond(t.run), func(f model.Finding) bool { return !s.matters(t, f) })
	s.explain(ctx, t, caused)
	for _, f := range caused {
		inDoubt := hasGivenUp(t.processes[f.Common().Process])
		leak, isLeak := f.(*model.Leak)
		switch {
		case isLeak && leak.LostAt.IsPlaced() && leak.LostAt.IsInScope:
		case isLeak && leak.LostAt == nil && s.results.has(leak), !inDoubt, !isAbandoned(f, t.failure):
			findings = append(findings, f)
		default:
			abandoned = append(abandoned, f)
		}
		if isLeak && inDoubt && leak.LostAt != nil && !leak.LostAt.IsPlaced() {
			t.doubt = leak.LostAt.Reason
		}
		if isLeak && !s.Options.Explain {
			leak.LostAt = nil
		}
	}
	return findings, abandoned
}

// explain finds where some of a trial's leaks were lost. Without --explain, that is needed only to tell whether a test
// has abandoned them, and not for a stack that is known to leak.
func (s *sweeper) explain(ctx context.Context, t *trial, findings []model.Finding) {
	wanted := &model.Run{Processes: t.run.Processes}
	for _, f := range findings {
		leak, isLeak := f.(*model.Leak)
		if !isLeak || leak.Kind != model.Definite || leak.SuppressedBy != "" {
			continue
		}
		if s.Options.Explain || hasGivenUp(t.processes[leak.Process]) && !s.results.has(leak) {
			wanted.Leaks = append(wanted.Leaks, *leak)
		}
	}
	if wanted.Leaks != nil {
		job := explain.Job{Run: t.run, Command: t.command.Command, Log: t.log, Wanted: wanted, FollowsAll: true}
		explain.Explain(ctx, s.First, job, s.Runner.Explainer(t.target))
	}
}

// matters reports whether a finding of a trial can be worth an entry of its own.
func (s *sweeper) matters(t *trial, f model.Finding) bool {
	o, process := s.Options, t.processes[f.Common().Process]
	if d, isDefect := f.(*model.Defect); isDefect {
		isAsked := slices.Contains(o.FailChecks(), d.Check()) || slices.Contains(o.ShowChecks, d.Check())
		return d.Check().IsMisuse() || isAsked && !d.InUse && !t.hasCrashed(process)
	}
	switch leak := f.(*model.Leak); {
	case leak.Kind == model.Unfreed:
		return false
	case t.hasCrashed(process) && process.End != model.Signaled:
		return false // A handler has jumped out of the crash, and so has lost what the frames held.
	case leak.Kind.IsLost():
		return leak.LostWith == nil
	default:
		// A program that gives up need not free what it can still reach.
		return !hasGivenUp(process) && (slices.Contains(o.FailKinds(), leak.Kind) || slices.Contains(o.Show, leak.Kind))
	}
}

// hasCrashed reports whether a process has crashed or hung.
func (t *trial) hasCrashed(p *model.Process) bool {
	return slices.ContainsFunc(t.run.Defects, func(d model.Defect) bool {
		return d.Process == p.ID && d.Check().IsFatal()
	})
}

func hasGivenUp(p *model.Process) bool { return p.Status == nil || *p.Status != 0 }

// isUnchecked reports whether the process in which the allocation failed has ended with neither a scan nor a finding
// that says why.
func (t *trial) isUnchecked() bool {
	return slices.ContainsFunc(t.run.Processes, func(p model.Process) bool {
		isExplained := slices.ContainsFunc(t.run.Defects, func(d model.Defect) bool { return d.Own && d.Check().IsMisuse() })
		return p.Injected != nil && p.End != model.Execed && (!p.Scanned || p.Fault != "") && !isExplained
	})
}
