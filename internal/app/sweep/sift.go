package sweep

import (
	"context"
	"slices"

	"memtrack/internal/app/explain"
	"memtrack/internal/model"
)

// sift returns what a trial's failure has caused, without the indirect leaks that go with a definite one. It sets
// SuppressedBy in what a test has abandoned, and in a system library's own mistakes.
func (s *sweeper) sift(ctx context.Context, t *trial) []model.Finding {
	caused := slices.DeleteFunc(s.usual.beyond(t.run), func(f model.Finding) bool { return !s.matters(t, f) })
	s.explain(ctx, t, caused)
	caused = slices.DeleteFunc(caused, func(f model.Finding) bool { return lossOf(f).IsPlaced() && lossOf(f).IsInScope })
	for _, f := range caused {
		common, loss := f.Common(), lossOf(f)
		switch {
		case common.SuppressedBy != "":
		case s.isLibrarys(t, f):
			common.SuppressedBy = model.InSystemLibrary
		case hasGivenUp(t.processes[common.Process]):
			if loss != nil && !loss.IsPlaced() {
				const guess = "it is a guess whether a test abandoned a block, since its pointer could not be followed: "
				t.notes = append(t.notes, guess+loss.Reason)
			}
			if isAbandoned(f, t.failure) {
				common.SuppressedBy = model.AbandonedByTest
			}
		}
		f.SetCommon(common)
		if loss != nil && !s.Options.Explain {
			f.(*model.Leak).LostAt = nil
		}
	}
	return caused
}

func isLeak(f model.Finding) bool {
	_, is := f.(*model.Leak)
	return is
}

// lossOf returns nil for a defect.
func lossOf(f model.Finding) *model.Loss {
	if isLeak(f) {
		return f.(*model.Leak).LostAt
	}
	return nil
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

// explain finds where a trial's leaks were lost. Without --explain, it does so only where that decides whose they are,
// or whether only the optimiser has dropped them.
func (s *sweeper) explain(ctx context.Context, t *trial, findings []model.Finding) {
	wanted := &model.Run{Processes: t.run.Processes}
	for _, f := range findings {
		leak, isLeak := f.(*model.Leak)
		if !isLeak || leak.Kind != model.Definite || leak.SuppressedBy != "" {
			continue
		}
		process := t.processes[leak.Process]
		if s.Options.Explain || hasGivenUp(process) || process.CalledExit || s.isInFailedCall(t, leak.Stack) {
			wanted.Leaks = append(wanted.Leaks, *leak)
		}
	}
	if wanted.Leaks != nil {
		job := explain.Job{Run: t.run, Command: t.command.Command, Log: t.log, Wanted: wanted, FollowsAll: true}
		explain.Explain(ctx, s.First, job, s.Runner.Explainer(t.target))
	}
}

// isLibrarys reports whether a finding is a system library's own mistake. The user's code has had no chance to handle
// the failure then. A hang may still be a loop of theirs around that call, and a block may have been handed to them.
func (s *sweeper) isLibrarys(t *trial, f model.Finding) bool {
	if !s.isInFailedCall(t, f.Common().Stack) {
		return false
	}
	if d, isDefect := f.(*model.Defect); isDefect {
		return d.Check().IsMisuse() && d.Kind != model.Hang
	}
	loss := lossOf(f)
	return loss != nil && (loss.NeverLeft || s.isInFailedCall(t, loss.Stack))
}

// isInFailedCall reports whether a stack is inside the very call of a system library in which the allocation failed.
func (s *sweeper) isInFailedCall(t *trial, stack []model.Frame) bool {
	// fromCall returns a stack from the user's innermost call outward, unless that is a call of the allocator itself.
	// A system program that the user has run by name has no module of theirs, but its frames are marked.
	fromCall := func(stack []model.Frame) []model.Frame {
		at := slices.IndexFunc(stack, func(frame model.Frame) bool { return frame.Own || s.Policy.OwnsModule(frame.Module) })
		if at < 1 || stack[at-1].IsHook() {
			return nil
		}
		return stack[at:]
	}
	failed := fromCall(t.failure.Stack)
	return failed != nil && slices.EqualFunc(fromCall(stack), failed, func(a, b model.Frame) bool {
		return a.Module == b.Module && a.Address == b.Address
	})
}
