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

// SaveBaseline adds a judged run's leaks and defects to the file of --write-baseline, if there is one.
func (p *Policy) SaveBaseline(run *model.Run) error {
	if p.config.WriteBaseline == "" {
		return nil
	}
	owners := p.ownersOf(run)
	standIns, _ := defectsForBaseline(run, owners, p.config.records)
	leaks := append(p.forBaseline(run, owners), standIns...)
	return baseline.Update(p.config.WriteBaseline, leaks, p.config.SourceRoot)
}

// applyBaseline marks the findings that the baseline has. Under --write-baseline, that is all that it will have.
func (p *Policy) applyBaseline(run *model.Run, owners *owners) {
	writing := p.config.WriteBaseline != ""
	if p.baseline == nil && !writing {
		return
	}
	leaks := p.forBaseline(run, owners)
	standIns, defects := defectsForBaseline(run, owners, func(*model.Defect) bool { return true })
	var result baseline.Result
	if p.baseline != nil {
		known, onErrorPaths := p.baseline, run.OnErrorPaths()
		if !onErrorPaths {
			known = known.WithoutInjected()
		}
		result = known.Compare(slices.Concat(leaks, standIns), p.config.BaselineCounts, p.config.SourceRoot)
		run.UnmetBaseline = slices.DeleteFunc(result.Unmet, func(entry model.BaselineRef) bool {
			// A sweep leaves out the findings of its plain run, and one failed allocation may cut a program short.
			couldMeet := !onErrorPaths || entry.Injected && isWholeSweep(run)
			return !couldMeet || entry.Kind != "" && !p.config.looksFor(entry.Kind.Check(), run)
		})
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
	for i, defect := range defects {
		if writing && p.config.records(defect) || p.baseline != nil && result.Known[len(leaks)+i] {
			defect.SuppressedBy = model.InBaseline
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
		leaks = append(leaks, owners.baselineLeak(leak))
	}
	return leaks
}

func (o *owners) baselineLeak(leak *model.Leak) baseline.Leak {
	exe := o.process(leak.Process).Exe
	return baseline.Leak{
		Leak: leak, Program: filepath.Base(exe), Fallback: o.fallbackCalls(leak.Process, leak.Stack),
		Whose: func(frame *model.Frame) model.Rank { return o.fingerprintRank(frame, exe) },
	}
}

// records reports whether --write-baseline records a defect of the user's: it fails the run, or reports list it
// unasked.
func (c *Config) records(d *model.Defect) bool {
	return c.failsOn(d) || d.Check().IsMisuse() || d.Kind == model.OpenDescriptor && d.Count > 1
}

// defectsForBaseline returns those defects that a baseline applies to and keep accepts, and a leak to stand for each.
func defectsForBaseline(
	run *model.Run, owners *owners, keep func(*model.Defect) bool,
) (standIns []baseline.Leak, defects []*model.Defect) {
	for i := range run.Defects {
		d := &run.Defects[i]
		if !d.Own || d.InUse || d.SuppressedBy != "" && d.SuppressedBy != model.InBaseline || !keep(d) {
			continue
		}
		standIn := owners.baselineLeak(&model.Leak{
			Process: d.Process, Kind: model.Definite, Blocks: d.Count, Fingerprint: d.Fingerprint,
			Stack: d.Site(), StackCut: d.StackCut, Injected: d.Injected,
		})
		standIn.Defect = d.Kind
		standIns, defects = append(standIns, standIn), append(defects, d)
	}
	return standIns, defects
}
