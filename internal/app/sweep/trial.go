package sweep

import (
	"context"
	"errors"
	"slices"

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
		findings := s.sift(ctx, t)
		// Without its explanation, a block that a test has abandoned could pass for a leak.
		if ctx.Err() != nil {
			return nil
		}
		if len(findings) > 0 || t.isUnchecked() {
			t.failure.Command = s.commands.repeat(way, stack, t.failure)
		}
		s.results.add(t, findings, s.Options.ShowAbandoned)
		return nil
	}
	s.results.addUnreached()
	return nil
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
