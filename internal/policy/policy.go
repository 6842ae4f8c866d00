// Package policy decides whose code is the user's, which leaks fail a run, and with what verdict and status.
package policy

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy/baseline"
	"memtrack/internal/policy/suppress"
)

// The exit statuses of memtrack's own.
const (
	StatusLeaks = 23
	StatusError = 125
)

// Automake and Meson read these statuses as "skipped" and "hard error".
const (
	statusSkipped   = 77
	statusHardError = 99
)

// A Mode is the way in which a run came about.
type Mode int

// The modes.
const (
	Run     Mode = iota // collect run
	Alone               // the library with a collector of its own
	Listen              // collect listen
	Inspect             // a look at processes that go on running
)

// A Config holds the user's settings that bear on the verdict. Paths and globs are absolute.
type Config struct {
	// Only and Skip are globs that choose which modules are the user's.
	Only, Skip []string
	// FailKinds are the kinds of leak that fail the run.
	FailKinds    []model.Kind
	FailOnGrowth bool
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

// A Policy applies one Config. Its methods are safe for concurrent use, each call on a run of its own.
type Policy struct {
	config       Config
	suppressions *suppress.Set
	// baseline is nil without --baseline.
	baseline *baseline.Baseline
}

// New reads the suppression and baseline files, so that their errors come before the program starts.
func New(config Config) (*Policy, error) {
	p := &Policy{config: config}
	var err error
	if p.suppressions, err = suppress.Load(config.Suppressions); err != nil {
		return nil, err
	}
	if p.baseline, err = loadBaseline(config); err != nil {
		return nil, err
	}
	return p, nil
}

// HasSuppressions reports whether the suppression files hold any entry about leaks.
func (p *Policy) HasSuppressions() bool { return p.suppressions.Len() > 0 }

// Suppression returns the name of the first entry that matches a leak, and marks that entry used.
// Extra holds the process's own suppressions, or is nil.
func (p *Policy) Suppression(kind model.Kind, stack []model.Frame, extra *suppress.Set) (name string, ok bool) {
	if name, ok = p.suppressions.Match(kind, stack); !ok {
		name, ok = extra.Match(kind, stack)
	}
	if name == model.InBaseline {
		name += " (a suppression)"
	}
	return name, ok
}

// ExitStatus returns the status of collect for a judged run whose root exited. Errors that were added to the
// run after it was judged count too.
func (p *Policy) ExitStatus(run *model.Run, programStatus int) int {
	gate := 0
	if run.Verdict == model.Leaks {
		gate = p.leakStatus()
	}
	overrides := p.config.ErrorExitCode != nil && programStatus != statusSkipped && programStatus != statusHardError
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

// RootStatus returns the status with which the root of a judged tree leaves when no collect run is above it.
// A lone system program keeps its status, so that an exported LD_PRELOAD does not break sort or tar,
// unless the leak is in a module of the user's that it loaded.
func (p *Policy) RootStatus(run *model.Run, programStatus int) int {
	if programStatus != 0 || run.Verdict != model.Leaks {
		return programStatus
	}
	lone := p.loneSystemPrograms(run)
	inOwnModule := func(frame model.Frame) bool { return p.OwnsModule(frame.Module) }
	if slices.ContainsFunc(run.Growth, func(growth model.Growth) bool { return growth.Gating }) ||
		slices.ContainsFunc(run.Overruns, func(overrun model.Overrun) bool { return !lone[overrun.Process] }) {
		return p.leakStatus()
	}
	if slices.ContainsFunc(run.Leaks, func(leak model.Leak) bool {
		return leak.Gating && (!lone[leak.Process] || slices.ContainsFunc(leak.Stack, inOwnModule))
	}) {
		return p.leakStatus()
	}
	return 0
}

func (p *Policy) leakStatus() int {
	if code := p.config.ErrorExitCode; code != nil {
		return *code
	}
	return StatusLeaks
}
