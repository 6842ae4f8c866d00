package collector

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report"
)

// An outcome is what is kept of an image after it has ended.
type outcome struct {
	*identity
	process  model.Process
	leaks    []model.Leak
	growth   []model.Growth
	accesses *model.Accesses
	place    *model.Place
	warnings []string
	// leaked has the lost blocks of each site, for a profile.
	leaked map[uint32]model.Amount
}

// An identity places an image among the others.
type identity struct {
	startedNs uint64
	// parentPID is as the collector sees it, or 0.
	parentPID int
	// forkedFrom is set for the child of a fork.
	forkedFrom *identity
}

func setEnd(process *model.Process, status unix.WaitStatus) {
	if status.Signaled() {
		process.End, process.Status, process.Signal = model.Signaled, nil, int(status.Signal())
	} else {
		process.End, process.Status = model.Exited, new(status.ExitStatus())
	}
}

// assemble joins what the trees have reported so far into one unjudged run.
func (c *Collector) assemble(trees ...*Tree) *model.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.emptyRun()
	for _, t := range trees {
		run.Errors = append(run.Errors, t.errors...)
		addOutcomes(run, slices.Concat(t.outcomes, t.unseenChildren()))
	}
	return run
}

func (c *Collector) emptyRun() *model.Run {
	return &model.Run{Version: model.Version, SampleInterval: c.Options.Sample, Processes: []model.Process{}, Leaks: []model.Leak{}}
}

// judgeAlone returns a run of one image.
func (c *Collector) judgeAlone(o *outcome) *model.Run {
	run := c.emptyRun()
	addOutcomes(run, []*outcome{o})
	c.policy.Judge(run, policy.Listen)
	return run
}

// unseenChildren stands in for the children that ran a program untracked, as a fork that ended in an exec would.
func (t *Tree) unseenChildren() (outcomes []*outcome) {
	for _, pid := range slices.Sorted(maps.Keys(t.expected)) {
		parent := t.expected[pid].parent
		if at := slices.IndexFunc(t.outcomes, func(o *outcome) bool { return o.identity == parent.identity }); at >= 0 {
			from := t.outcomes[at]
			outcomes = append(outcomes, &outcome{
				identity: &identity{startedNs: from.startedNs + 1, forkedFrom: from.identity},
				process:  model.Process{PID: pid, Exe: from.process.Exe, Argv: from.process.Argv, End: model.Execed, Forked: true},
			})
		}
	}
	return outcomes
}

// addOutcomes numbers the images of one tree in the order in which they started, and links each to its parent.
func addOutcomes(run *model.Run, outcomes []*outcome) {
	slices.SortStableFunc(outcomes, func(a, b *outcome) int { return cmp.Compare(a.startedNs, b.startedNs) })
	ids, newest := map[*identity]int{}, map[int]int{}
	for _, o := range outcomes {
		process := o.process
		process.ID = len(run.Processes) + 1
		parent := ids[o.forkedFrom]
		if before := newest[process.PID]; parent == 0 && before != 0 && run.Processes[before-1].End == model.Execed {
			parent = before
		}
		if parent = cmp.Or(parent, newest[o.parentPID]); parent != 0 {
			process.Parent = &parent
		}
		ids[o.identity] = process.ID
		if process.PID != 0 {
			newest[process.PID] = process.ID
		}
		run.Processes, run.Warnings = append(run.Processes, process), append(run.Warnings, o.warnings...)
		for _, leak := range o.leaks {
			leak.Process, leak.PID, leak.Stack = process.ID, process.PID, slices.Clone(leak.Stack)
			run.Leaks = append(run.Leaks, leak)
		}
		for _, growth := range o.growth {
			growth.Process, growth.PID, growth.Stack = process.ID, process.PID, slices.Clone(growth.Stack)
			run.Growth = append(run.Growth, growth)
		}
		run.Accesses = report.MergeAccesses(run.Accesses, o.accesses)
	}
}

func waitStatusOfExit(status int32) unix.WaitStatus { return unix.WaitStatus(status & 0xff << 8) }
