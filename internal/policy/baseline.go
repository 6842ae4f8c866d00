package policy

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/baseline"
)

func loadBaseline(config Config) (*baseline.Baseline, error) {
	if config.WriteBaseline != "" {
		if err := baseline.CheckUpdate(config.WriteBaseline); err != nil {
			return nil, err
		}
	}
	if config.Baseline == "" {
		if config.BaselineCounts && config.WriteBaseline == "" {
			return nil, errors.New("--baseline-counts has no baseline to count against; add --baseline FILE")
		}
		return nil, nil
	}
	known, err := baseline.Load(config.Baseline)
	if errors.Is(err, fs.ErrNotExist) && config.Baseline == config.WriteBaseline {
		return &baseline.Baseline{}, nil
	}
	return known, err
}

// SaveBaseline adds a judged run's leaks to the file of --write-baseline, if there is one.
func (p *Policy) SaveBaseline(run *model.Run) error {
	if p.config.WriteBaseline == "" {
		return nil
	}
	leaks := p.forBaseline(run, p.ownersOf(run))
	return baseline.Update(p.config.WriteBaseline, leaks, p.config.SourceRoot)
}

// applyBaseline marks the leaks that the baseline has. Under --write-baseline, that is all that it will have.
func (p *Policy) applyBaseline(run *model.Run, owners *owners) {
	writing := p.config.WriteBaseline != ""
	if p.baseline == nil && !writing {
		return
	}
	leaks := p.forBaseline(run, owners)
	var result baseline.Result
	if p.baseline != nil {
		result = p.baseline.Compare(leaks, p.config.BaselineCounts, p.config.SourceRoot)
		run.UnmetBaseline = result.Unmet
	}
	if !writing {
		run.Warnings = append(run.Warnings, result.Notes...)
	}
	for i, leak := range leaks {
		if writing || result.Known[i] {
			leak.SuppressedBy = model.InBaseline
		} else {
			leak.NewRoute = result.NewRoute[i]
		}
	}
	followHolders(run, owners)
}

// followsHolder reports whether a leak is the user's only because of what holds it. It has no entry in a baseline,
// since another program asked for its blocks.
func (o *owners) followsHolder(leak *model.Leak) bool {
	return leak.HeldByOwn && !isOwnCall(leak.Stack, o.ownsModule)
}

// followHolders accepts such leaks in each process in which the user has no new definite leak that could hold them.
func followHolders(run *model.Run, owners *owners) {
	hasNew := make(map[int]bool)
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.Kind == model.Definite && model.IsOpen(leak) {
			hasNew[leak.Process] = true
		}
	}
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; owners.followsHolder(leak) && leak.SuppressedBy == "" && !hasNew[leak.Process] {
			leak.SuppressedBy = model.InBaseline
		}
	}
}

// forBaseline returns the leaks that a baseline applies to.
// Lost blocks are always included, because a baseline is often written by a run with --fail-on none.
func (p *Policy) forBaseline(run *model.Run, owners *owners) (leaks []baseline.Leak) {
	kinds := append([]model.Kind{model.Definite, model.Indirect}, p.config.FailKinds...)
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		suppressed := leak.SuppressedBy != "" && leak.SuppressedBy != model.InBaseline
		if !leak.Own || suppressed || !slices.Contains(kinds, leak.Kind) || owners.followsHolder(leak) {
			continue
		}
		exe := owners.process(leak.Process).Exe
		leaks = append(leaks, baseline.Leak{
			Leak: leak, Program: filepath.Base(exe), Fallback: owners.fallbackCalls(leak.Process, leak.Stack),
			Whose: func(frame *model.Frame) model.Rank { return owners.fingerprintRank(frame, exe) },
		})
	}
	return leaks
}
