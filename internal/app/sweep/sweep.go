// Package sweep runs a command once for each stack from which it allocates, makes that allocation fail, and gathers
// what goes wrong only then.
//
// The first run is the plain one. Each later run is a trial of one stack.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/app/explain"
	"memtrack/internal/app/options"
	"memtrack/internal/app/replay"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

// A Runner starts the programs of the plain run again. It is safe for concurrent use.
type Runner interface {
	// Check runs a program as the plain run's were, but with a plan. When the context ends, so does the program, and the
	// cause comes with the run. If that is a [replay.TimeoutError] and an allocation has failed, the run has a hang.
	Check(ctx context.Context, program *rerun.Program, log *rerun.Log, plan *inject.Plan) (*model.Run, error)
	// Explainer returns the runner for the reruns of --explain in which an allocation is to fail.
	Explainer(failure inject.Target) explain.Runner
}

// Config is what a sweep is made from.
type Config struct {
	Options *options.Options
	// Flags are those that the user has typed.
	Flags  []options.Setting
	Policy *policy.Policy
	// First is the plain run, which has ended.
	First  *replay.First
	Runner Runner
}

type sweeper struct {
	Config
	commands *commands
	usual    *usual
	results  *results
}

// Run tries the stacks of a plain run, and puts the findings of the trials in the place of that run's own. The run is
// not judged yet, before or after. When the context ends, the sweep keeps what it has found.
func Run(ctx context.Context, config Config, plain *model.Run, surveyed []inject.Stack) {
	started := time.Now()
	plain.Sweep = &model.Sweep{Narrowed: isNarrowed(config.Options.Sweep)}
	config.Policy.Attribute(plain)
	stacks := inOrderOfNovelty(ofUsers(surveyed, plain, config.Policy))
	plain.Sweep.Stacks = len(stacks)
	s := &sweeper{Config: config, usual: newUsual(plain), results: newResults(plain.Sweep)}
	s.commands = newCommands(config, plain)
	warning := describePlainLeaks(plain)
	stop := s.tryAll(ctx, stacks)

	plain.Leaks, plain.Defects, plain.Growth = []model.Leak{}, nil, nil
	if warning != "" {
		plain.Warnings = append(plain.Warnings, warning)
	}
	s.results.addTo(plain)
	plain.Sweep.Seconds = time.Since(started).Seconds()
	if failure, isFailure := errors.AsType[startError](stop); isFailure {
		plain.Errors = append(plain.Errors, failure.Error())
	}
	if plain.Sweep.Tried < len(stacks) {
		plain.Sweep.Stopped = stop.Error()
	}
	if problem := s.nothingTried(plain); problem != "" && ctx.Err() == nil {
		plain.Errors = append(plain.Errors, problem)
	} else if doubt := s.littleTried(plain); doubt != "" && len(plain.Errors) == 0 {
		plain.Warnings = append(plain.Warnings, doubt)
	}
}

// tryAll returns why it has stopped early, if it has.
func (s *sweeper) tryAll(ctx context.Context, stacks []inject.Stack) error {
	limits := s.Options.Sweep
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if limits.MaxTime > 0 {
		timer := time.AfterFunc(limits.MaxTime, func() { stop(fmt.Errorf("it reached --max-time %v", limits.MaxTime)) })
		defer timer.Stop()
	}
	if limits.MaxRuns > 0 {
		stacks = stacks[:min(len(stacks), limits.MaxRuns)]
	}
	defer showProgress(os.Stderr, s.results, len(stacks), limits.MaxTime)()
	var next atomic.Int64
	var jobs sync.WaitGroup
	for range max(limits.Jobs, 1) {
		jobs.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(stacks) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := s.try(ctx, i, stacks[i]); err != nil {
					stop(err)
				}
			}
		})
	}
	jobs.Wait()
	stop(fmt.Errorf("it reached --max-runs %d", limits.MaxRuns))
	return context.Cause(ctx)
}

// nothingTried returns the error for a sweep that has made no allocation fail, unless the plain run has its own.
func (s *sweeper) nothingTried(plain *model.Run) string {
	summary := plain.Sweep
	switch {
	case len(plain.Errors) > 0 || !hasCheckedProcess(plain):
	case summary.Stacks == 0 && summary.Narrowed:
		return "no allocation's stack matched --function or --file, so nothing was checked; " +
			"a glob must match a function's whole name, or the end of a source path, as 'parse_*' and 'src/*.c' do"
	case summary.Tried > 0 && summary.Unreached == summary.Tried:
		return fmt.Sprintf("the program does not repeat: in %s it never reached the stack that was to fail, "+
			"so nothing was checked%s", units.Plural(summary.Tried, "run"), s.First.Caveat())
	}
	return ""
}

// littleTried returns the warning for a sweep that has reached fewer error paths than the user may think, or "".
func (s *sweeper) littleTried(plain *model.Run) string {
	switch summary, caveat := plain.Sweep, s.First.Caveat(); {
	case summary.Stacks == 0 && hasCheckedProcess(plain):
		return "no code of yours allocated anything, so there was no allocation to fail"
	case 2*summary.Unreached > summary.Tried:
		return "most stacks were not reached again, so their error paths are unchecked; " +
			"have the program clean up the files that change its next run" + caveat
	case summary.Unreached > 0 && caveat != "":
		return "the program did not reach some stacks again" + caveat
	}
	return ""
}

func hasCheckedProcess(run *model.Run) bool {
	for i := range run.Processes {
		if p := &run.Processes[i]; p.Own && p.Scanned && p.Fault == "" {
			return true
		}
	}
	return false
}
