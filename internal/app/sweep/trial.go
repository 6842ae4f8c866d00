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

// A trial is the run for one stack. If that did not reach the stack, it has no failure, and nothing else of the run.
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
	// findings are those that the failure has caused.
	findings []model.Finding
	// isUnchecked is set if the trial may have missed some. notes say why, or what else to know of the trial's results.
	// Each continues "in 3 runs, ".
	isUnchecked bool
	notes       []string
}

// try makes the trial of one stack, and adds it to the results. If the context ends first, it adds nothing.
func (s *sweeper) try(ctx context.Context, index int, stack inject.Stack) error {
	t, err := s.reach(ctx, index, stack)
	// A busy machine can hold up any one of thousands of runs, so a new hang must come twice.
	isNewHang := func(d model.Defect) bool { return d.Kind == model.Hang && !s.results.has(&d) }
	if err == nil && t.failure != nil && slices.ContainsFunc(t.run.Defects, isNewHang) {
		t, err = s.reach(ctx, index, stack)
	}
	if err != nil {
		return err
	}
	if t.failure != nil {
		s.examine(ctx, t, stack)
	}
	// Without its explanation, a block that a test has abandoned could pass for a leak.
	if ctx.Err() == nil {
		s.results.add(t, s.Options.ShowAbandoned)
	}
	return nil
}

// reach runs ever wider commands, until the stack has failed in one.
func (s *sweeper) reach(ctx context.Context, index int, stack inject.Stack) (*trial, error) {
	t := &trial{index: index, target: inject.Target{Stack: stack.ID}}
	var isLate bool
	for _, way := range s.commands.waysTo(ctx, stack) {
		run, log, err := s.commands.run(ctx, way, inject.For(t.target))
		isLate = errors.As(err, new(replay.TimeoutError))
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil && !isLate:
			return nil, startError{err}
		}
		s.Policy.Attribute(run)
		if at := slices.IndexFunc(run.Processes, func(p model.Process) bool { return p.Injected != nil }); at >= 0 {
			t.command, t.run, t.log, t.processes, t.failure = way, run, log, run.ProcessesByID(), run.Processes[at].Injected
			return t, nil
		}
		if len(run.Errors) > 0 {
			return nil, startError{errors.New(run.Errors[0])}
		}
	}
	if isLate {
		t.noteUnchecked("the time was up before the allocation came; raise --timeout")
	}
	return t, nil
}

func (s *sweeper) examine(ctx context.Context, t *trial, stack inject.Stack) {
	t.findings = s.sift(ctx, t)
	if s.hasUnscanned(t) {
		t.noteUnchecked("the program ended without a scan, so leaks may have been missed")
	}
	s.checkCause(ctx, t)
	t.notes = append(t.notes, s.usual.newWarnings(t.run)...)
	if len(t.findings) > 0 || t.notes != nil {
		t.failure.Command = s.commands.repeat(t.command, stack, t.failure)
	}
}

func (t *trial) noteUnchecked(why string) { t.isUnchecked, t.notes = true, append(t.notes, why) }

// hasUnscanned reports whether a process that was on the error path has ended with neither a scan nor a finding that
// says why. That is the one whose allocation failed, or one that it has started.
func (s *sweeper) hasUnscanned(t *trial) bool {
	return slices.ContainsFunc(t.run.Processes, func(p model.Process) bool {
		explains := func(f model.Finding) bool {
			d, isDefect := f.(*model.Defect)
			return isDefect && (d.Kind == model.Hang || d.Process == p.ID && d.Check().IsMisuse())
		}
		isOnPath := slices.ContainsFunc(replay.Ancestry(t.processes, &p), func(a *model.Process) bool {
			return a.Injected != nil
		})
		return isUnscanned(&p) && isOnPath && (p.Injected != nil || !s.usual.unscanned[p.Exe]) &&
			!slices.ContainsFunc(t.findings, explains)
	})
}

func isUnscanned(p *model.Process) bool {
	return p.Own && p.End != model.Execed && !p.MeantToDie && (!p.Scanned || p.Fault != "")
}

// hasCrashed reports whether a process has crashed or hung.
func (t *trial) hasCrashed(p *model.Process) bool {
	return slices.ContainsFunc(t.run.Defects, func(d model.Defect) bool {
		return d.Process == p.ID && d.Check().IsFatal()
	})
}

func hasGivenUp(p *model.Process) bool { return p.Status == nil || *p.Status != 0 }
