package tracee

import (
	"cmp"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis"
	"memtrack/internal/model"
)

// An Identity places a tracee among the others. It outlives the tracee, and holds none of its memory.
type Identity struct {
	// PID and ParentPID are as the collector sees them, or 0.
	PID, ParentPID int
	// Number tells the tracees of one collector apart.
	Number uint64
	// Root is set for a tree's first process, in each program that it runs.
	Root bool
	// StartedNs is a reading of CLOCK_MONOTONIC.
	StartedNs uint64
	// ForkedFrom is set for the child of a fork.
	ForkedFrom *Identity

	// nthFork numbers a child among its parent's forks, from 1.
	nthFork int
	spawner atomic.Pointer[Identity]
}

// SetSpawner says who spawned the process. ParentPID does not tell, if the parent ended before the program had loaded.
// Only the first call counts, because a later one is about another process with the same pid.
func (id *Identity) SetSpawner(parent *Identity) { id.spawner.CompareAndSwap(nil, parent) }

// Forked reports whether a fork began the tracee, and not an exec.
func (id *Identity) Forked() bool { return id.ForkedFrom != nil }

// An Outcome is what is known of a tracee at one moment, and what is kept of it after it has ended.
type Outcome struct {
	ID *Identity
	analysis.Report
}

// AddOutcomes adds the processes of one tree to a run, with their findings. It numbers them in the order in which they
// started, and links each to its parent.
func AddOutcomes(run *model.Run, outcomes []*Outcome) {
	slices.SortStableFunc(outcomes, func(a, b *Outcome) int { return cmp.Compare(a.ID.StartedNs, b.ID.StartedNs) })
	byIdentity, newestByPID := map[*Identity]int{}, map[int]int{}
	for _, o := range outcomes {
		process := o.Process
		process.ID = len(run.Processes) + 1
		// The parent is the tracee that forked this one, or the one that ran it by exec, or the parent process.
		parent := byIdentity[o.ID.ForkedFrom]
		if before := newestByPID[process.PID]; parent == 0 && before != 0 && run.Processes[before-1].End == model.Execed {
			parent = before
		}
		parent = cmp.Or(parent, byIdentity[o.ID.spawner.Load()], newestByPID[o.ID.ParentPID])
		if parent != 0 {
			process.Parent = &parent
		}
		byIdentity[o.ID] = process.ID
		if process.PID != 0 {
			newestByPID[process.PID] = process.ID
		}
		run.Processes = append(run.Processes, process)
		run.Warnings = append(run.Warnings, o.Run.Warnings...)
		run.Accesses = model.MergeAccesses(run.Accesses, o.Run.Accesses)
		run.AddFindings(&o.Run, process.ID, process.PID)
	}
}

// SetEnd says how a process ended, from its wait status.
func SetEnd(process *model.Process, status unix.WaitStatus) {
	if status.Signaled() {
		process.End, process.Status, process.Signal = model.Signaled, nil, int(status.Signal())
	} else {
		process.End, process.Status = model.Exited, new(status.ExitStatus())
	}
}

// Messages is a list of distinct errors or warnings. It is bounded, since a hostile program could add to it for ever.
type Messages []string

// Add appends the messages that are new.
func (m *Messages) Add(messages ...string) {
	const maxMessages = 100
	for _, message := range messages {
		if len(*m) < maxMessages && !slices.Contains(*m, message) {
			*m = append(*m, message)
		}
	}
}
