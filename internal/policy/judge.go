package policy

import (
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
)

// Judge decides which processes and findings are the user's and which findings fail the run. It then adds the
// overruns, the errors and warnings that follow from the processes, and the verdict.
//
// Call it once for each run. An error that arises later goes to [model.Run.AddError].
func (p *Policy) Judge(run *model.Run, mode Mode) {
	owners := p.attributeAll(run)
	// The order depends on the fingerprints, and the baseline's matching on the order.
	run.SortFindings()
	p.applyBaseline(run, owners)
	for _, finding := range run.Findings() {
		common := finding.Common()
		common.Gating = common.Own && common.SuppressedBy == "" && p.config.failsOn(finding)
		finding.SetCommon(common)
	}
	p.addOverruns(run)
	if p.config.UnusedSuppressions {
		run.UnusedSuppressions = p.unusedSuppressions(run)
	}
	incomplete := p.addProblems(run, mode)
	switch {
	case slices.ContainsFunc(run.Findings(), model.IsGating):
		run.Verdict = model.Leaks
	case len(run.Errors) > 0:
		run.Verdict = model.Error
	case incomplete, run.Sweep != nil && (run.Sweep.Stopped != "" || run.Sweep.Unchecked > 0):
		run.Verdict = model.Incomplete
	default:
		run.Verdict = model.Clean
	}
}

// unusedSuppressions leaves out those that the run could not have used.
func (p *Policy) unusedSuppressions(run *model.Run) []model.SuppressionRef {
	unused := p.suppressions.Unused(func(c model.Check) bool { return p.config.looksFor(c, run) })
	if !isWholeSweep(run) {
		unused = slices.DeleteFunc(unused, suppress.IsForErrorPath)
	}
	return unused
}

// Attribute takes the first step of [Policy.Judge] alone: it decides which processes, findings and frames are the
// user's, and applies the suppressions. What it has been through may be judged later, as part of another run.
func (p *Policy) Attribute(run *model.Run) { p.attributeAll(run) }

func (p *Policy) attributeAll(run *model.Run) *owners {
	run.Defects = lists.NotNil(run.Defects)
	markDeathTests(run)
	dropUncaughtExceptions(run)
	owners := p.ownersOf(run)
	for i := range run.Processes {
		process := &run.Processes[i]
		process.Own = owners.lone[process.ID] != notLone || owners.ownsModule(process.Exe) ||
			slices.ContainsFunc(process.Modules, owners.ownsModule)
		process.Injected = owners.markedInjection(process.ID, process.Injected)
	}
	for _, finding := range run.Findings() {
		attribute(finding, owners)
	}
	for i := range run.Defects {
		p.judgeDefect(&run.Defects[i], owners)
	}
	p.config.excuseRuntimes(run)
	return owners
}

// attribute sets a finding's fingerprint, and whether it and each of its frames is the user's.
func attribute(finding model.Finding, owners *owners) {
	owners.mark(finding)
	common := finding.Common()
	common.Fingerprint = owners.fingerprint(common.Process, common.Stack)
	finding.SetCommon(common)
}

// failsOn reports whether a finding fails the run, if it is the user's and is not suppressed.
func (c *Config) failsOn(finding model.Finding) bool {
	if d, isDefect := finding.(*model.Defect); isDefect {
		return d.Check().IsFatal() || !d.InUse && slices.Contains(c.FailChecks, d.Check())
	}
	class := finding.Class()
	if class.FailOn == model.FailOnGrowth {
		return c.FailOnGrowth
	}
	return class.FailOn == "" || slices.Contains(c.FailKinds, model.Kind(class.FailOn))
}
