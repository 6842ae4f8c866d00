// Package explain finds where a run's leaks were lost, by running the processes that lost them again under a debugger.
//
// Each leak is a task. It starts with the narrowest command that runs its process, and moves to a wider one if the
// leak does not repeat there. The tasks that need the same command share its reruns.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/tracee/rerun"
)

const (
	// The limits on reruns. docs/explain.md states them.
	maxRerunsOfCommand = 16
	maxReruns          = 200
	// A rerun may take this many times as long as its first run, and minTimeout more.
	timeoutFactor = 10
	minTimeout    = 10 * time.Second
	// maxRefusals is how many reruns the system may refuse to debug before we take that for its rule.
	maxRefusals = 2
)

// A Runner runs a program once, and returns when its search has its outcomes. When the context ends, it ends the
// program.
type Runner func(ctx context.Context, program *rerun.Program, search *rerun.Search) error

// A Job is a run whose leaks are to be explained.
type Job struct {
	// Run is of Command, and its collector has filled in Log.
	Run     *model.Run
	Command replay.Command
	Log     *rerun.Log
	// Wanted is a copy of the run with only the definite leaks to explain, whose frames are marked. If FollowsAll is
	// unset, only some of an entry's tests and stacks are followed.
	Wanted     *model.Run
	FollowsAll bool
	// Progress is where to tell of reruns that take a while, or nil.
	Progress *os.File
}

// Explain sets LostAt in the leaks of a job's run. When the context ends, it gives its cause as the reason of the leaks
// that are left.
func Explain(ctx context.Context, first *replay.First, job Job, runner Runner) {
	plan := newPlan(job, newCommands(job, first))
	d := &driver{tasks: plan.tasks, runner: runner, first: first, progress: newProgress(job.Progress)}
	d.drive(ctx)
	plan.settle(job.Run)
}

// A driver makes the reruns that some tasks need.
type driver struct {
	tasks    []*task
	runner   Runner
	first    *replay.First
	progress *progress
	// refusals counts the reruns that could not be debugged, until one could.
	refusals int
	debugged bool
}

func (d *driver) drive(ctx context.Context) {
	for reruns := 0; ; reruns++ {
		batch := d.nextBatch()
		switch {
		case len(batch) == 0:
			return
		case ctx.Err() != nil:
			d.giveUp(context.Cause(ctx).Error())
		case reruns == maxReruns:
			d.giveUp(fmt.Sprintf("--explain makes at most %d reruns; fix the other leaks, or run fewer tests", maxReruns))
		default:
			d.rerun(ctx, batch)
		}
	}
}

func (d *driver) open() []*task {
	return slices.DeleteFunc(slices.Clone(d.tasks), func(t *task) bool { return t.done })
}

func (d *driver) giveUp(reason string) {
	for _, t := range d.open() {
		t.end(reason)
	}
}

// nextBatch returns the tasks for one rerun. Narrow commands come first, so that all the tasks which end up needing a
// wide one can share it.
func (d *driver) nextBatch() (batch []*task) {
	for _, t := range d.open() {
		if t.command().reruns == maxRerunsOfCommand {
			t.end(fmt.Sprintf("--explain runs a program at most %d more times; fix its other leaks first",
				maxRerunsOfCommand))
		}
	}
	open := d.open()
	if len(open) == 0 {
		return nil
	}
	chosen := slices.MaxFunc(open, func(a, b *task) int { return cmp.Compare(a.command().depth, b.command().depth) })
	var wanted []*rerun.Wanted
	for _, t := range open {
		if t.command() == chosen.command() && t.wanted.HasRoomBeside(wanted) {
			batch, wanted = append(batch, t), append(wanted, &t.wanted)
		}
	}
	return batch
}

func (d *driver) rerun(ctx context.Context, batch []*task) {
	c := batch[0].command()
	c.reruns++
	timeout := minTimeout + timeoutFactor*c.Duration
	limited, cancel := replay.WithAwakeTimeout(ctx, timeout)
	defer cancel()
	turns, endTurns := replay.WithAwakeTimeout(limited, timeout/2)
	defer endTurns()
	search := &rerun.Search{Follow: follow, IsLate: func() bool { return turns.Err() != nil }}
	for _, t := range batch {
		search.Wanted = append(search.Wanted, new(t.wanted))
	}
	defer d.progress.begin(c, len(d.open()))()
	// A script may turn the counts of coverage into a report, which must not come out empty.
	program, err := d.first.Prepare(c.Command, !c.leaks)
	if err == nil {
		err = d.runner(limited, program, search)
		program.Close()
	}
	var trouble string
	switch {
	case ctx.Err() != nil:
		trouble = context.Cause(ctx).Error()
	case errors.As(err, new(replay.TimeoutError)):
		trouble = fmt.Sprintf("the rerun was stopped after %v, far longer than the first run took",
			timeout.Round(time.Second))
	case err != nil:
		trouble = "the program could not be run again: " + err.Error()
	}
	for i, t := range batch {
		t.advance(&search.Wanted[i].Outcome, trouble, d.first.Caveat())
	}
	d.noteRefusal(search)
}

// noteRefusal ends all tasks if the system lets no process be debugged. One refusal may be that process's own doing.
func (d *driver) noteRefusal(search *rerun.Search) {
	var refusal *debugger.RefusedError
	for _, w := range search.Wanted {
		if !errors.As(w.Outcome.Failure, &refusal) && w.Outcome.Offered {
			d.debugged = true
		}
	}
	if refusal == nil || d.debugged {
		return
	}
	d.refusals++
	if d.refusals == maxRefusals {
		d.giveUp(describeFailure(refusal))
	}
}
