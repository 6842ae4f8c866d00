// Package options defines every flag once, and reads flags and environment variables into one value.
package options

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/policy/suppress"
	"memtrack/internal/report"
	"memtrack/internal/tracee/inject"
)

// Options are a run's settings. Paths and globs are absolute.
type Options struct {
	// Sample is the mean number of bytes between samples; 1 is exact.
	Sample uint64
	// Seed seeds the sampler; 0 asks for a random seed.
	Seed uint64
	// ExitTimeout is how long a sampled program's exit waits for its scan.
	ExitTimeout time.Duration

	Reports []report.Target
	// Show and FailOn are nil unless the user set them, and empty for "none". Read FailOn through FailKinds.
	Show, FailOn []model.Kind

	Only, Skip, Suppressions []string
	Baseline, WriteBaseline  string

	BaselineCounts, GenSuppressions, UnusedSuppressions bool

	// ErrorExitCode is nil unless the user set it.
	ErrorExitCode *int
	// MaxEntries is 0 for the report's default, and AllEntries for no cap.
	MaxEntries int
	FullStacks bool
	SourceRoot string
	// HTML renders the html format. No flag sets it: collect does, because only collect links the page.
	HTML func(io.Writer, *model.Run, report.Options) error

	// Record is the path of the recording.
	Record       string
	RecordEvents bool
	// Events asks for a recording's events in place of its report.
	Events bool
	// The budgets are nil unless the user set them. MaxGrowth is in percent.
	MaxPeak, MaxAllocations *uint64
	MaxGrowth               *float64
	// FailOnGrowth is set by the word growth in --fail-on.
	FailOnGrowth bool
	// FailOnChecks has the other words of --fail-on that are no kind of leak. Strict stands for all of them.
	FailOnChecks []model.Check
	Strict       bool
	// ShowChecks has those words of --show.
	ShowChecks []model.Check
	// ShowAbandoned is set by the word abandoned in --show.
	ShowAbandoned bool
	// ClientRequests is set by memtrack-valgrind, and by no flag.
	ClientRequests bool
	// OtherDescriptors asks for model.Process.OtherDescriptors. It has no flag either.
	OtherDescriptors bool

	Explain   bool
	Inventory bool
	BreakAt   Breakpoint
	Accesses  bool
	AccessLog string

	FailAllocation inject.Target
	Sweep          Sweep

	// HTTP is the address on which a listener serves profiles and metrics, or empty.
	HTTP string
	// Interval is the time between two screens of top, or 0 for its default. Once makes top print only one.
	Interval time.Duration
	Once     bool

	// Socket is where a listener listens; empty is the user's default socket.
	Socket    string
	AllowUIDs []uint32
}

// A Breakpoint is one allocation, as reports number it. The zero value is none.
type Breakpoint struct {
	// Thread is 0 to stop at that allocation in every thread.
	Thread  uint32
	Ordinal uint64
}

// Sweep has the settings of `collect sweep`. A limit of 0 is none, or the default.
type Sweep struct {
	// isOn is set by [Options.BeginSweep].
	isOn             bool
	Jobs, MaxRuns    int
	MaxTime, Timeout time.Duration
	Functions, Files []string
}

// AllEntries is the MaxEntries of a report with no cap.
const AllEntries = -1

const defaultExitTimeout = 10 * time.Second

// A Setting is one flag of a command line. The name has no dashes in front.
type Setting struct{ Name, Value string }

// Load reads the environment variables, and then the flags in command-line order. A flag hides its variable, even if
// both are lists. An empty variable counts as unset. Relative paths are resolved against the working directory.
func Load(getenv func(string) string, flags []Setting) (*Options, error) {
	o := &Options{Sample: 1, ExitTimeout: defaultExitTimeout}
	table := o.flags()
	for _, flag := range table {
		if slices.ContainsFunc(flags, func(s Setting) bool { return s.Name == flag.Name }) {
			continue
		}
		for _, value := range flag.split(getenv(flag.Variable())) {
			if err := flag.set(value); err != nil {
				return nil, fmt.Errorf("%s: %w", flag.Variable(), err)
			}
		}
	}
	for _, setting := range flags {
		at := slices.IndexFunc(table, func(f Flag) bool { return f.Name == setting.Name })
		if at < 0 {
			return nil, fmt.Errorf("unknown flag %q; --help lists the flags", "--"+setting.Name)
		}
		if err := table[at].set(setting.Value); err != nil {
			return nil, fmt.Errorf("--%s: %w", setting.Name, err)
		}
	}
	if err := o.checkCombination(); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *Options) checkCombination() error {
	switch {
	case o.BreakAt.Ordinal != 0 && o.Sampled():
		return errors.New("--break-at needs every allocation to be counted; " +
			"leave out --sample, which does not change their numbers")
	case o.FailAllocation != inject.Target{} && o.Sampled():
		return errors.New("--fail-allocation needs every allocation to be counted; leave out --sample")
	case o.Explain && o.Sampled():
		return errors.New("--explain needs every allocation to be recorded; leave out --sample")
	case o.Sampled() && slices.Contains(o.FailOnChecks, model.CheckFrees) && !o.Guards():
		return errors.New("--fail-on bad-free needs every allocation to be recorded; leave out --sample")
	case o.Inventory && o.Guards() && !o.Sampled():
		return errors.New("--inventory accounts for the allocator's heap, which guards replace; " +
			"leave it out, or else --strict and bad-access")
	case o.Explain && o.BreakAt.Ordinal != 0:
		return errors.New("--explain is a debugger itself, and --break-at needs another; leave out one of them")
	}
	return nil
}

// split returns the values that a variable holds.
func (f Flag) split(variable string) []string {
	return strings.FieldsFunc(variable, func(r rune) bool { return f.Repeatable && r == ',' })
}

// Sampled reports whether only some allocations are recorded.
func (o *Options) Sampled() bool { return o.Sample > 1 }

// FailKinds returns the kinds of leak that fail the run.
func (o *Options) FailKinds() []model.Kind {
	if o.FailOn != nil || o.Sampled() {
		return o.FailOn
	}
	return []model.Kind{model.Definite, model.Indirect}
}

// BeginSweep makes the options those of `collect sweep`, or says why they cannot be.
func (o *Options) BeginSweep() error {
	o.Sweep.isOn = true
	if o.FailOnGrowth {
		return errors.New("a sweep does not look for growth; leave that word out of --fail-on, and use `collect run`")
	}
	return nil
}

func (o *Options) injectsFailures() bool { return o.Sweep.isOn || o.FailAllocation != inject.Target{} }

// FailChecks returns the checks whose defects fail the run. On error paths, bad frees are among the defaults.
func (o *Options) FailChecks() []model.Check {
	switch {
	case o.Strict:
		return model.Checks()
	case o.injectsFailures() && o.FailOn == nil:
		return lists.Distinct(append([]model.Check{model.CheckFrees}, o.FailOnChecks...))
	}
	return o.FailOnChecks
}

// Guards reports whether the heap is to be guarded.
func (o *Options) Guards() bool {
	return slices.Contains(o.FailChecks(), model.CheckAccesses) || slices.Contains(o.ShowChecks, model.CheckAccesses)
}

// Handles reports whether the user has asked for descriptors, mappings or threads.
func (o *Options) Handles() bool {
	isHandle := func(check model.Check) bool { return !check.IsMisuse() }
	return slices.ContainsFunc(o.FailChecks(), isHandle) || slices.ContainsFunc(o.ShowChecks, isHandle)
}

// ReportOptions returns the settings that shape a report.
func (o *Options) ReportOptions() report.Options {
	options := report.Options{
		Show: o.Show, ShowChecks: o.ShowChecks, ShowAbandoned: o.ShowAbandoned,
		MaxEntries: o.MaxEntries, Full: o.FullStacks, SourceRoot: o.SourceRoot, HTML: o.HTML,
	}
	if o.GenSuppressions {
		options.GenSuppressions = suppress.Generate
	}
	return options
}

// PolicyConfig returns the settings that bear on the verdict.
func (o *Options) PolicyConfig() policy.Config {
	return policy.Config{
		Only: o.Only, Skip: o.Skip,
		FailKinds: o.FailKinds(), FailOnGrowth: o.FailOnGrowth, FailChecks: o.FailChecks(), Guards: o.Guards(),
		MaxPeak: o.MaxPeak, MaxAllocations: o.MaxAllocations,
		ErrorExitCode: o.ErrorExitCode,
		Suppressions:  o.Suppressions, UnusedSuppressions: o.UnusedSuppressions,
		Baseline: o.Baseline, WriteBaseline: o.WriteBaseline, BaselineCounts: o.BaselineCounts,
		SourceRoot: o.SourceRoot,
	}
}
