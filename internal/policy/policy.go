// Package policy decides whose code is the user's, which findings fail a run, and with what verdict and status.
package policy

import (
	"memtrack/internal/model"
	"memtrack/internal/policy/baseline"
	"memtrack/internal/policy/suppress"
)

// memtrack's own exit statuses.
const (
	StatusLeaks = 23
	StatusError = 125
)

// IsHarnessStatus reports whether Automake and Meson read an exit status as "skipped" or as "hard error".
func IsHarnessStatus(status int) bool { return status == 77 || status == 99 }

// A Mode says which command made a run.
type Mode int

// The modes.
const (
	Run     Mode = iota // collect run
	Alone               // the library with a collector of its own
	Listen              // collect listen
	Inspect             // a question about processes that keep running
)

// A Config holds the user's settings that bear on the verdict. Paths and globs are absolute.
type Config struct {
	// Only and Skip are globs that choose which modules are the user's.
	Only, Skip []string
	// FailKinds are the kinds of leak that fail the run.
	FailKinds    []model.Kind
	FailOnGrowth bool
	// FailChecks are the checks whose defects fail the run.
	FailChecks []model.Check
	// Guards is set if the heap is guarded, so that bad accesses can be found.
	Guards bool
	// MaxPeak and MaxAllocations are the budgets of each process, or nil.
	MaxPeak, MaxAllocations *uint64
	// ErrorExitCode replaces StatusLeaks, unless it is nil.
	ErrorExitCode *int

	// Suppressions are the paths of the suppression files.
	Suppressions       []string
	UnusedSuppressions bool

	// Baseline is the file to compare with, and WriteBaseline the file to add to. Either may be empty.
	Baseline, WriteBaseline string
	BaselineCounts          bool
	SourceRoot              string
}

// A Policy applies one Config. Its methods are safe for concurrent use on different runs.
type Policy struct {
	config       Config
	suppressions *suppress.Set
	// baseline is nil without --baseline.
	baseline *baseline.Baseline
	modules  *selection
}

// New reads the suppression and baseline files, so that their errors come before the program starts.
func New(config Config) (*Policy, error) {
	suppressions, err := suppress.Load(config.Suppressions)
	if err != nil {
		return nil, err
	}
	known, err := loadBaseline(config)
	if err != nil {
		return nil, err
	}
	modules := &selection{only: config.Only, skip: config.Skip}
	return &Policy{config: config, suppressions: suppressions, baseline: known, modules: modules}, nil
}

// HasSuppressions reports whether the suppression files hold any entry about leaks.
func (p *Policy) HasSuppressions() bool { return p.suppressions.Len() > 0 }

// Suppression returns the name of the first entry that matches a leak, and marks that entry used.
// extra holds the suppressions that the process supplied, or is nil.
func (p *Policy) Suppression(kind model.Kind, stack []model.Frame, extra *suppress.Set) (name string, ok bool) {
	name, ok = p.suppressions.Match(kind, stack)
	if !ok {
		name, ok = extra.Match(kind, stack)
	}
	return unlikeBaseline(name), ok
}

// unlikeBaseline returns a name for a suppression by which reports can tell it from the baseline.
func unlikeBaseline(name string) string {
	if name == model.InBaseline {
		name += " (a suppression)"
	}
	return name
}

// ExitStatus returns the status of collect for a judged run whose root exited. Errors that were added to the
// run after it was judged count too.
func (p *Policy) ExitStatus(run *model.Run, programStatus int) int {
	gate := 0
	if run.Verdict == model.Leaks {
		gate = p.leakStatus()
	}
	overrides := p.config.ErrorExitCode != nil && !IsHarnessStatus(programStatus)
	switch {
	case gate != 0 && (programStatus == 0 || overrides):
		return gate
	case programStatus != 0:
		return programStatus
	case len(run.Errors) > 0:
		return StatusError
	}
	return 0
}

// RootStatus returns the status that the root of a judged tree exits with when it does not run under collect run.
// A system program that ran alone usually keeps its status; see [model.SystemProgramRule].
func (p *Policy) RootStatus(run *model.Run, programStatus int) int {
	if programStatus != 0 || run.Verdict != model.Leaks {
		return programStatus
	}
	lone := p.modules.loneSystemPrograms(run)
	for _, finding := range run.Findings() {
		common, rule := finding.Common(), finding.Class().InSystemProgram
		if !common.Gating {
			continue
		}
		role := lone[common.Process]
		if role == notLone || rule == model.FailsAlways ||
			rule == model.FailsInOwnModule && (role == loneHost || p.InOwnModule(common.Stack)) {
			return p.leakStatus()
		}
	}
	return 0
}

func (p *Policy) leakStatus() int {
	if code := p.config.ErrorExitCode; code != nil {
		return *code
	}
	return StatusLeaks
}

// Skips returns the globs of --skip.
func (p *Policy) Skips() []string { return p.config.Skip }

// IsSkipped reports whether --skip names the module at a real path.
func (p *Policy) IsSkipped(realPath string) bool { return matchesAny(p.config.Skip, realPath) }
