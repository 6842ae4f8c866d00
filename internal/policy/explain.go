package policy

import (
	"slices"

	"memtrack/internal/model"
)

// ToExplain returns a judged copy of a run that has only the leaks whose place of loss is wanted: the definite ones
// that fail the run, and those that a baseline judges by that place. The run itself is judged once they have it.
func (p *Policy) ToExplain(run *model.Run) *model.Run {
	trial := &model.Run{
		Version: run.Version, SampleInterval: run.SampleInterval,
		Processes: slices.Clone(run.Processes), Leaks: slices.Clone(run.Leaks),
	}
	p.Judge(trial, Run)
	trial.Leaks = slices.DeleteFunc(trial.Leaks, func(leak model.Leak) bool {
		return leak.Kind != model.Definite || !leak.Gating && !p.wantsLoss(&leak)
	})
	return trial
}

// HasBaseline reports whether the run reads or writes a baseline.
func (p *Policy) HasBaseline() bool { return p.baseline != nil || p.config.WriteBaseline != "" }

// wantsLoss reports whether the baseline needs to know where a leak that does not fail the run was lost.
func (p *Policy) wantsLoss(leak *model.Leak) bool {
	return leak.SuppressedBy == model.InBaseline && (p.config.WriteBaseline != "" || p.baseline.HasLosses())
}
