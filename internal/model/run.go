// Package model is the plain data that the collector produces and every report reads.
// Its JSON form is the published report format: fields may be added, never changed.
package model

import (
	"slices"

	"memtrack/internal/base/units"
)

// Version is the version of the JSON report.
const Version = 1

// A Verdict sums up a run.
type Verdict string

// The verdicts, in order of precedence.
const (
	Leaks      Verdict = "leaks"      // A finding fails the run.
	Error      Verdict = "error"      // memtrack could not do its job.
	Incomplete Verdict = "incomplete" // A process of the user's was killed, is still running, or was not fully checked.
	Clean      Verdict = "clean"
)

// A Run is everything known about one process tree.
type Run struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// SampleInterval is the mean number of bytes between samples; 1 is exact.
	SampleInterval uint64    `json:"sample_interval"`
	Processes      []Process `json:"processes"`
	// Leaks has one entry per process, kind and stack, largest first.
	Leaks []Leak `json:"leaks"`
	// Defects has one entry per process, kind, stack and test. It is nil if a memtrack that did not look for them
	// saved the run.
	Defects []Defect `json:"findings,omitzero"`
	// Growth lists the sites that keep growing in a marked loop, fastest first.
	Growth []Growth `json:"growth,omitempty"`
	// Overruns lists the budgets that were exceeded.
	Overruns []Overrun `json:"overruns,omitempty"`
	// Accesses is set by --accesses.
	Accesses *Accesses `json:"accesses,omitempty"`
	// Sweep is set by `collect sweep`.
	Sweep *Sweep `json:"sweep,omitempty"`
	// Errors say why the run cannot be called clean. Each is one line with its cause and the way out.
	Errors []string `json:"errors,omitempty"`
	// Warnings say what the run may have missed. They do not fail it.
	Warnings []string `json:"warnings,omitempty"`
	// UnusedSuppressions is filled only when the user asks for it.
	UnusedSuppressions []SuppressionRef `json:"unused_suppressions,omitempty"`
	// UnmetBaseline lists the baseline's entries that no leak of this run matched.
	UnmetBaseline []BaselineRef `json:"unmet_baseline,omitempty"`

	// NothingChecked is set if the only error is the policy's, which says that the run checked nothing.
	NothingChecked bool `json:"-"`
}

// findingLists names every slice of findings, leaks and defects first, in the order in which reports show them.
func (r *Run) findingLists() []findingList {
	return []findingList{
		listOf(&r.Leaks, compareLeaks, leakClasses...),
		listOf(&r.Defects, compareDefects, defectClasses...),
		listOf(&r.Overruns, nil, overrunClass),
		listOf(&r.Growth, compareGrowth, growthClass),
	}
}

// AddError records a failure that came after the run was judged, and updates the verdict.
func (r *Run) AddError(err error) {
	// The policy reports that nothing was checked only if there is no other error, and now there is one.
	if r.NothingChecked {
		r.Errors, r.NothingChecked = nil, false
	}
	if !slices.Contains(r.Errors, err.Error()) {
		r.Errors = append(r.Errors, err.Error())
	}
	if r.Verdict != Leaks {
		r.Verdict = Error
	}
}

// Sampled reports whether the run's counts and bytes are estimates.
func (r *Run) Sampled() bool { return r.SampleInterval > 1 }

// Mark returns the mark that the run's counts and bytes are printed with.
func (r *Run) Mark() units.Mark { return units.MarkIf(r.Sampled()) }

// Root returns the run's first process, or a blank one if no program reported.
func (r *Run) Root() *Process {
	if len(r.Processes) == 0 {
		return &Process{}
	}
	return &r.Processes[0]
}

// ProcessesByID indexes the run's processes.
func (r *Run) ProcessesByID() map[int]*Process {
	byID := make(map[int]*Process, len(r.Processes))
	for i := range r.Processes {
		byID[r.Processes[i].ID] = &r.Processes[i]
	}
	return byID
}

// An End says how a process ended.
type End string

// The ends of a process.
const (
	Exited   End = "exit"
	Signaled End = "signal"
	Execed   End = "exec"
	Running  End = "running"
)

// A Process is one program in one pid: each fork and each exec starts a new Process.
type Process struct {
	ID     int      `json:"id"`
	Parent *int     `json:"parent"`
	PID    int      `json:"pid"`
	Exe    string   `json:"exe"`
	Argv   []string `json:"argv"`
	Own    bool     `json:"own"`
	End    End      `json:"end"`
	// Status is the exit status, or nil where it is unknown.
	Status *int `json:"status"`
	// Signal is the signal that ended the process, where that is known.
	Signal  int  `json:"signal,omitempty"`
	Scanned bool `json:"scanned"`
	// Undecided is set if the scan could not tell whether some blocks are lost, or which descriptors are open. A warning
	// says why.
	Undecided bool `json:"undecided,omitempty"`
	// DeathTest is set for a child that died as that of a death test does. Its blocks are listed only on request.
	DeathTest bool `json:"death_test,omitempty"`
	// Injected is the first allocation that was made to fail in the process.
	Injected *Injection `json:"injected,omitempty"`
	// Swept is set on the processes of a sweep's later runs. They are there for their findings alone, and how they ended
	// says nothing of the command.
	Swept bool `json:"swept,omitempty"`

	Allocations    uint64 `json:"allocations"`
	Frees          uint64 `json:"frees"`
	AllocatedBytes uint64 `json:"allocated_bytes"`
	PeakBytes      uint64 `json:"peak_bytes"`
	LiveBytes      uint64 `json:"live_bytes"`
	LiveBlocks     uint64 `json:"live_blocks"`
	DroppedEvents  uint64 `json:"dropped_events"`
	// ReachableBytes and ReachableBlocks are counted even when Leaks does not list that kind.
	ReachableBytes  uint64 `json:"reachable_bytes"`
	ReachableBlocks uint64 `json:"reachable_blocks"`
	// Intervals is set in a sampled run.
	Intervals *ProcessIntervals `json:"intervals,omitempty"`

	// OtherDescriptors are those that were open and are no findings, such as inherited ones. Only memtrack-valgrind asks
	// for them.
	OtherDescriptors []Descriptor `json:"-"`
	// Guards is set if guards were on.
	Guards *GuardCounts `json:"guards,omitempty"`
	// Unguarded is set if a bad access in the process would have failed the run, but its heap could not be guarded.
	Unguarded bool `json:"unguarded,omitempty"`

	Actors []Actor `json:"actors,omitempty"`
	Spaces []Space `json:"spaces,omitempty"`
	Loops  []Loop  `json:"loops,omitempty"`
	// Retainers ranks the roots, when reachable blocks are listed.
	Retainers []Retainer `json:"retainers,omitempty"`
	Inventory *Inventory `json:"inventory,omitempty"`

	// Profile is set when a recording, a budget or a report needs it.
	Profile *Profile `json:"-"`
	// Image tells the processes of one collector apart before they have an ID.
	Image uint64 `json:"-"`
	// Modules holds the real path of the executable and of every library that it loaded.
	Modules []string `json:"-"`
	// Root is set on a tree's first process, and on each program that it execs.
	Root bool `json:"-"`
	// Forked is set if a fork started the process, and unset if an exec did.
	Forked bool `json:"-"`
	// Hints become warnings of the run if the process is the user's. See [PoolHint].
	Hints []string `json:"-"`
	// ForkedDeathTests is set if the process has forked children that a test expects to die.
	ForkedDeathTests bool `json:"-"`
	// MeantToDie is set if the process surely died in a death test, and did not just look as if it had.
	MeantToDie bool `json:"-"`
	// CalledExit is set, where failures are injected, if the process ended while its functions were still running.
	CalledExit bool `json:"-"`
	// Fault says why the process's results cannot be trusted, as one line with the cause and the way out.
	Fault string `json:"-"`
}

// An Interval is a 95% confidence interval around an estimate.
type Interval struct {
	Low  uint64 `json:"low"`
	High uint64 `json:"high"`
}

// Format gives "10 to 21", with each end formatted by unit.
func (i Interval) Format(unit func(uint64) string) string { return unit(i.Low) + " to " + unit(i.High) }

// ProcessIntervals holds the interval of each of a sampled process's estimates.
type ProcessIntervals struct {
	Allocations    Interval `json:"allocations"`
	Frees          Interval `json:"frees"`
	AllocatedBytes Interval `json:"allocated_bytes"`
	PeakBytes      Interval `json:"peak_bytes"`
	LiveBytes      Interval `json:"live_bytes"`
	LiveBlocks     Interval `json:"live_blocks"`
}

// A SuppressionRef names a suppression and says where it is written.
type SuppressionRef struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// A BaselineRef names an entry of a baseline.
type BaselineRef struct {
	Fingerprint string `json:"fingerprint"`
	// Functions are the ones that the fingerprint was made from, innermost first.
	Functions []string `json:"functions"`
	// Tag tells the entry from others of its fingerprint. An entry of version 1 has none.
	Tag string `json:"tag,omitempty"`
	// Kind is empty for a leak.
	Kind DefectKind `json:"kind,omitempty"`
	// Injected is set for an entry that only a run with a failed allocation can meet.
	Injected bool `json:"injected,omitempty"`
}
