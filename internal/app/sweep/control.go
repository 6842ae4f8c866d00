package sweep

import (
	"context"
	"errors"
	"slices"

	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
)

// checkCause makes sure that a trial which went badly in a new way did so for its failure. It makes a control run, in
// which the process is only scanned where the allocation failed, and drops what that run has too.
func (s *sweeper) checkCause(ctx context.Context, t *trial) {
	isNew := func(f model.Finding) bool {
		p := t.processes[f.Common().Process]
		return model.IsOpen(f) && (hasGivenUp(p) || p.CalledExit) && !s.results.has(f)
	}
	if !slices.ContainsFunc(t.findings, isNew) {
		return
	}
	plan := &inject.Plan{Target: t.target, OnlyScans: true}
	control, _, err := s.commands.run(ctx, t.command, plan)
	if control == nil {
		return
	}
	if plan.Before != nil {
		s.dropDisguised(t, plan.Before)
	}
	// An earlier trial may have left a lock, or half a file.
	s.Policy.Attribute(control)
	caused, count := newUsual(control).beyond(t.run), len(t.findings)
	t.findings = slices.DeleteFunc(t.findings, func(f model.Finding) bool {
		d, isDefect := f.(*model.Defect)
		return !slices.Contains(caused, f) || isDefect && d.Kind == model.Hang && errors.As(err, new(replay.TimeoutError))
	})
	if len(t.findings) < count {
		t.noteUnchecked("the program went wrong with no failure too; have it clean up what an earlier run has left")
	}
}

// dropDisguised is for a process that has ended in mid-run. A block that looked lost before the failure, and that the
// plain run has freed, is held in a way that no scan knows, such as by a pointer to its end.
func (s *sweeper) dropDisguised(t *trial, before *model.Run) {
	s.Policy.Attribute(before)
	caused := newUsual(before).beyond(t.run)
	t.findings = slices.DeleteFunc(t.findings, func(f model.Finding) bool {
		p := t.processes[f.Common().Process]
		return isLeak(f) && p.Injected != nil && (p.End == model.Signaled || p.CalledExit) && !slices.Contains(caused, f)
	})
}
